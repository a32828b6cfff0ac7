"""Puts the server together."""

from __future__ import annotations

from nvvm_lsp.lsp import lowering, server, writing


def create_server() -> server.Server:
    created = server.Server()
    for features in (server, writing, lowering):
        features.register(created)
    return created
