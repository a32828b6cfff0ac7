"""Finds the word at the cursor, and asks each source what can stand in its place."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.completion import attributes, existing, names, ops, signatures
from nvvm_lsp.ide.completion.items import FORBIDDEN, Completion, Place
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.partial_statement import item_before, statement_up_to

_WORD_BEFORE = re.compile(r'(?:%[\w.$-]*#\d*|[%^][\w.$-]*|(?:@[\w.$]+::)+@?[\w.$]*|(?:(?<![\w"])"|[#!@])?[\w.$]*)\Z')
_WORD = re.compile(r'%[\w.$-]*(?:#\d*)?|\^[\w.$-]*|"[\w.$|, ]*"(?!\w)|"[\w.$]*|[#!@]?[\w.$]*')
_DIMENSIONS = re.compile(r"(?:(?<=[?*\]])x|\d+x)(?:\d+x)*")
_LONGEST_WORD = 200
_SIGILS = ("%", "^", "@", "!")
_MOST_ITEMS = 150
_SOURCES = (
    attributes.enum_cases,
    attributes.suggested_values,
    signatures.type_signature,
    names.values,
    names.blocks,
    names.symbols,
    attributes.dictionary_keys,
    attributes.keywords,
    attributes.attribute_values,
    attributes.types,
    ops.op_names,
)


class Completions(NamedTuple):
    span: Span  # the word; each item replaces from its start to an `end` of its own
    items: list[Completion]  # best first
    complete: bool  # whether typing more can only narrow them down


def _word_at(text: str, offset: int) -> Span:
    """A name with its sigil or quotes. In `4x8xf32` the word is the element type."""
    before = _WORD_BEFORE.search(text, max(offset - _LONGEST_WORD, 0), offset)
    assert before is not None
    start = last_part = before.start()
    if dimensions := _DIMENSIONS.match(text, start, offset):
        start = last_part = dimensions.end()
    elif "::" in before[0]:
        last_part += before[0].rfind("::") + len("::")
    whole = _WORD.match(text, last_part)
    assert whole is not None
    return Span(start, max(whole.end(), offset))


def complete(document: Document, offset: int) -> Completions:
    span = _word_at(document.text, offset)
    so_far = statement_up_to(document, span.start)
    if so_far is None:
        return Completions(span, [], complete=True)
    place = Place(so_far, document.text[span.start : offset], span)
    if place.is_being_defined:
        return Completions(span, [], complete=True)
    found: dict[str, Completion] = {}
    for item in (item for source in _SOURCES for item in source(place)):
        suits_sigil = place.word[:1] not in _SIGILS or item.label.startswith(place.word[0])
        if suits_sigil and item.label not in found and (fit := existing.fitted(place, item)):
            found[item.label] = fit
    items = sorted(found.values(), key=partial(_order, place))
    filtered = any(item.kind not in ("case", "keyword", "key") for item in items) or not items
    return Completions(span, items[:_MOST_ITEMS], complete=not filtered)


def _order(place: Place, item: Completion) -> tuple[int, ...]:
    """What changes the text least comes first, unless the op forbids it."""
    is_new, changes_more = not existing.is_there_already(place, item), not existing.keeps_what_follows(place, item)
    return item.kind != "op" and not place.matches(item.label), item.rank == FORBIDDEN, is_new, changes_more, item.rank


def wants_no_list(document: Document, offset: int) -> bool:
    """Whether the op before the offset is complete, so that the next key may well be Enter for a new line."""
    op = item_before(document.region_at(offset), offset - 1)
    return op is not None and op.statement.is_valid
