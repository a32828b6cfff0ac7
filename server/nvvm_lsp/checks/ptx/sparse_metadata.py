"""Constant metadata of a sparse matrix product that names no valid positions."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Flow, Step, flow_of, proven, steps_in
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.dialects.limits import SparsePositions
from nvvm_lsp.ir.attributes import ElementsAttr
from nvvm_lsp.ir.elements import UndecodableError, decode
from nvvm_lsp.ir.findings import Findings, Rule

_EXAMPLE = """
    %kept = arith.constant dense<{}> : vector<2xi16>
    %d = nvgpu.mma.sp.sync(%b, %b, %c) metadata(%kept) {{mmaShape = [16, 8, 16]}}
      : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>"""
SPARSE_METADATA = Rule(
    "ptx/sparse-metadata",
    "Every four bits of a sparse product's metadata hold two positions, from 0 to 3, which must differ. With ordered "
    "metadata they must ascend, and for tf32 the four bits are 0x4 or 0xe. Any other value is undefined.",
    severity="warning",
    given="%b: vector<2x2xf16>, %c: vector<2x2xf32>",
    wrong=_EXAMPLE.format("0x4445"),
    right=_EXAMPLE.format("0x4444"),
)


def check_sparse_metadata(function: Function) -> Found:
    def check(step: Step[SparsePositions]) -> Findings:
        bits = _bits(flow_of(function), step)
        for shift in range(0, 32, 4):
            if bits is not None and (fault := _fault(bits >> shift & 0xF, step.effect)):
                message = f"bits {shift} to {shift + 3} of this metadata are {bits >> shift & 0xF:#x}, {fault}"
                yield SPARSE_METADATA.at(step.op.statement.span_of(step.effect.name), message)

    yield from proven(steps_in(function, SparsePositions), check)


def _bits(flow: Flow, step: Step[SparsePositions]) -> int | None:
    """The metadata, where it is a constant i32 or a constant vector of two i16."""
    value = step.op.value(step.op.statement.operand(step.effect.name))
    source = value.defined_by if value else None
    literal = source.statement.find("value", ElementsAttr) if source and "constant" in source.statement.traits else None
    if literal is None:
        return flow.constant(step, step.effect.name)
    try:
        halves = decode(literal)
    except UndecodableError:
        return None
    if halves.total != 2 or not all(isinstance(half, int) for half in halves.numbers):
        return None
    low, high = (int(half) & 0xFFFF for half in halves.expanded())
    return high << 16 | low


def _fault(group: int, limit: SparsePositions) -> str:
    first, second = group & 3, group >> 2
    if limit.paired:
        return "" if group in (0x4, 0xE) else "but tf32 takes only 0x4, for the first element, or 0xe, for the second"
    if first == second:
        return f"which names position {first} twice; the two must differ, as in 0x4 for 0 and 1"
    return f"which names {first} before {second}, but ordered positions ascend" * (limit.ordered and first > second)
