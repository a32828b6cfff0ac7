"""The `expected-error` comments of a lit test. Our wording is not upstream's, so they match by op and severity."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nvvm_lsp.config.comments import comment_start
from nvvm_lsp.config.manual import all_rules
from nvvm_lsp.documents.diagnostics import Diagnostic, placed
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span

_DESIGNATOR = re.compile(r"expected-(error|warning)(?:-re)?[ \t]*(?:@(below|above|[-+]\d{1,6}))?[ \t]*\{\{(.*?)\}\}")
_ANY_DESIGNATOR = re.compile(r"//.*expected-(?:error|warning|note|remark)")

UNMET_EXPECTATION = Rule(
    "mlir/unmet-expectation",
    "Under `check --verify-diagnostics`, an `expected-error` or `expected-warning` comment points at an op that has no "
    "finding of that severity. What only a pass or a translation would report is never met.",
)


class ExpectedError(Record):
    span: Span  # of the comment's designator
    line: int
    severity: str
    code: str | None  # where its text is one of our rule codes


def _expectations(document: Document) -> Iterator[ExpectedError]:
    lines = document.lines
    for match in _DESIGNATOR.finditer(document.text):
        line, column = lines.position(match.start())
        if column < comment_start(lines.text_of(line), 0):
            continue
        severity, place, text = match[1], match[2] or "+0", match[3].strip()
        step = {"below": 1, "above": -1}.get(place)
        line += step or int(place)
        while step and line >= 0 and _ANY_DESIGNATOR.match(lines.text_of(line).lstrip()):
            line += step
        code = text if "/" in text and text in all_rules() else None
        yield ExpectedError(Span(*match.span()), line, severity, code)


def _matches(document: Document, diagnostics: list[Diagnostic]) -> tuple[set[Diagnostic], list[ExpectedError]]:
    """The diagnostics that a comment expects, and the expectations that no diagnostic meets."""
    by_line: dict[int, list[ExpectedError]] = {}
    for expectation in _expectations(document):
        by_line.setdefault(expectation.line, []).append(expectation)
    pairs = [
        (found, expectation)
        for found in diagnostics
        if found.code != "internal"
        for line in document.lines_of_op(found.span.start)
        for expectation in by_line.get(line, ())
        if expectation.severity == found.severity and expectation.code in (None, found.code)
    ]
    met = {expectation for _, expectation in pairs}
    unmet = [expectation for in_line in by_line.values() for expectation in in_line if expectation not in met]
    return {found for found, _ in pairs}, unmet


def soften_expected(document: Document, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """What a comment expects becomes a hint. An unmet expectation raises nothing, since a pass may meet it."""
    if not diagnostics or "expected-" not in document.text:
        return diagnostics
    expected, _ = _matches(document, diagnostics)
    return [
        found._replace(severity="hint", message=f"expected: {found.message}", fix=None) if found in expected else found
        for found in diagnostics
    ]


def against_expectations(document: Document, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """What none expects, and an error for each unmet expectation. What MLIR accepts is at most a warning here."""
    expected, unmet = _matches(document, diagnostics)
    left = [
        found._replace(severity="warning") if found.severity == "error" and found.code.startswith("ptx/") else found
        for found in diagnostics
        if found not in expected
    ]
    for expectation in unmet:
        wanted = f"`{expectation.code}` {expectation.severity}" if expectation.code else expectation.severity
        message = f"line {expectation.line + 1} has no {wanted}; move or remove this expectation"
        left.append(placed(None, UNMET_EXPECTATION.at(expectation.span, message)))
    return sorted(left, key=lambda found: found[:4])
