"""Sends the log's lesser records to the client, since editors mark all that comes on standard error as errors."""

from __future__ import annotations

import logging
from collections.abc import Callable

from lsprotocol import types as lsp


class ClientLog(logging.StreamHandler):  # type: ignore[type-arg]
    """Errors go to standard error, and so does all else while there is no client to `send` to."""

    def __init__(self, send: Callable[[lsp.LogMessageParams], None], is_open: Callable[[], bool]) -> None:
        super().__init__()
        self._send, self._is_open = send, is_open

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR or not self._is_open():
            super().emit(record)
        else:
            kind = lsp.MessageType.Warning if record.levelno >= logging.WARNING else lsp.MessageType.Info
            self._send(lsp.LogMessageParams(kind, logging.Formatter().format(record)))
