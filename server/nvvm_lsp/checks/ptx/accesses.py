"""Addresses that are provably in the wrong memory, out of bounds or misaligned. An operand gets one finding."""

from __future__ import annotations

from nvvm_lsp.checks.facts.addresses import Addresses, addresses_of
from nvvm_lsp.checks.facts.buffers import has_known_buffers
from nvvm_lsp.checks.facts.declared import limited_ops
from nvvm_lsp.checks.facts.execution import may_be_dead
from nvvm_lsp.checks.facts.launches import block_size
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.ptx.address_spaces import check_space
from nvvm_lsp.checks.ptx.alignment import check_alignment
from nvvm_lsp.checks.ptx.bounds import check_extent, check_indices
from nvvm_lsp.dialects.limits import Access
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import CONSTANT, address_space


def analyse(function: Function) -> Steps:
    # Most ops are plain loads and stores, so an address is followed only as far as a finding is still possible.
    addresses, block = addresses_of(function), block_size(function.op)
    compares_threads, has_buffers = bool(block and block.exact), has_known_buffers(function)

    def can_be_wrong(op: Statement, access: Access) -> bool:
        space = address_space(op.type_of(access.name))
        by_type = space == CONSTANT or bool(space and access.spaces and space not in access.spaces)
        return has_buffers or compares_threads or by_type or access.by_whole_warp or bool(access.indices)

    for entry in limited_ops(function, Access, can_be_wrong):
        if entry is None:
            yield None
            continue
        op = entry[0]
        for access in entry[1]:
            finding = next(_check(function, addresses, op, access, compares_threads=compares_threads), None)
            if finding and not may_be_dead(function, op):
                yield op, finding


def _check(
    function: Function, addresses: Addresses, op: Operation, access: Access, *, compares_threads: bool
) -> Findings:
    value = op.value(op.statement.operand(access.name))
    if value is None:
        return
    buffer = addresses.buffer_behind(value)
    yield from check_space(op, access, buffer)
    yield from check_indices(function, op, access)
    can_misalign = access.alignment > 1 and (buffer.alignment > 1 or access.by_whole_warp or compares_threads)
    if (can_misalign or (access.size and buffer.size)) and (
        address := addresses.address(op, access.name, access.indices)
    ):
        yield from check_extent(function, op, access, address)
        yield from check_alignment(function, op, access, address)
