"""Addresses that are certainly not aligned as their instruction needs."""

from __future__ import annotations

import math

from nvvm_lsp.checks.facts.addresses import Address
from nvvm_lsp.checks.facts.execution import always_runs
from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.facts.launches import block_size
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.limits import Access
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation, Value

_EXAMPLE = """
    %bar = llvm.getelementptr %pool[{}] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
    nvvm.mbarrier.inval %bar : !llvm.ptr<3>"""
MISALIGNED = Rule(
    "ptx/misaligned",
    "An address is certainly not aligned as the instruction needs: it is a known distance from an aligned global, "
    "allocation or argument, or neighbouring threads' addresses are the wrong distance apart. The code compiles, and "
    "faults or reads other data when it runs. An alignment that is merely not promised is not reported.",
    severity="warning",
    given="%pool: !llvm.ptr<3> {llvm.align = 16}",
    wrong=_EXAMPLE.format(3),
    right=_EXAMPLE.format(4),
)
_LANE_IDS = ("nvvm.read.ptx.sreg.laneid", "gpu.lane_id")
_REMAINDERS = ("arith.remui", "arith.remsi", "llvm.urem", "llvm.srem", "index.remu", "index.rems")
_MASKINGS = ("arith.andi", "llvm.and", "index.and")


def check_alignment(function: Function, op: Operation, access: Access, address: Address) -> Findings:
    buffer, offset, wanted = address.buffer, address.offset, access.alignment
    if offset is None or wanted < 2:
        return
    span, needs = op.statement.span_of(access.name), f"{access.subject} must be aligned to {wanted} bytes"
    certain = math.gcd(wanted, buffer.alignment, offset.stride)
    if offset.constant % certain:
        distance = f"{offset.constant} bytes" + f" plus a multiple of {offset.stride}" * bool(offset.terms)
        note = buffer.note(f"`{buffer.name}` is aligned to {buffer.alignment} bytes")
        yield MISALIGNED.at(span, f"{needs}, but this address is {distance} into `{buffer.name}`", related=[note])
    # Whatever the buffer's alignment is, two addresses that are such a distance apart cannot both be aligned.
    uneven = [(value, factor) for value, factor in offset.terms if factor % wanted]
    if len(uneven) == 1 and _counts_lanes(function, uneven[0][0]) and (access.by_whole_warp or _all_run(function, op)):
        message = f"{needs}, but the addresses of neighbouring threads are {abs(uneven[0][1])} bytes apart"
        advice = f"; pad the rows to a multiple of {wanted} bytes" * access.by_whole_warp
        yield MISALIGNED.at(span, message + advice, related=[buffer.note()])


def _all_run(function: Function, op: Operation) -> bool:
    block = block_size(function.op)
    return block is not None and block.exact and block.sizes[0] > 1 and always_runs(function, op)


def _counts_lanes(function: Function, value: Value) -> bool:
    """Whether it is 0 in a warp's first lane and 1 in its second, apart from what they have in common."""
    op, integers = value.defined_by, integers_of(function)
    if op and op.name in _REMAINDERS + _MASKINGS:
        inner, number = op.value(op.statement.operands[0]), integers.constant(op, op.statement.operands[1])
        if inner is None or number is None or not (number > 1 if op.name in _REMAINDERS else number & 1):
            return False
        total = integers.sum_of(inner)
        op = total.terms[0][0].defined_by if (total.constant, len(total.terms), total.stride) == (0, 1, 1) else None
    if op is None or op.name in _LANE_IDS:
        return op is not None
    is_x = op.name == "nvvm.read.ptx.sreg.tid.x" or (op.name, op.statement.case("dimension")) == ("gpu.thread_id", "x")
    block = block_size(function.op)
    return is_x and not (block and block.exact and block.sizes[0] == 1)
