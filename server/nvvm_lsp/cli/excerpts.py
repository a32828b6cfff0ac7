"""The `full` format: a diagnostic with the source lines that it points at."""

from __future__ import annotations

import unicodedata

from nvvm_lsp.cli import terminal
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import shortened

_EXCERPT_WIDTH = 160


def with_excerpts(path: str, lines: LineTable, diagnostic: Diagnostic, *, colour: bool) -> str:
    paint = terminal.styled if colour else terminal.plain
    line, column = lines.position(diagnostic.span.start)
    marked = [(diagnostic.span, "^", _advice(diagnostic), diagnostic.severity)]
    marked += [(span, "-", message, "info") for span, message in diagnostic.related]
    width = len(str(max(lines.line_of(span.start) for span, *_ in marked) + 1))
    margin = paint(f"{'':{width}} |", "margin")
    title = paint(f"{diagnostic.severity}[{diagnostic.code}]", diagnostic.severity)
    rows = [
        title + paint(f": {diagnostic.message}", "bold"),
        f"{paint(' ' * width + '-->', 'margin')} {terminal.printable(path)}:{line + 1}:{column + 1}",
        margin,
    ]
    for span, marker, label, style in marked:
        shown, indent, length = _excerpt(lines, span)
        rows.append(f"{paint(f'{lines.line_of(span.start) + 1:>{width}} |', 'margin')} {shown}")
        rows.append(f"{margin} {' ' * indent}{paint(f'{marker * length} {label}'.rstrip(), style)}")
    return "\n".join(rows) + "\n\n"


def _advice(diagnostic: Diagnostic) -> str:
    if (fix := diagnostic.fix) is None:
        return ""
    advice = f"change to `{shortened(' '.join(fix.split()) or fix)}`" if fix else "remove this"
    return advice if diagnostic.fix_is_safe else f"perhaps {advice}"


def _excerpt(lines: LineTable, span: Span) -> tuple[str, int, int]:
    """The part of the line around the span's start, and the cells before and under the span."""
    line, column = lines.position(span.start)
    first, last = lines.span(line)
    start = first + max(column - _EXCERPT_WIDTH // 2, 0) if last - first > _EXCERPT_WIDTH else first
    end = min(start + _EXCERPT_WIDTH, last)
    before = "..." * (start > first) + terminal.printable(lines.text_in(Span(start, min(span.start, last))))
    rest = terminal.printable(lines.text_in(Span(span.start, end)))
    shown = before + rest + "..." * (end < last)
    return shown, _cells(before), max(_cells(rest[: span.end - span.start]), 1)


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
