"""Reads what the locations in a text say.

The parser only checks them, since few are ever followed. This reads one from the text when it is asked for, so it also
works in an op that is broken or unknown.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nvvm_lsp.ir.places import NOWHERE, Location, Place, fusion
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.cursor import Cursor, SyntaxFault
from nvvm_lsp.syntax.tokens import HASH, INTEGER, TRIVIA

_START = re.compile(rf'//[^\r\n]*+|"(?:[^"\\\n]++|\\.)*+"?|(?<![\w$.#!%@^-])(loc){TRIVIA}\(')
_LARGEST_NUMBER = (1 << 32) - 1  # as in MLIR

AliasLookup = Callable[[str], Location]


class Written(NamedTuple):
    """One `loc(...)`."""

    span: Span
    location: Location
    parts: list[tuple[Span, Location]]  # the locations inside it, each before those around it


def locations_in(text: str, span: Span, alias: AliasLookup) -> Iterator[Written]:
    """Those that are well formed, in order."""
    reader, position = _LocationReader(text, span, alias), span.start
    while found := _START.search(text, position, span.end):
        position = found.end()
        if found[1]:
            try:
                written = reader.whole(found.start())
            except SyntaxFault:
                position = max(position, reader.start)
            else:
                position = written.span.end
                yield written


class _LocationReader(Cursor):
    def __init__(self, text: str, span: Span, alias: AliasLookup) -> None:
        super().__init__(text, *span)
        self._alias = alias
        self._parts: list[tuple[Span, Location]] = []

    def whole(self, start: int) -> Written:
        self.seek(start)
        self._parts = []
        self.expect("loc", "(")
        location = self._part()
        self.expect(")")
        return Written(self.since(start), location, self._parts)

    def _part(self) -> Location:
        start = self.start
        with self.nested():
            location = self._any_kind()
        self._parts.append((self.since(start), location))
        return location

    def _any_kind(self) -> Location:
        if self.accept("unknown"):
            return NOWHERE
        if self.kind == HASH:
            name = self.advance()
            return NOWHERE if self._passes_angles() else self._alias(name)
        if self.accept("callsite"):
            self.expect("(")
            callee = self._part()
            self.expect("at")
            caller = self._part()
            self.expect(")")
            return callee.called_from(caller)
        if self.accept("fused"):
            self._passes_angles()
            return fusion(self.enclosed("[", self._part))
        text = self.string()
        if self.accept("("):
            inner = self._part()
            self.expect(")")
            return inner.named(text)
        return self._place(text) if self.accept(":") else NOWHERE

    def _passes_angles(self) -> bool:
        """Skips metadata, or the body of another dialect's location."""
        return self.token == "<" and bool(self.bracketed_text())

    def _place(self, file: str) -> Location:
        line, column, end = self._number(), 0, (0, 0)
        if self.accept(":"):
            column = self._number()
            if self.accept("to"):
                end_line = self._number() if self.kind == INTEGER else line
                self.expect(":")
                end = end_line, self._number()
        if not file:
            return NOWHERE
        is_range = line and column and end[1] and end > (line, column)
        return Location((Place(file, line, line and column, *(end if is_range else (0, 0))),))

    def _number(self) -> int:
        number = self.integer()
        return number if 0 <= number <= _LARGEST_NUMBER else 0
