"""Addresses that are provably in the wrong memory, out of bounds or misaligned. An operand gets one finding."""

from __future__ import annotations

from itertools import chain, islice

from nvvm_lsp.checks.facts.addresses import addresses_of
from nvvm_lsp.checks.facts.declared import limited_ops
from nvvm_lsp.checks.facts.execution import may_be_dead
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.ptx.address_spaces import check_space
from nvvm_lsp.checks.ptx.alignment import check_alignment
from nvvm_lsp.checks.ptx.bounds import check_extent, check_indices
from nvvm_lsp.dialects.limits import Access


def analyse(function: Function) -> Steps:
    for entry in limited_ops(function, Access):
        if entry is None:
            yield None
            continue
        op, accesses = entry
        for access in accesses:
            address = addresses_of(function).address(op, access.name, access.indices)
            if address is None:
                continue
            findings = chain(
                check_space(op, access, address.buffer),
                check_indices(function, op, access),
                check_extent(function, op, access, address),
                check_alignment(function, op, access, address),
            )
            yield from ((op, finding) for finding in islice(findings, 1) if not may_be_dead(function, op))
