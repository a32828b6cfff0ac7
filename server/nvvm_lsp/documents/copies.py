"""The child process's side of the slow analyses: its copies of the open documents, which follow the same edits."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.processes import interpreter

T = TypeVar("T")
_SECONDS_A_TURN = 0.05  # after which the server can drop the work, or put another document's first
_copies: dict[str, Document] = {}


class Update(NamedTuple):
    """What has happened to a document since its copy was last asked."""

    uri: str
    settings: Settings
    text: str | None  # where the copy must start afresh
    edits: list[tuple[Span, str]]


def ask(update: Update, question: Callable[[Document], T]) -> T:
    if update.text is not None:
        _copies[update.uri] = Document(update.text, update.settings)
    copy = _copies[update.uri]
    for edit in update.edits:
        copy.edit(*edit)
    if copy.settings != update.settings:
        copy.configure(update.settings)
    return question(copy)


def forget(uris: list[str]) -> None:
    for uri in uris:
        _copies.pop(uri, None)
    interpreter.sweep()


def analyse_for_a_turn(document: Document) -> list[Diagnostic] | None:
    """The findings of the analyses of whole functions; None while some function still awaits its turn."""
    end = time.monotonic() + _SECONDS_A_TURN
    while document.analyse_function():
        if time.monotonic() > end:
            return None
    return document.function_diagnostics()
