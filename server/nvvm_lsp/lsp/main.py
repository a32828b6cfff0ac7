"""Puts the server together."""

from __future__ import annotations

from nvvm_lsp.lsp import actions, lowering, navigation, server, writing


def create_server() -> server.Server:
    created = server.Server()
    for features in (server, writing, navigation, actions, lowering):
        features.register(created)
    return created
