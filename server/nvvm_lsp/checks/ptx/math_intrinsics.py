"""LLVM's math intrinsics that become library calls, which NVPTX does not have."""

from __future__ import annotations

from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.facts.uses import matters
from nvvm_lsp.checks.flow import Step, proven, steps_in
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.dialects.limits import NeedsLibrary
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import element_of

_EXAMPLE = "%y = {}\nllvm.store %y, %out : f32, !llvm.ptr"
MATH_INTRINSIC = Rule(
    "ptx/math-intrinsic",
    "On a CPU, intrinsics such as `llvm.intr.log` become calls of the C library. NVPTX has none, so LLVM stops. The "
    "ops of the `math` dialect call libdevice instead. `sin`, `cos` and `tanh` up to f32 compile with the fast-math "
    "flag `afn`, to an approximate instruction.",
    given="%x: f32, %out: !llvm.ptr",
    target="sm_80",
    wrong=_EXAMPLE.format("llvm.intr.log(%x) : (f32) -> f32"),
    right=_EXAMPLE.format("math.log %x : f32"),
)


def check_math_intrinsics(function: Function) -> Found:
    def check(step: Step[NeedsLibrary]) -> Findings:
        op = step.op
        if not _may_fold(op) and any(matters(function, value) for value in op.results()):
            element = element_of(op.statement.operands[0].type)
            message = f"LLVM cannot compile `{op.name}` on {element} for NVPTX; use `{step.effect.replacement}`"
            message += ", or allow an approximation with `afn`" * step.effect.has_approximation
            yield MATH_INTRINSIC.at(op.statement.name_span, message)

    if is_device_code(function):
        yield from proven(steps_in(function, NeedsLibrary), check)


def _may_fold(op: Operation) -> bool:
    """LLVM computes a function of a constant itself, and multiplies out many a constant power."""
    sources = (value.defined_by for value in map(op.value, op.statement.operands) if value)
    return any(source and "constant" in source.statement.traits for source in sources)
