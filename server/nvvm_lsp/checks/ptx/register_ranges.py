"""Ranges on special registers that leave out values which the register really has."""

from __future__ import annotations

from nvvm_lsp.checks.facts.execution import always_runs
from nvvm_lsp.checks.facts.launches import WARP_SIZE, BlockSize, block_size
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.ir.attributes import DialectAttr, IntegerAttr
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.statements import Statement

_EXAMPLE = """
    llvm.func @step() attributes {{nvvm.kernel, nvvm.reqntid = array<i32: 64, 2>}} {{
      %row = nvvm.read.ptx.sreg.tid.y range <i32, 0, {}> : i32
      llvm.return
    }}"""
REGISTER_RANGE = Rule(
    "ptx/register-range",
    "A `range` on a special register, or an `upper_bound` on a thread's id or a block's size, is a promise that LLVM "
    "optimizes by. This one leaves out a value that the kernel's block size makes certain, so the code that uses it is "
    "silently compiled to something else.",
    severity="warning",
    wrong=_EXAMPLE.format(1),
    right=_EXAMPLE.format(2),
)
_PREFIX = "nvvm.read.ptx.sreg."
_FROM_GPU = {"gpu.thread_id": "tid", "gpu.block_dim": "ntid", "gpu.lane_id": "laneid"}
_AXES = "xyz"
_READERS = (
    *_FROM_GPU,
    *(f"{_PREFIX}{name}.{axis}" for name in ("tid", "ntid") for axis in _AXES),
    *(_PREFIX + name for name in ("laneid", "warpsize")),
)


def analyse(function: Function) -> Steps:
    readers = (op for name in _READERS for op in function.ops.get(name, ()))
    bounded = [
        op for op in readers if op.statement.is_valid and (op.statement.has("range") or op.statement.has("upper_bound"))
    ]
    block = block_size(function.op) if bounded else None
    for op in bounded:
        statement = op.statement
        register, _, axis = op.name.removeprefix(_PREFIX).partition(".")
        if op.name in _FROM_GPU:
            register, axis = _FROM_GPU[op.name], statement.case("dimension")
        real, promised = _real_values(register, axis, block), _promised(statement, register)
        if not real or not promised or (len(real) > 1 and not always_runs(function, op)):
            continue
        if outside := [number for number in (real[0], real[-1]) if number not in promised]:
            message = (
                f"this promises a value from {promised[0]} to {promised[-1]}, but the register can be {outside[0]}"
            )
            span = statement.span_of("upper_bound" if op.name in _FROM_GPU else "range")
            yield op, REGISTER_RANGE.at(span, message, related=[block.note] if block and register != "warpsize" else [])


def _real_values(register: str, axis: str, block: BlockSize | None) -> range | None:
    if register == "warpsize":
        return range(WARP_SIZE, WARP_SIZE + 1)
    if block is None or not block.exact:
        return None
    if register == "laneid":
        return range(min(block.threads, WARP_SIZE))
    size = block.sizes[_AXES.index(axis)]
    return range(size) if register == "tid" else range(size, size + 1)


def _promised(op: Statement, register: str) -> range | None:
    """Empty for a range that wraps around."""
    if op.name in _FROM_GPU:
        bound = op.find("upper_bound", IntegerAttr)
        return range(register == "ntid", bound.value + (register == "ntid")) if bound else None
    stated = op.find("range", DialectAttr)
    is_range = stated and stated.name == "llvm.constant_range" and stated.parameters
    return range(stated["lower"], stated["upper"]) if stated and is_range else None
