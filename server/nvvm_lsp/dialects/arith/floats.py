"""Floating-point arithmetic."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.arith import rounding
from nvvm_lsp.dialects.arith.flags import flagged
from nvvm_lsp.dialects.common import libdevice
from nvvm_lsp.dialects.common.elementwise import define_by_lanes, define_by_rows
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import boolean_like, element_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64, FloatType, Type

family = Family(effects=[effects.Computes()])

NATIVE_FLOATS = (F16, BF16, F32, F64)
_INSTRUCTIONS = {
    "arith.addf": ("fadd", "`lhs + rhs`, rounded to nearest."),
    "arith.subf": ("fsub", "`lhs - rhs`, rounded to nearest."),
    "arith.mulf": ("fmul", "`lhs * rhs`, rounded to nearest."),
    "arith.divf": ("fdiv", "`lhs / rhs`, rounded to nearest."),
}
_EXTREMES = {
    "arith.maximumf": ("llvm.maximum", "The larger operand, or NaN if either is one. -0.0 is below +0.0."),
    "arith.minimumf": ("llvm.minimum", "The smaller operand, or NaN if either is one. -0.0 is below +0.0."),
    "arith.maxnumf": ("llvm.maxnum", "The larger operand. If one is a NaN, the other."),
    "arith.minnumf": ("llvm.minnum", "The smaller operand. If one is a NaN, the other."),
    "arith.maximumnumf": ("llvm.maximumnum", "The larger operand. If one is a NaN, the other. -0.0 is below +0.0."),
    "arith.minimumnumf": ("llvm.minimumnum", "The smaller operand. If one is a NaN, the other. -0.0 is below +0.0."),
}
_IN_LIBDEVICE = {"arith.maxnumf": "fmax", "arith.minnumf": "fmin"}
_SUBNORMAL = 0b0010010000  # of either sign, for `llvm.is.fpclass`


def require_native_floats(op: Statement) -> None:
    for element in map(element_of, op.operand_types + op.result_types):
        if isinstance(element, FloatType) and element not in NATIVE_FLOATS:
            raise CannotLowerError(f"NVPTX has no `{op.name}` for {element}; compute in f16, bf16, f32 or f64")


def float_intrinsic(op: Statement, emit: Emitter, name: str, result: Type, *arguments: LlvmValue) -> LlvmValue:
    """A call that carries the op's fast-math flags."""
    listed = ", ".join(map(str, arguments))
    return emit.instruction(result, f"{flagged('call', op)} {type_text(result)} @{name}({listed})")


arithmetic = family.ops({name: doc + rounding.NOTE for name, (_, doc) in _INSTRUCTIONS.items()})
arithmetic.requirement(rounding.requirement)


@arithmetic.lowering
def _lower_arithmetic(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    opcode = _INSTRUCTIONS[op.name][0]
    if rounding.is_to_nearest(op):
        define_by_rows(emit, lambda _, left, right: emit.binary(flagged(opcode, op), left, right))
    else:
        define_by_lanes(emit, lambda _, *lanes: rounding.computed(op, emit, opcode.removeprefix("f"), *lanes))


@family.ops({name: doc for name, (_, doc) in _EXTREMES.items()}).lowering
def _lower_extreme(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    if op.name in _IN_LIBDEVICE and libdevice.is_preferred(emit):
        define_by_lanes(emit, lambda _, *lanes: libdevice.call(emit, _IN_LIBDEVICE[op.name], lanes))
    else:
        define_by_rows(emit, lambda type_, *rows: float_intrinsic(op, emit, _EXTREMES[op.name][0], type_, *rows))


@family.op("arith.remf", "The remainder of a division that rounds toward zero, with the sign of `lhs`.").lowering
def _lower_remf(op: Statement, emit: Emitter) -> None:
    # NVPTX has no instruction for it, and LLVM's expansion of `frem` is wrong where the quotient is large.
    require_native_floats(op)
    define_by_lanes(emit, lambda _, *lanes: libdevice.call(emit, "fmod", lanes))


@family.op(
    "arith.flush_denormals", "Turns a subnormal number into the zero of its sign, and keeps all others."
).lowering
def _lower_flush_denormals(op: Statement, emit: Emitter) -> None:
    def flushed(type_: Type, row: LlvmValue) -> LlvmValue:
        is_subnormal = emit.intrinsic("llvm.is.fpclass", [row, constant(_SUBNORMAL)], boolean_like(type_))
        return emit.select(is_subnormal, emit.intrinsic("llvm.copysign", [constant(0, type_), row], type_), row)

    require_native_floats(op)
    define_by_rows(emit, flushed)


@family.op("arith.negf", "Flips the sign bit, even of a zero or a NaN.").lowering
def _lower_negf(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    define_by_rows(emit, lambda type_, row: emit.instruction(type_, f"{flagged('fneg', op)} {row}"))
