"""Converts between offsets and lines. Only \\n, \\r\\n and \\r end a line, as in LSP."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

from nvvm_lsp.ir.spans import Span

_LINE_END = re.compile(r"\r\n?|\n")


class LineTable:
    def __init__(self, text: str) -> None:
        self._text = text
        lines = text.replace("\r\n", " \n").replace("\r", "\n").split("\n")  # much faster than searching
        self._starts = list(accumulate([len(line) + 1 for line in lines[:-1]], initial=0))

    def update(self, text: str, replaced: Span) -> None:
        """`text` is the new text, and `replaced` the span of the old one that changed."""
        growth = len(text) - len(self._text)
        # One more line on each side, since an edit can join or split a \r\n.
        first = max(self.line_of(replaced.start) - 1, 0)
        after = self.line_of(replaced.end) + 2
        later = [start + growth for start in self._starts[after:]]
        middle = _LINE_END.finditer(text, self._starts[first], later[0] if later else len(text))
        self._starts[first + 1 :] = [match.end() for match in middle] + later[1:]
        self._text = text

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def span(self, line: int) -> Span:
        """A line's span, without its line break. A line past the last is empty, at the end of the text."""
        if line >= len(self._starts):
            return Span(len(self._text), len(self._text))
        if line + 1 == len(self._starts):
            return Span(self._starts[line], len(self._text))
        start, following = self._starts[line : line + 2]
        return Span(start, following - (2 if self._text.endswith("\r\n", start, following) else 1))

    def text_in(self, span: Span) -> str:
        return self._text[span.start : span.end]

    def text_of(self, line: int) -> str:
        return self.text_in(self.span(line))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column in code points, both from 0."""
        line = self.line_of(offset)
        return line, offset - self._starts[line]
