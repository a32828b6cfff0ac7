"""What the syntax allows at a place in a document."""

from __future__ import annotations

import re

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.syntax.cursor import EnumChoice, Expectation
from nvvm_lsp.syntax.parser import Parser
from nvvm_lsp.syntax.recovery import line_start
from nvvm_lsp.syntax.reparse import aliases_before, item_before

__all__ = ["EnumChoice", "Expectation", "expected_at"]

_DIALECT_LITERAL = re.compile(r"[#!][\w.]+<")
_CODE = re.compile(r'(?:[^"/]++|/(?!/)|"(?:[^"\\]|\\.)*+")*+')


def expected_at(document: Document, offset: int) -> list[Expectation]:
    """Parses the statement around `offset` as if the text ended there."""
    text, region = document.text, document.region_at(offset)
    line = line_start(text, offset)
    statement = item_before(region, offset - 1)
    if statement is None or not _CODE.fullmatch(text, line, offset):  # or in a comment or a string
        return []
    aliases = aliases_before(document.section_at(offset), statement.start)

    def parser(start: int) -> Parser:
        return Parser(document.toolchain.language, text, start, offset, aliases, depth=region.owner is not None)

    expected = parser(statement.start).expected_after_statement()
    if not expected:  # the op is unknown, or has a mistake further left; an attribute or type can still be read
        for literal in reversed(list(_DIALECT_LITERAL.finditer(text, statement.start, offset))[-8:]):
            if expected := parser(literal.start()).expected_after_attribute():
                break
    return expected
