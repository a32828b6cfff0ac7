"""Diagnostics by line and column, as the command line and the Python API report them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.ir.findings import Severity
from nvvm_lsp.ir.places import Location, Place, main_caller, place_text
from nvvm_lsp.ir.spans import Span


class Origin(NamedTuple):
    """The place in the generating program that an op's `loc(...)` names. What that leaves out is None."""

    path: str  # of the file where it was found, and else as the location spells it
    line: int | None
    column: int | None
    end_line: int | None
    end_column: int | None
    name: str | None
    callers: tuple[Origin, ...] = ()  # from the nearest on

    def __str__(self) -> str:
        return place_text(self.path, self.line, self.column)


class Note(NamedTuple):
    """Another place in the same file that explains a problem."""

    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    origin: Origin | None = None


class Problem(NamedTuple):
    """Lines and columns count from 1, columns in code points. The end is just past the last character."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    severity: Severity
    code: str
    message: str
    fix: str | None  # replaces the range
    related: tuple[Note, ...]
    fix_applicability: Literal["safe", "unsafe"] | None = None  # None without a fix; `--fix` applies the safe ones
    origin: Origin | None = None

    def __str__(self) -> str:
        text = f"{self.path}:{self.line}:{self.column}: {self.severity}[{self.code}]: {self.message}"
        if (origin := self.origin) is None:
            return text
        frames = (origin, *origin.callers)
        caller = main_caller([frame.path for frame in frames])
        return f"{text} (generated from {origin}{f', called from {frames[caller]}' if caller else ''})"


def located(path: str, lines: LineTable, found: Diagnostic, files: SourceFiles) -> Problem:
    related = tuple(Note(*_place(lines, span), text, _origin(origin, files)) for span, text, origin in found.notes)
    place, origin = _place(lines, found.span), _origin(found.origin, files)
    applicability = found.fix_applicability
    return Problem(path, *place, found.severity, found.code, found.message, found.fix, related, applicability, origin)


def _place(lines: LineTable, span: Span) -> tuple[int, int, int, int]:
    (line, column), (end_line, end_column) = map(lines.position, span)
    return line + 1, column + 1, end_line + 1, end_column + 1


def _origin(location: Location, files: SourceFiles) -> Origin | None:
    if not location:
        return None
    place, *callers = (as_origin(frame, files) for frame in location.frames)
    return place._replace(callers=tuple(callers))


def as_origin(place: Place, files: SourceFiles) -> Origin:
    path, end = str(files.path_of(place) or place.file), (place.end_line or None, place.end_column or None)
    return Origin(path, place.line or None, place.column or None, *end, place.name or None)
