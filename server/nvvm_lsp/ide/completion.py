"""Completion: what the parser expects where the text is cut off at the cursor."""

from __future__ import annotations

import re
from typing import NamedTuple

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.analysis.expectations import EnumChoice, expected_at
from nvvm_lsp.ir.spans import Span

_WORD_BEFORE = re.compile(r'["#]?[\w.]*$')
_WORD_AFTER = re.compile(r"[\w.]*")
_LONGEST_WORD = 200


class Completion(NamedTuple):
    label: str
    text: str
    span: Span  # what it replaces
    detail: str
    documentation: str


def complete(document: Document, offset: int) -> list[Completion]:
    text = document.text
    before = _WORD_BEFORE.search(text, max(offset - _LONGEST_WORD, 0), offset)
    after = _WORD_AFTER.match(text, offset)
    assert before and after
    closing_quote = before[0].startswith('"') and text.startswith('"', after.end())
    span = Span(before.start(), after.end() + closing_quote)
    found: dict[str, Completion] = {}
    for choice in expected_at(document, span.start):
        if isinstance(choice, EnumChoice):
            meanings = document.toolchain.case_meanings(choice.enum)
            for case, spelling in choice.spellings().items():
                label = spelling if choice.style in ("full", "quoted") else case
                found.setdefault(label, Completion(label, spelling, span, choice.enum.name, meanings.get(case, "")))
    return list(found.values())
