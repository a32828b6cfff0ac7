"""Addresses that are provably in the wrong memory, out of bounds or misaligned. An operand gets one finding."""

from __future__ import annotations

import math

from nvvm_lsp.checks.facts.buffers import has_known_buffers
from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.flow import BLOCK_SIZES, Step, flow_of, proven, steps_in
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.checks.ptx.address_spaces import check_space
from nvvm_lsp.checks.ptx.alignment import check_alignment
from nvvm_lsp.checks.ptx.bounds import check_extent, check_indices
from nvvm_lsp.dialects.compilers import dynamic_shared_bytes
from nvvm_lsp.dialects.effects import Touches
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE
from nvvm_lsp.dialects.limits import Access
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import CONSTANT, address_space


def check_accesses(function: Function) -> Found:
    # Most ops are plain loads and stores, so an address is followed only where a finding is possible.
    has_buffers, has_block = has_known_buffers(function), any(map(function.op.statement.has, BLOCK_SIZES))

    def can_be_wrong(op: Statement, access: Access) -> bool:
        space = address_space(op.type_of(access.name))
        by_type = space == CONSTANT or bool(space and access.spaces and space not in access.spaces)
        return has_buffers or has_block or by_type or access.by_whole_warp or bool(access.indices)

    def check(step: Step[Access]) -> Findings:
        flow, access = flow_of(function), step.effect
        if (rough := flow.rough_addresses.operand(step.op, access.name, "", step.visit.pass_)) is None:
            return
        yield from check_space(step.op, access, rough.buffer)
        stride = math.gcd(rough.offset.constant, *(factor for _, factor in rough.offset.terms))
        has_size = rough.buffer.size or (rough.buffer.kind == "dynamic shared" and dynamic_shared_bytes(function.op))
        is_in_doubt = access.indices or has_size or stride % max(access.alignment, 1)
        if is_in_doubt and (address := flow.address(step, access.name, access.indices)):
            touch = function.find(step.op, Touches)
            lanes = flow.block.in_each_warp((1 << touch.lanes) - 1) if touch and touch.lanes < WARP_SIZE else -1
            threads, whole_warps = flow.certain_threads(step) & lanes, step.reach.threads & lanes
            yield from check_indices(flow, step, threads)
            yield from check_extent(flow, step, address, threads)
            yield from check_alignment(flow, step, address, whole_warps if access.by_whole_warp else threads)

    if is_device_code(function):
        yield from proven(steps_in(function, Access, can_be_wrong), check)
