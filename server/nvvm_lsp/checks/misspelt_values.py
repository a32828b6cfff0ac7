"""Guesses which value an undefined name was meant to be. Any edit can change that, so no finding keeps it."""

from __future__ import annotations

from functools import lru_cache

from nvvm_lsp.checks.values import check_use
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.wording import LONGEST_WORD, SHORTEST_WITH_SLIPS, did_you_mean, slips

MOST_FINDINGS = 200  # a file with more gets no guesses, since every edit makes them anew


@lru_cache(maxsize=MOST_FINDINGS)
def _slips_of(name: str) -> set[str]:
    return set(slips(name))


def with_suggestion(op: Operation, finding: Finding) -> Finding:
    """It names the only value that is one slip away and that the op could use there."""
    operand = next((operand for operand in op.statement.operands if operand.span == finding.span), None)
    name = op.names[operand.hole] if operand else ""
    is_telling = SHORTEST_WITH_SLIPS <= len(name) <= LONGEST_WORD and not name[1:].isdecimal()
    if operand is None or not is_telling or op.region.lookup(name):
        return finding
    near = {other for outer in (op, *op.ancestors()) for other in outer.region.definitions.keys() & _slips_of(name)}
    usable = [other for other in near if (found := op.region.lookup(other)) and check_use(op, operand, found) is None]
    if len(usable) != 1:
        return finding
    span = op.statement.holes[operand.hole]
    message = finding.message + did_you_mean(usable[0])
    return replace(finding, span=span, message=message, fix=usable[0], fix_is_safe=False)
