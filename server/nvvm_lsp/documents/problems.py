"""Diagnostics by line and column, as the command line and the Python API report them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.ir.findings import Severity
from nvvm_lsp.ir.spans import Span


class Note(NamedTuple):
    """Another place in the same file that explains a problem."""

    line: int
    column: int
    end_line: int
    end_column: int
    message: str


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

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.severity}[{self.code}]: {self.message}"


def located(path: str, lines: LineTable, found: Diagnostic) -> Problem:
    related = tuple(Note(*_place(lines, span), message) for span, message in found.related)
    place = _place(lines, found.span)
    return Problem(path, *place, found.severity, found.code, found.message, found.fix, related, found.fix_applicability)


def _place(lines: LineTable, span: Span) -> tuple[int, int, int, int]:
    (line, column), (end_line, end_column) = map(lines.position, span)
    return line + 1, column + 1, end_line + 1, end_column + 1
