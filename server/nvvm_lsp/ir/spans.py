from __future__ import annotations

from typing import NamedTuple


class Span(NamedTuple):
    """A half-open range of code points."""

    start: int
    end: int

    def shifted(self, distance: int) -> Span:
        return Span(self.start + distance, self.end + distance)

    def through(self, last: Span) -> Span:
        return Span(self.start, last.end)
