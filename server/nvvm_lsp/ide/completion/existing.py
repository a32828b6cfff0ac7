"""Fits a completion to the text that follows the cursor, so that it neither doubles that text nor cuts it in two."""

from __future__ import annotations

import re

from nvvm_lsp.ide.completion.items import Completion, Place
from nvvm_lsp.ide.snippets import escaped
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.tokens import CLOSERS, tokens_in

_KINDS_BY_FIRST_CHARACTER = {
    "%": ("value",),
    "^": ("block",),
    "@": ("symbol",),
    "!": ("type", "signature"),
    "#": ("attribute", "case"),
    '"': ("case", "op", "key"),
}
_BARE_KINDS = ("case", "op", "keyword", "key", "attribute", "type", "signature")
_NAME = re.compile(r"[#!]?[\w.$]*")
_NUMBER_TYPE = re.compile(r"[ \t]*:[ \t]*\w+")
_NESTED_SYMBOLS = re.compile(r"(?:::@[\w.$]+)*")
_SHAPE_OR_NUMBER = re.compile(r"\d|(?<=[?*\]])x")
_EQUALS = re.compile(r"\s*=")
_TAKES_ANY_BODY = "!llvm.ptr"


def fitted(place: Place, item: Completion) -> Completion | None:
    """The item with its `end` set. None where it has no room on this line."""
    text, (start, end) = place.so_far.document.text, place.span
    if not place.word and end > start and item.kind not in _KINDS_BY_FIRST_CHARACTER.get(text[start], _BARE_KINDS):
        return item._replace(snippet=f"{item.snippet or escaped(item.label)} ", end=start)  # it goes before that word
    written = item.inserted
    if end > start and _SHAPE_OR_NUMBER.match(text, start) and not written[0].isdigit():
        return None
    if item.kind == "key" and _EQUALS.match(text, end):
        return item._replace(snippet="", end=end)
    if item.kind == "symbol" and "::" in written:
        return item._replace(end=_end_of(_NESTED_SYMBOLS, text, end))
    if item.kind == "case" and " : " in written and end > start:
        return item._replace(end=_end_of(_NUMBER_TYPE, text, end))
    if item.kind in ("case", "attribute", "type"):
        return _with_brackets(place, item, written)
    return item._replace(end=end)


def _end_of(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def _with_brackets(place: Place, item: Completion, written: str) -> Completion | None:
    """What has brackets of its own replaces those in the text. A mere pattern for them yields to those."""
    text, end = place.so_far.document.text, place.span.end
    name = written[: _end_of(_NAME, written, 0)]
    has_body = text.startswith("<", end) and end > place.span.start
    if has_body and ("${" in item.snippet or written in (_TAKES_ANY_BODY, text[slice(*place.span)])):
        return item._replace(snippet="", end=end) if name == item.label else None
    depth = _closers_left_over(written)
    if not (depth or has_body or (written[0] in "<[" and text.startswith(written[0], end))):
        return item._replace(end=end)
    closing = _closing_offset(text, Span(end, place.line_end), depth, written[-1])
    if closing is None and place.is_in_valid_op:
        return None
    return item._replace(end=closing or end)


def _closers_left_over(written: str) -> int:
    """How many brackets it closes that were opened before it, as the rest of a shape does."""
    tokens = [token.text for token in tokens_in(written, Span(0, len(written)))]
    return max(sum(token in CLOSERS.values() for token in tokens) - sum(token in CLOSERS for token in tokens), 0)


def _closing_offset(text: str, span: Span, depth: int, last: str) -> int | None:
    """The end of the bracket that closes `depth` open ones, or else the one that opens at the span's start."""
    awaited = [last] * depth
    for token in tokens_in(text, span):
        if token.text in CLOSERS:
            awaited.append(CLOSERS[token.text])
        elif token.text in CLOSERS.values():
            if not awaited or awaited.pop() != token.text:
                return None
            if not awaited:
                return token.span.end
    return None


def is_there_already(place: Place, item: Completion) -> bool:
    text = place.so_far.document.text
    return item.end > place.span.start and text[place.span.start : item.end] == item.inserted


def keeps_what_follows(place: Place, item: Completion) -> bool:
    return item.inserted.endswith(place.so_far.document.text[place.span.end : item.end])
