"""Puts the server together."""

from __future__ import annotations

from nvvm_lsp.lsp import actions, lowering, navigation, server, targets, writing


def create_server() -> server.Server:
    created = server.Server()
    for features in (server, writing, navigation, actions, lowering, targets):
        features.register(created)
    return created
