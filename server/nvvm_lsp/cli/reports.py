"""Diagnostics as text for people and as JSON for programs."""

from __future__ import annotations

import re
from typing import Any

from nvvm_lsp.analysis.diagnostics import Diagnostic
from nvvm_lsp.analysis.lines import LineTable
from nvvm_lsp.ir.spans import Span

_EXCERPT_WIDTH = 160
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _place(lines: LineTable, span: Span) -> dict[str, int]:
    (line, column), (end_line, end_column) = map(lines.position, span)
    return {"line": line + 1, "column": column + 1, "end_line": end_line + 1, "end_column": end_column + 1}


def as_json(path: str, lines: LineTable, diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "path": path,
        **_place(lines, diagnostic.span),
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "fix": diagnostic.fix,
        "related": [{**_place(lines, span), "message": message} for span, message in diagnostic.related],
    }


def as_full(path: str, lines: LineTable, diagnostic: Diagnostic) -> str:
    line, column = lines.position(diagnostic.span.start)
    spans = [diagnostic.span, *(span for span, _ in diagnostic.related)]
    width = len(str(max(lines.line_of(span.start) for span in spans) + 1))
    fix = "" if diagnostic.fix is None else f"change to `{diagnostic.fix}`" if diagnostic.fix else "remove this"
    rows = [
        f"{diagnostic.severity}[{diagnostic.code}]: {diagnostic.message}",
        f"{'':{width}}--> {path}:{line + 1}:{column + 1}",
        f"{'':{width}} |",
        *_excerpt(lines, diagnostic.span, width, "^", fix),
    ]
    for span, message in diagnostic.related:
        rows += _excerpt(lines, span, width, "-", message)
    return "".join(_CONTROL.sub(" ", row) + "\n" for row in rows)  # so that a file cannot steer the terminal


def _excerpt(lines: LineTable, span: Span, width: int, marker: str, label: str) -> list[str]:
    line, column = lines.position(span.start)
    text = lines.text_of(line)
    start = max(column - _EXCERPT_WIDTH // 2, 0) if len(text) > _EXCERPT_WIDTH else 0
    before = "..." * bool(start) + text[start:column]
    rest = text[column : start + _EXCERPT_WIDTH]
    shown = before + rest + "..." * (len(text) > start + _EXCERPT_WIDTH)
    marks = marker * max(min(span.end - span.start, len(rest)), 1)
    return [f"{line + 1:>{width}} | {shown}", f"{'':{width}} | {' ' * len(before)}{marks} {label}".rstrip()]
