"""One op's text by itself, read as any release would read it."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.checks.ptx.spellings import UNKNOWN_ATTRIBUTE
from nvvm_lsp.checks.signature import ATTRIBUTE_VALUE, is_fatal
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.language import Aliases, Language
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.parser import define_alias
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.rules import UNKNOWN_OP
from nvvm_lsp.syntax.statements import read_statement
from nvvm_lsp.syntax.tokens import END

EMPTY_REGION = "{}"
LONGEST_OP = 100_000  # a longer one is a table of constants, whose spelling has not changed


class Reading(NamedTuple):
    """Spans are in the text that was read."""

    statement: Statement
    parts: OpParser


def own_text(text: str, op: Operation, start: int) -> str:
    """The op's text with its regions emptied."""
    return EMPTY_REGION.join(text[slice(*span)] for span in op.own_spans(start))


def aliases_of(section: Region) -> Aliases:
    aliases: Aliases = {}
    for item in section.items:
        if item.statement.kind is Kind.ALIAS:
            define_alias(aliases, item.statement)
    return aliases


def read(language: Language, text: str, aliases: Aliases) -> Reading | None:
    """The statement, not yet checked. None unless the whole text is one statement in that release's syntax."""
    if len(text) > LONGEST_OP:
        return None
    is_alias = text.startswith(("#", "!"))
    if is_alias:
        defined = text.partition("=")[0].strip()
        aliases = {name: value for name, value in aliases.items() if name != defined}
    reader = Reader(language, text, 0, len(text), aliases)

    def empty_region() -> Region:
        start = reader.start
        reader.expect(*EMPTY_REGION)
        return Region(reader.since(start), [])

    parts = OpParser(reader, empty_region)
    try:
        statement = read_statement(parts, top_level=is_alias)
    except (SyntaxFault, RecursionError):
        return None
    return Reading(statement, parts) if statement and reader.kind == END else None


def is_strange(statement: Statement, language: Language) -> bool:
    """Whether the release that read and checked it does not know how it is written. A broken rule is not that."""
    if statement.kind is Kind.KNOWN:
        return any(finding.rule in (UNKNOWN_ATTRIBUTE, ATTRIBUTE_VALUE) for finding in statement.findings)
    if statement.kind is Kind.FOREIGN:
        return statement.name.partition(".")[0] in language.catalog.dialect_names
    has_dialect = "." in statement.name  # without one, it may be of the dialect of an op around it that we do not know
    faults = (finding for finding in statement.findings if has_dialect or finding.rule is not UNKNOWN_OP)
    return bool(statement.name) and any(map(is_fatal, faults))


def understood(language: Language, text: str, aliases: Aliases) -> Statement | None:
    """The checked statement, if that release knows how it is written."""
    reading = read(language, text, aliases)
    if reading is None:
        return None
    language.verify(reading.statement)
    return None if is_strange(reading.statement, language) else reading.statement


def is_accepted(statement: Statement | None) -> bool:
    return statement is not None and not any(map(is_fatal, statement.findings))
