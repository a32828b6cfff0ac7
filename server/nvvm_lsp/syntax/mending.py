"""Parses a section as if its braces paired, into a tree whose offsets are still those of the text."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.indentation import Mend, Suspect
from nvvm_lsp.syntax.language import Language
from nvvm_lsp.syntax.parser import Parser
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.reparse import aliases_before, grow, innermost_region, item_before
from nvvm_lsp.syntax.sections import has_unpaired_region, parse_section


def _mended(text: str, mends: list[Mend]) -> str:
    """A surplus brace becomes a space, so only the added ones move the text."""
    for offset, brace, is_surplus in sorted(mends, reverse=True):
        text = text[:offset] + (" " if is_surplus else brace) + text[offset + is_surplus :]
    return text


def readable_mends(language: Language, text: str, section: Region, suspect: Suspect, limit: int) -> Iterator[Mend]:
    """Those with which the suspect's own op can be read by the `limit`. `section` is the tree of the text as it is."""
    aliases = aliases_before(section, suspect.statement)
    own = text[suspect.statement : limit]

    def makes_dictionary(mend: Mend) -> bool:
        start, end = sorted((mend.offset, suspect.offset))
        written = text[start:end] + "}" if mend.brace == "}" else "{" + text[start : end + 1]
        reader = Reader(language, written, 0, len(written), aliases)
        try:
            reader.attribute()
        except (SyntaxFault, RecursionError):
            return False
        return reader.previous_end == len(written)

    def is_readable(mend: Mend) -> bool:
        if mend.brace == "}" and not suspect.is_inline:
            return True
        mended = _mended(own, [mend._replace(offset=mend.offset - suspect.statement)])
        parser = Parser(language, mended, 0, len(mended), dict(aliases), depth=suspect.is_nested)
        outcome = parser.first_statement()
        if outcome is None:  # an unknown op, of whose syntax only a dictionary is certain
            return mend.is_surplus or not suspect.is_inline or makes_dictionary(mend)
        if not isinstance(outcome, Operation):
            return False
        reader = parser.reader
        is_whole = not outcome.statement.findings and (reader.starts_line or reader.token in ("", "}"))
        return is_whole or not (suspect.is_inline or mend.is_surplus)  # or a half-written op would get a brace

    return filter(is_readable, suspect.mends)


def parse_mended(language: Language, text: str, span: Span, mends: list[Mend]) -> Region | None:
    """The tree of the mended text, if its regions pair. It stands for the real text only after `fit_to_text`."""
    mended = _mended(text, mends)
    section = parse_section(language, mended, Span(span.start, span.end + len(mended) - len(text)))
    return None if has_unpaired_region(section, section.items, mended) else section


def fit_to_text(section: Region, mends: list[Mend]) -> list[bool]:
    """Takes the added braces out of the tree's offsets. Says of each mend, in order, whether it is a region's."""
    return [not mend.is_surplus and _take_out(section, mend.offset) for mend in sorted(mends)]


def _take_out(section: Region, offset: int) -> bool:
    region = innermost_region(section, Span(offset, offset + 1))
    op = item_before(region, offset)
    assert op is not None
    for inner in op.regions:
        if offset == inner.start:
            grow(inner, 0, -1)
            return True
        if offset == inner.start + inner.length - 1 and inner.closed:
            inner.closed, inner.has_guessed_end = False, True
            grow(inner, len(inner.items), -1)
            return True
    op.gaps, op.length = (*op.gaps, offset - op.start), op.length - 1
    grow(region, region.items.index(op) + 1, -1)
    return False
