"""Finds where the indentation of a text whose braces do not pair says that one is missing, or is one too many."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.recovery import line_end
from nvvm_lsp.syntax.tokens import BRACE_IN_CODE, END, OP_NAME, QUOTED, RESULT_LIST, TOKEN

_BRACE = re.compile(BRACE_IN_CODE)
_CODE_LINE = re.compile(rf"(?<![^\r\n])([ \t]*+)((?:{QUOTED}|[^\r\n/]|/(?!/))++)")
_STATEMENT = re.compile(rf"{RESULT_LIST}[ \t]*(?:[A-Za-z_\"]|$)|{OP_NAME}|[#!][\w$.-]+[ \t]*=")
_OPENER_AT_LINE_END = re.compile(r"\{[ \t]*(?://|[\r\n])")
_MOST_PLACES = 500  # within one statement


class Mend(NamedTuple):
    """One way to make the braces pair."""

    offset: int
    brace: str
    is_surplus: bool = False  # the text has it, and should not


class Suspect(NamedTuple):
    """A brace that seems to have no partner."""

    offset: int
    statement: int  # where the op starts that it belongs to
    is_nested: bool
    is_inline: bool  # whether its partner should be in the same statement, as a dictionary's is
    mends: list[Mend]  # the likeliest first


class _Line(NamedTuple):
    start: int  # of its code
    end: int
    indentation: int


class _Open(Record, frozen=False):
    """A region or a dictionary that has not ended yet."""

    offset: int
    owner: _Line  # the first line of its statement
    ends_line: bool
    is_written: bool = True  # else only the indentation shows it, and `offset` is where its `{` would be
    body: int | None = None  # the indentation of its first line


class Scan:
    def __init__(self, text: str, span: Span) -> None:
        self.suspects: list[Suspect] = []
        self._text = text
        self._open: list[_Open] = []
        self._owner = self._previous = _Line(span.start, span.start, 0)
        self._is_after_opener = True
        self._plain_start = span.start  # of the last line that starts a statement or ends a region
        self._continuations: list[int] = []  # the starts of the lines since then
        for match in _CODE_LINE.finditer(text, *span):
            if code := match[2].rstrip():
                self._read(_Line(match.start(2), match.start(2) + len(code), len(match[1].expandtabs())))
        while self._open:
            self._end_unclosed(self._previous.end)

    def _read(self, line: _Line) -> None:
        text, top = self._text, self._open[-1] if self._open else None
        first = text[line.start]
        if top and top.body is None and first != "^":
            top.body = line.indentation
        if self._follows_structure(line, top):
            self._plain_start, self._continuations = line.start, []
        else:
            self._continuations.append(line.start)
        for found in _BRACE.finditer(text, line.start + (first == "}"), line.end):
            if found[1] == "{":
                self._open.append(_Open(found.start(), self._owner, ends_line=found.end() == line.end))
            elif found[1]:
                self._close_inline(found.start())
        self._previous, self._is_after_opener = line, text[line.end - 1] == "{" or first == "^"

    def _follows_structure(self, line: _Line, top: _Open | None) -> bool:
        """Opens and ends regions as the start of the line asks. False if the line just continues a statement."""
        first = self._text[line.start]
        if first == "}":
            self._close(line)
        elif first == "^":
            self._start(line._replace(indentation=line.indentation + 1), is_label=True)
        elif _STATEMENT.match(self._text, line.start, line.end):
            self._start(line, is_label=False)
        elif top and top.ends_line and top.owner.indentation <= line.indentation < (top.body or 0):
            self._owner = top.owner  # the line goes on after a region, as `else {` does
            self._end_unclosed(line.start - min(line.indentation - top.owner.indentation, 1))
        else:
            return False
        return True

    def _start(self, line: _Line, *, is_label: bool) -> None:
        while self._open and (top := self._open[-1]).owner.indentation >= line.indentation:
            if top.owner.indentation == line.indentation and self._is_flat(top):
                break
            self._end_unclosed(self._previous.end)
        is_deeper = line.indentation > self._owner.indentation and not self._is_after_opener
        if is_deeper and not (self._open and self._open[-1].owner is self._owner):
            self._open.append(_Open(self._previous.end, self._owner, ends_line=True, is_written=False))
            self._open[-1].body = None if is_label else line.indentation
        self._owner = line

    def _close(self, line: _Line) -> None:
        """A `}` starts the line."""
        while self._open and (top := self._open[-1]) and top.owner.indentation > line.indentation:
            self._end_unclosed(self._previous.end)
        if not self._open or self._open[-1].owner.indentation < line.indentation:
            if self._continuations:
                self._lacks_inline_opener(line.start)
            mends = [Mend(line.start, "}", is_surplus=True), Mend(self._previous.end, "{")]
            self._suspect(line.start, self._owner, mends, is_inline=False)
            return
        closed = self._open.pop()
        self._owner = closed.owner
        if not closed.is_written:
            self._suspect(line.start, closed.owner, [Mend(closed.offset, "{")], is_inline=False)

    def _close_inline(self, offset: int) -> None:
        top = self._open[-1] if self._open else None
        if top and top.is_written and (not top.ends_line or top.owner is self._owner):
            self._owner = self._open.pop().owner
        else:
            self._lacks_inline_opener(offset)

    def _lacks_inline_opener(self, offset: int) -> None:
        tokens = list(self._tokens(Span(self._plain_start, offset + 1)))
        places = [
            after.start if line_end(self._text, before.end) > after.start else before.end
            for before, after in pairwise(tokens)
        ]
        mends = [Mend(place, "{") for place in places]
        mends.insert(max(len(mends) - 1, 0), Mend(offset, "}", is_surplus=True))  # sooner than an empty pair
        self._suspect(offset, self._owner, mends, is_inline=True)

    def _end_unclosed(self, offset: int) -> None:
        """The innermost one has ended by the offset."""
        top = self._open.pop()
        removal = Mend(top.offset, "{", is_surplus=True)
        if not top.is_written:
            return
        if not top.ends_line:
            region = _OPENER_AT_LINE_END.search(self._text, top.offset, offset)
            tokens = self._tokens(Span(top.offset, region.start() if region else offset))
            mends = [Mend(token.end, "}") for token in tokens]
            self._suspect(top.offset, top.owner, [*reversed(mends), removal], is_inline=True)
        elif not self._is_flat(top):
            places = [offset, *(start for start in reversed(self._continuations) if top.offset < start < offset)]
            self._suspect(top.offset, top.owner, [Mend(place, "}") for place in places], is_inline=False)
        elif top.owner.indentation or top.body is None:  # a whole file may well be without indentation
            self._suspect(top.offset, top.owner, [Mend(top.offset + 1, "}"), removal], is_inline=False)

    def _is_flat(self, one: _Open) -> bool:
        return one.is_written and one.ends_line and (one.body is None or one.body <= one.owner.indentation)

    def _suspect(self, offset: int, owner: _Line, mends: list[Mend], *, is_inline: bool) -> None:
        self.suspects.append(Suspect(offset, owner.start, bool(self._open), is_inline, mends))

    def _tokens(self, span: Span) -> Iterator[Span]:
        for match, _ in zip(TOKEN.finditer(self._text, *span), range(_MOST_PLACES), strict=False):
            if match.lastgroup and match.lastgroup != END:
                yield Span(*match.span(match.lastgroup))
