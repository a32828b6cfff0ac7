"""Renames a value, a block, a symbol or an alias."""

from __future__ import annotations

import re

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.names import Named, named_at
from nvvm_lsp.ir.attributes import quoted
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.tokens import BANG, HASH, LABEL, SYMBOL, VALUE

_SUFFIX = re.compile(r"[0-9]+|[A-Za-z_$.-][\w$.-]*", re.ASCII)
_ALIAS = re.compile(r"[A-Za-z_$][\w$-]*", re.ASCII)
_BARE_SYMBOL = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_SIGILS = {VALUE: "%", LABEL: "^", SYMBOL: "@", HASH: "#", BANG: "!"}


class RenameError(Exception):
    """The message is for the user."""


def rename(document: Document, offset: int, new_name: str) -> list[tuple[Span, str]]:
    """The edits. `new_name` may have its sigil or not."""
    named = named_at(document, offset)
    if named is None or named.definition is None:
        raise RenameError("only a value, block, symbol or alias that this file defines can be renamed")
    sigil = _SIGILS[named.kind]
    name = new_name.strip().removeprefix(sigil)
    if not name or (named.kind != SYMBOL and not (_ALIAS if sigil in "#!" else _SUFFIX).fullmatch(name)):
        raise RenameError(f"`{sigil}{name}` is not a name that MLIR can read")
    if name != document.text[slice(*named.definition)] and _is_taken(named, sigil, name):
        raise RenameError(f"`{sigil}{name}` is already in use here")
    if named.kind != SYMBOL or _BARE_SYMBOL.fullmatch(name):
        return [(span, name) for span in named.spans]
    return [
        (span, quoted(name) if document.text[span.start - 1] == "@" else quoted(name)[1:-1]) for span in named.spans
    ]


def _is_taken(named: Named, sigil: str, name: str) -> bool:
    scope, full = named.scope, sigil + name
    if named.kind == VALUE:
        in_header = scope.owner is not None and full in scope.owner.names
        return in_header or scope.lookup(full) is not None or any(full in op.names for op in scope.walk())
    if named.kind == LABEL:
        return full in scope.labels
    if named.kind == SYMBOL:
        return name in scope.symbols
    return full in scope.aliases
