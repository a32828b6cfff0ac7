"""Guesses which value an undefined name was meant to be. Any edit can change that, so no finding keeps it."""

from __future__ import annotations

from nvvm_lsp.checks.values import check_use
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.wording import did_you_mean, slips

_SHORTEST, _LONGEST = len("%abc"), 200  # a shorter name is one slip away from too many


def with_suggestion(op: Operation, finding: Finding) -> Finding:
    """It names the only value that is one slip away and that the op could use there."""
    operand = next((operand for operand in op.statement.operands if operand.span == finding.span), None)
    name = op.names[operand.hole] if operand else ""
    if operand is None or not _SHORTEST <= len(name) <= _LONGEST or name[1:].isdecimal() or op.region.lookup(name):
        return finding
    found = {other: definition for other in slips(name) if (definition := op.region.lookup(other))}
    usable = [other for other, definition in found.items() if check_use(op, operand, definition) is None]
    if len(usable) != 1:
        return finding
    span = op.statement.holes[operand.hole]
    message = finding.message + did_you_mean(usable[0])
    return replace(finding, span=span, message=message, fix=usable[0], fix_is_safe=False)
