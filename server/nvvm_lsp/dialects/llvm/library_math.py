"""The math intrinsics for which PTX has no instruction, so that LLVM would need a library."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects import limits
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64

_APPROXIMATE = ("sin", "cos", "sincos", "tanh")
_AS_IN_MATH = (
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
    **{name: f"math.{name}" for name in _AS_IN_MATH},
    **{"pow": "math.powf", "powi": "math.fpowi", "exp10": "math.powf"},
    **{"lround": "math.round", "llround": "math.round", "lrint": "math.roundeven", "llrint": "math.roundeven"},
}


def library_limits(op: Statement, name: str) -> Iterator[limits.Limit]:
    element = element_of(op.operands[0].type)
    approximate = name in _APPROXIMATE and element != F64
    has_instruction = name == "exp2" or (approximate and not {"afn", "fast"}.isdisjoint(op.cases("fastmathFlags")))
    if element == F64 or (element in (F16, BF16, F32) and not has_instruction):
        yield limits.NeedsLibrary(REPLACEMENTS[name], approximate)
