"""Finds the word at the cursor, and asks each source what can stand in its place."""

from __future__ import annotations

import re
from typing import NamedTuple

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.completion import attributes, names, ops, signatures
from nvvm_lsp.ide.completion.items import Completion, Place
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.partial_statement import statement_up_to

_WORD_BEFORE = re.compile(r'(?:(?<![\w"])"|[#!%@^])?[\w.$]*$')
_WORD_AFTER = re.compile(r"[\w.$]*")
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
    span: Span  # what each replaces
    items: list[Completion]  # best first
    complete: bool  # whether typing more can only narrow them down


def complete(document: Document, offset: int) -> Completions:
    text = document.text
    before = _WORD_BEFORE.search(text, max(offset - _LONGEST_WORD, 0), offset)
    after = _WORD_AFTER.match(text, offset)
    assert before and after
    closing_quote = before[0].startswith('"') and text.startswith('"', after.end())
    span = Span(before.start(), after.end() + closing_quote)
    so_far = statement_up_to(document, span.start)
    if so_far is None:
        return Completions(span, [], complete=True)
    place = Place(so_far, before[0], span)
    found: dict[str, Completion] = {}
    for item in (item for source in _SOURCES for item in source(place)):
        if place.word[:1] not in _SIGILS or item.label.startswith(place.word[0]):
            found.setdefault(item.label, item)
    items = sorted(found.values(), key=lambda item: item.rank)
    filtered = any(item.kind not in ("case", "keyword", "key") for item in items) or not items
    return Completions(span, items[:_MOST_ITEMS], complete=not filtered)
