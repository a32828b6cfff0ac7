"""Findings as the front ends get them: with their places in the document."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.ir.findings import Finding, Severity
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import shortened


class Diagnostic(NamedTuple):
    span: Span
    severity: Severity
    code: str
    message: str
    fix: str | None = None  # replaces the span
    related: tuple[tuple[Span, str], ...] = ()
    fix_is_safe: bool = True  # else it is a guess, which is offered but never applied unasked

    @property
    def safe_fix(self) -> str | None:
        return self.fix if self.fix_is_safe else None

    @property
    def fix_applicability(self) -> Literal["safe", "unsafe"] | None:
        if self.fix is None:
            return None
        return "safe" if self.fix_is_safe else "unsafe"


def placed(op: Operation | None, finding: Finding) -> Diagnostic:
    """Without an operation, the finding's span is in the document already."""
    related = tuple((other.locate(span), shortened(message)) for other, span, message in finding.related)
    span = op.locate(finding.span) if op else finding.span
    message = shortened(finding.message)  # advice may have been added to it
    return Diagnostic(span, finding.severity, finding.rule.code, message, finding.fix, related, finding.fix_is_safe)
