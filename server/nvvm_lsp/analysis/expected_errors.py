"""The `expected-error` comments of a lit test. Our wording is not upstream's, so they match by op and severity."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.analysis.diagnostics import Diagnostic
from nvvm_lsp.analysis.document import Document
from nvvm_lsp.analysis.manual import all_rules

_DESIGNATOR = re.compile(r"expected-(error|warning)(?:-re)?[ \t]*(?:@(below|above|[-+]\d{1,6}))?[ \t]*\{\{(.*?)\}\}")
_ANY_DESIGNATOR = re.compile(r"//.*expected-(?:error|warning|note|remark)")


class ExpectedError(NamedTuple):
    line: int
    severity: str
    code: str | None  # where its text is one of our rule codes


def _expectations(document: Document) -> Iterator[ExpectedError]:
    lines = document.lines
    for match in _DESIGNATOR.finditer(document.text):
        line, column = lines.position(match.start())
        if "//" not in lines.text_of(line)[:column]:
            continue
        severity, place, text = match[1], match[2] or "+0", match[3].strip()
        step = {"below": 1, "above": -1}.get(place)
        line += step or int(place)
        while step and line >= 0 and _ANY_DESIGNATOR.match(lines.text_of(line).lstrip()):
            line += step
        yield ExpectedError(line, severity, text if "/" in text and text in all_rules() else None)


def _lines_of_op(document: Document, diagnostic: Diagnostic) -> set[int]:
    """Those of the diagnostic's op, without the ones inside its regions."""
    own = document.lines.line_of(diagnostic.span.start)
    op = document.operation_at(diagnostic.span.start)
    if op is None:
        return {own}
    end = op.regions[0].start if op.regions else op.span.end
    return {own, *range(document.lines.line_of(op.start), document.lines.line_of(end) + 1)}


def soften_expected(document: Document, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """What a comment expects becomes a hint. An unmet expectation raises nothing, since a pass may meet it."""
    if not diagnostics or "expected-" not in document.text:
        return diagnostics
    by_line: dict[int, list[ExpectedError]] = {}
    for expectation in _expectations(document):
        by_line.setdefault(expectation.line, []).append(expectation)

    def is_expected(diagnostic: Diagnostic) -> bool:
        nearby = (found for line in _lines_of_op(document, diagnostic) for found in by_line.get(line, ()))
        return any(found.severity == diagnostic.severity and found.code in (None, diagnostic.code) for found in nearby)

    return [
        found._replace(severity="hint", message=f"expected: {found.message}", fix=None)
        if found.code != "internal" and is_expected(found)
        else found
        for found in diagnostics
    ]
