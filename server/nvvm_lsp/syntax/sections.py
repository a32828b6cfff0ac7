"""A document's sections, which `// -----` lines separate and which are parsed as independent files."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise

from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.language import Language
from nvvm_lsp.syntax.parser import Parser, Watch

SEPARATOR = re.compile(r"// -----(?!-)")


def parse_sections(language: Language, text: str, watch: Watch | None = None) -> list[Region]:
    """The top-level region of each. A separator is a comment, so it belongs to the section that it starts."""
    starts = [match.start() for match in SEPARATOR.finditer(text) if _starts_line(text, match.start())]
    bounds = [0, *filter(None, starts), len(text)]
    return [parse_section(language, text, Span(start, end), watch) for start, end in pairwise(bounds)]


def parse_section(language: Language, text: str, span: Span, watch: Watch | None = None) -> Region:
    parser = Parser(language, text, span.start, span.end, {})
    parser.watch = watch
    section = Region(span, parser.items(span.start))
    section.index()
    return section


def has_unpaired_region(section: Region, opaque: Iterable[Operation], text: str) -> bool:
    """Whether a region is never closed, or a `}` closes none. `opaque` has at least the section's opaque ops."""
    last = section.items[-1] if section.items else None
    if last and last.regions and not last.regions[-1].closed:
        return True
    return any(op.region is section and text.startswith("}", op.start) for op in opaque if op.statement.findings)


def _starts_line(text: str, offset: int) -> bool:
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return offset == 0 or text[offset - 1] in "\r\n"
