"""Findings as the front ends get them: with their places in the document."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.ir.findings import Finding, Severity
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span


class Diagnostic(NamedTuple):
    span: Span
    severity: Severity
    code: str
    message: str
    fix: str | None = None  # replaces the span
    related: tuple[tuple[Span, str], ...] = ()


def placed(op: Operation | None, finding: Finding) -> Diagnostic:
    """Without an operation, the finding's span is in the document already."""
    related = tuple((other.locate(span), message) for other, span, message in finding.related)
    span = op.locate(finding.span) if op else finding.span
    return Diagnostic(span, finding.severity, finding.rule.code, finding.message, finding.fix, related)
