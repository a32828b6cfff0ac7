"""A statement as if the text ended at some place: what it has so far, and what its syntax allows next."""

from __future__ import annotations

import re

from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.config.comments import comment_start
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.types import UNKNOWN, Type
from nvvm_lsp.syntax.cursor import (
    A_BLOCK,
    A_KEY,
    A_NEW_VALUE,
    A_TYPE,
    A_VALUE,
    AN_ATTRIBUTE,
    EnumChoice,
    Expectation,
    Wanted,
)
from nvvm_lsp.syntax.language import Aliases
from nvvm_lsp.syntax.op_parser import OPERANDS, RESULTS, OpParser
from nvvm_lsp.syntax.parser import Parser
from nvvm_lsp.syntax.recovery import line_start
from nvvm_lsp.syntax.reparse import aliases_before, item_before
from nvvm_lsp.syntax.tokens import RESULT_LIST

__all__ = ["AN_ATTRIBUTE", "A_BLOCK", "A_KEY", "A_TYPE", "A_VALUE", "OPERANDS", "RESULTS", "EnumChoice", "OpParser"]
__all__ += ["A_NEW_VALUE", "PartialStatement", "item_before", "statement_up_to"]

_DIALECT_LITERAL = re.compile(r"[#!][\w.]+<")
_BEFORE_OP_NAME = re.compile(rf"[ \t]*({RESULT_LIST}[ \t]*)?")
_MAX_LITERALS_TRIED = 8


class PartialStatement(Record):
    document: Document
    offset: int
    region: Region
    statement: Operation | None  # as the whole text has it
    aliases: Aliases
    parts: OpParser | None  # what the parser had collected when it got here
    expected: list[Expectation]
    starts_op: bool  # whether an op's name can stand here
    names_results: bool = False

    def wants(self, description: str) -> Wanted | None:
        return next((one for one in self.expected if isinstance(one, Wanted) and one.description == description), None)

    @property
    def text(self) -> str:
        """The statement so far."""
        return self.document.text[self.statement.start : self.offset] if self.statement else ""

    @property
    def targets(self) -> list[Target]:
        return self.document.targets.at(self.statement or self.region.owner)

    def operand_types(self, *groups: str) -> tuple[Type, ...]:
        """The types with which the operands written so far were defined. Without a group, those of all operands."""
        if self.parts is None:
            return ()
        uses = sorted(use for group in groups or self.parts.uses for use in self.parts.uses.get(group, ()))
        found = [(self.region.lookup(self.parts.names[use.hole]), use.number) for use in uses]
        return tuple(one[1].types[number] if one and number < len(one[1].types) else UNKNOWN for one, number in found)

    def parser(self, text: str) -> Parser:
        """A parser that reads `text` as if it stood in place of this statement."""
        language = self.document.toolchain.language
        return Parser(language, text, 0, len(text), self.aliases, depth=self.region.owner is not None)


def statement_up_to(document: Document, offset: int) -> PartialStatement | None:
    """Reads the statement at the offset as far as that offset. Returns None in a comment or a string."""
    text, region = document.text, document.region_at(offset)
    line = line_start(text, offset)
    if comment_start(text[line:offset], 0) < offset - line:
        return None
    statement = item_before(region, offset - 1)
    aliases = aliases_before(document.section_at(offset), statement.start if statement else offset)
    fresh_line = _BEFORE_OP_NAME.fullmatch(text, line, offset)
    names_results = bool(fresh_line and fresh_line[1])
    ended_above = statement and statement.span.end <= line and not statement.statement.findings
    if statement is None or ended_above or (fresh_line and statement.start >= line):
        return PartialStatement(document, offset, region, None, aliases, None, [], bool(fresh_line), names_results)

    def parser(start: int) -> Parser:
        return Parser(document.toolchain.language, text, start, offset, aliases, depth=region.owner is not None)

    parts, expected = parser(statement.start).read_up_to_limit()
    if not expected:  # the op is unknown, or has a mistake further left; an attribute or type can still be read
        literals = list(_DIALECT_LITERAL.finditer(text, statement.start, offset))[-_MAX_LITERALS_TRIED:]
        tried = (parser(literal.start()).expected_after_attribute() for literal in reversed(literals))
        expected = next(filter(None, tried), [])
    # A broken op above may have taken the half-typed name of the next one for its own.
    starts_op = bool(fresh_line and statement.statement.findings) and parts.open_keys is None
    return PartialStatement(document, offset, region, statement, aliases, parts, expected, starts_op, names_results)
