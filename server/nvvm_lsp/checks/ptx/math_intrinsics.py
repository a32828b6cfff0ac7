"""LLVM's math intrinsics that become library calls, which NVPTX does not have."""

from __future__ import annotations

from nvvm_lsp.checks.facts.execution import has_effect, is_device_code, may_be_dead
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64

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
_PREFIX = "llvm.intr."
_APPROXIMATE = ("sin", "cos", "sincos", "tanh")
_SAME_NAME = (
    *_APPROXIMATE,
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "exp",
    "exp2",
    "log",
    "log2",
    "log10",
)
# Each intrinsic that may need a library, with the op to use in its place.
REPLACEMENTS = {
    **{name: f"math.{name}" for name in _SAME_NAME},
    **{"pow": "math.powf", "powi": "math.fpowi", "exp10": "math.powf"},
    **{"lround": "math.round", "llround": "math.round", "lrint": "math.roundeven", "llrint": "math.roundeven"},
}
_NAMES = frozenset(_PREFIX + name for name in REPLACEMENTS)


def analyse(function: Function) -> Steps:
    ops = [op for name in sorted(_NAMES & function.ops.keys()) for op in function.ops[name] if op.statement.is_valid]
    for op in ops if ops and is_device_code(function) else ():
        yield None
        name, element = op.name.removeprefix(_PREFIX), element_of(op.statement.operands[0].type)
        if element not in (F16, BF16, F32, F64) or (element != F64 and _has_instruction(op, name)) or _may_fold(op):
            continue
        if any(has_effect(function, value) for value in op.results()) and not may_be_dead(function, op):
            message = f"LLVM cannot compile `{op.name}` on {element} for NVPTX; use `{REPLACEMENTS[name]}`"
            message += ", or allow an approximation with `afn`" * (name in _APPROXIMATE and element != F64)
            yield op, MATH_INTRINSIC.at(op.statement.name_span, message)


def _has_instruction(op: Operation, name: str) -> bool:
    return name == "exp2" or (
        name in _APPROXIMATE and not {"afn", "fast"}.isdisjoint(op.statement.cases("fastmathFlags"))
    )


def _may_fold(op: Operation) -> bool:
    """LLVM computes a function of a constant itself, and multiplies out many a constant power."""
    sources = (value.defined_by for value in map(op.value, op.statement.operands) if value)
    return any(source and source.statement.traits & {"constant"} for source in sources)
