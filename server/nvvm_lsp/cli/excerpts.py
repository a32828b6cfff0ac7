"""The `full` format: a diagnostic with the source lines that it points at."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator

from nvvm_lsp.cli import terminal
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.documents.problems import as_origin
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ir.places import Location, Place, main_caller
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import shortened

_EXCERPT_WIDTH = 160


def with_excerpts(path: str, lines: LineTable, diagnostic: Diagnostic, files: SourceFiles, *, colour: bool) -> str:
    paint = terminal.styled if colour else terminal.plain
    line, column = lines.position(diagnostic.span.start)
    marked = [(diagnostic.span, "^", _advice(diagnostic), diagnostic.severity)]
    marked += [(span, "-", _note(message, origin, files), "info") for span, message, origin in diagnostic.notes]
    sources = [(role, place, files.line_of(place)) for role, place in _shown_places(diagnostic.origin)]
    numbers = [lines.line_of(span.start) + 1 for span, *_ in marked]
    width = len(str(max(numbers + [place.line for _, place, text in sources if text])))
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
    for role, place, text in sources:
        rows.append(f"{paint(' ' * width + ':::', 'margin')} {role} {terminal.printable(str(as_origin(place, files)))}")
        if text:
            shown, indent, length = _excerpt(LineTable(text), _span_in(text, place))
            rows.append(f"{paint(f'{place.line:>{width}} |', 'margin')} {shown}")
            if 0 < place.column <= len(text):
                rows.append(f"{margin} {' ' * indent}{paint('-' * length, 'info')}")
    return "\n".join(rows) + "\n\n"


def _shown_places(origin: Location) -> Iterator[tuple[str, Place]]:
    if origin:
        yield "generated from", origin.frames[0]
        if caller := main_caller([frame.file for frame in origin.frames]):
            yield "called from", origin.frames[caller]


def _note(message: str, origin: Location, files: SourceFiles) -> str:
    places = ", ".join(f"{role} {as_origin(place, files)}" for role, place in _shown_places(origin))
    return f"{message} ({places})" if places else message


def _span_in(line: str, place: Place) -> Span:
    """The file may have changed since the IR was generated, so the columns may lie past the line's end."""
    start = place.column - 1 if 0 < place.column <= len(line) else 0
    return Span(start, place.end_column - 1 if place.end_line == place.line else len(line) if place.end_line else start)


def _advice(diagnostic: Diagnostic) -> str:
    if (fix := diagnostic.fix) is None:
        return ""
    verb = "add" if diagnostic.span.start == diagnostic.span.end else "change to"
    advice = f"{verb} `{shortened(' '.join(fix.split()) or fix)}`" if fix else "remove this"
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
