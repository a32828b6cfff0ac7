"""Findings as the front ends get them: with their places in the document."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from nvvm_lsp.ir.findings import INTERNAL, Finding, Severity
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.places import NOWHERE, Location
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
    origin: Location = NOWHERE  # of its op; `Locations.added_to` sets it last of all, so that no edit outdates it
    related_origins: tuple[Location, ...] = ()  # one for each of `related`, or none

    @property
    def notes(self) -> Iterator[tuple[Span, str, Location]]:
        for at, (span, message) in enumerate(self.related):
            yield span, message, self.related_origins[at] if self.related_origins else NOWHERE

    @property
    def safe_fix(self) -> str | None:
        return self.fix if self.fix_is_safe else None

    @property
    def fix_applicability(self) -> Literal["safe", "unsafe"] | None:
        if self.fix is None:
            return None
        return "safe" if self.fix_is_safe else "unsafe"


def placed(op: Operation | None, finding: Finding) -> Diagnostic:
    """The finding with its spans in the document. Without an operation, its own span is there already."""
    related = tuple((other.locate(span), shortened(message)) for other, span, message in finding.related)
    span = op.locate(finding.span) if op else finding.span
    message = shortened(finding.message)  # advice may have been added to it
    return Diagnostic(span, finding.severity, finding.rule.code, message, finding.fix, related, finding.fix_is_safe)


def failure_of_file(error: Exception) -> Diagnostic:
    return Diagnostic(Span(0, 0), "error", INTERNAL.code, f"nvvm-lsp failed on this file: {error!r}")


def after_edit(found: list[Diagnostic], replaced: Span, length: int) -> list[Diagnostic]:
    """Moved along with their text, where `length` characters replace a span. What the edit touches is dropped."""

    def moved(span: Span) -> Span | None:
        if span.start > replaced.end:
            return span.shifted(length - (replaced.end - replaced.start))
        return span if span.end < replaced.start else None

    return [
        one._replace(span=span, related=tuple((at, text) for old, text in one.related if (at := moved(old))))
        for one in found
        if one.code != INTERNAL.code and (span := moved(one.span))
    ]
