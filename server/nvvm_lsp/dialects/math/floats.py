"""Functions of floats.

As upstream does, code in a `gpu.module` or `gpu.launch` calls libdevice for nearly all of them. Elsewhere those
that NVPTX has an instruction for become LLVM intrinsics, which need no library.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.arith import rounding
from nvvm_lsp.dialects.arith.floats import float_intrinsic, require_native_floats
from nvvm_lsp.dialects.common import libdevice
from nvvm_lsp.dialects.common.elementwise import by_lanes, define_by_lanes, define_by_rows
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import F64, I32, Type

family = Family(effects=[effects.Computes()])


class _Function(NamedTuple):
    doc: str
    stem: str  # of its name in libdevice
    intrinsic: str = ""  # where NVPTX compiles one
    has_approximation: bool = False


_FUNCTIONS = {
    "math.absf": _Function("The value with its sign bit cleared.", "fabs", "llvm.fabs"),
    "math.acos": _Function("The arc cosine, in radians.", "acos"),
    "math.acosh": _Function("The inverse hyperbolic cosine.", "acosh"),
    "math.asin": _Function("The arc sine, in radians.", "asin"),
    "math.asinh": _Function("The inverse hyperbolic sine.", "asinh"),
    "math.atan": _Function("The arc tangent, in radians.", "atan"),
    "math.atan2": _Function("The angle of the point with y = `lhs` and x = `rhs`, from -π to π.", "atan2"),
    "math.atanh": _Function("The inverse hyperbolic tangent.", "atanh"),
    "math.cbrt": _Function("The cube root.", "cbrt"),
    "math.ceil": _Function("Rounds up to a whole number.", "ceil", "llvm.ceil"),
    "math.copysign": _Function("The magnitude of `lhs` with the sign of `rhs`.", "copysign", "llvm.copysign"),
    "math.cos": _Function("The cosine of an angle in radians.", "cos", has_approximation=True),
    "math.cosh": _Function("The hyperbolic cosine.", "cosh"),
    "math.erf": _Function("The error function.", "erf"),
    "math.erfc": _Function("`1 - erf(x)`, which stays accurate for large `x`.", "erfc"),
    "math.exp": _Function("e to the power of the operand.", "exp", has_approximation=True),
    "math.exp2": _Function("2 to the power of the operand.", "exp2"),
    "math.expm1": _Function("`exp(x) - 1`, which stays accurate for small `x`.", "expm1"),
    "math.floor": _Function("Rounds down to a whole number.", "floor", "llvm.floor"),
    "math.fma": _Function("`a * b + c`, rounded once." + rounding.NOTE, "fma", "llvm.fma"),
    "math.log": _Function("The natural logarithm.", "log", has_approximation=True),
    "math.log10": _Function("The logarithm to base 10.", "log10", has_approximation=True),
    "math.log1p": _Function("`log(1 + x)`, which stays accurate for small `x`.", "log1p"),
    "math.log2": _Function("The logarithm to base 2.", "log2", has_approximation=True),
    "math.powf": _Function("`lhs` to the power of `rhs`.", "pow", has_approximation=True),
    "math.round": _Function("Rounds to the nearest whole number, and a half away from zero.", "round", "llvm.round"),
    "math.roundeven": _Function("Rounds to the nearest whole number, and a half to even.", "rint", "llvm.roundeven"),
    "math.rsqrt": _Function("`1 / sqrt(x)`.", "rsqrt"),
    "math.sin": _Function("The sine of an angle in radians.", "sin", has_approximation=True),
    "math.sinh": _Function("The hyperbolic sine.", "sinh"),
    "math.sqrt": _Function("The square root.", "sqrt", "llvm.sqrt", has_approximation=True),
    "math.tan": _Function("The tangent of an angle in radians.", "tan", has_approximation=True),
    "math.tanh": _Function("The hyperbolic tangent.", "tanh"),
    "math.trunc": _Function("Rounds toward zero to a whole number.", "", "llvm.trunc"),
}
_APPROXIMATION_NOTE = " With `fastmath<afn>`, types other than f64 use the hardware's approximation."

function = family.ops({name: f.doc + _APPROXIMATION_NOTE * f.has_approximation for name, f in _FUNCTIONS.items()})
sine_and_cosine = family.op("math.sincos", "The sine and the cosine of one angle in radians." + _APPROXIMATION_NOTE)
integer_power = family.op("math.fpowi", "A float to the power of a signed integer.")
clamp = family.op("math.clampf", "The value, held between `min` and `max`. A NaN stays one.")

function["math.fma"].requirement(rounding.requirement)


def _may_approximate(op: Statement) -> bool:
    return not {"afn", "fast"}.isdisjoint(op.cases("fastmath"))


@function.lowering
def _lower_function(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    _, stem, intrinsic, has_approximation = _FUNCTIONS[op.name]
    approximate = has_approximation and _may_approximate(op)
    if not rounding.is_to_nearest(op):
        define_by_lanes(emit, lambda _, *lanes: rounding.computed(op, emit, stem, *lanes))
    elif intrinsic and (approximate or not (stem and libdevice.is_preferred(emit))):
        define_by_rows(emit, lambda type_, *rows: float_intrinsic(op, emit, intrinsic, type_, *rows))
    else:
        define_by_lanes(emit, lambda _, *lanes: libdevice.call(emit, stem, lanes, approximate=approximate))


@sine_and_cosine.lowering
def _lower_sine_and_cosine(op: Statement, emit: Emitter) -> None:
    def both(lanes: Sequence[LlvmValue], types: Sequence[Type]) -> list[LlvmValue]:
        angle = libdevice.widened(emit, lanes[0])
        slots = [emit.stack_slot(angle.type) for _ in types]
        emit.call_external(libdevice.function_name("sincos", angle, approximate=_may_approximate(op)), [angle, *slots])
        return [emit.cast("fptrunc", emit.load(angle.type, slot), types[0]) for slot in slots]

    require_native_floats(op)
    emit.define(*by_lanes(emit, emit.operands(), [emit.result_type] * 2, both))


@integer_power.lowering
def _lower_integer_power(op: Statement, emit: Emitter) -> None:
    def power(type_: Type, base: LlvmValue, exponent: LlvmValue) -> LlvmValue:
        if (bit_width(exponent.type) or 0) > I32.width:
            raise CannotLowerError(f"libdevice takes an exponent of 32 bits; truncate this {exponent.type} to i32")
        return libdevice.call(emit, "powi", [base, emit.resize(exponent, I32, signed=True)])

    require_native_floats(op)
    define_by_lanes(emit, power)


@clamp.lowering
def _lower_clamp(op: Statement, emit: Emitter) -> None:
    def held(type_: Type, value: LlvmValue, low: LlvmValue, high: LlvmValue) -> LlvmValue:
        capped = float_intrinsic(op, emit, "llvm.minimum", type_, value, high)
        return float_intrinsic(op, emit, "llvm.maximum", type_, capped, low)

    require_native_floats(op)
    define_by_rows(emit, held)


class _Class(NamedTuple):
    doc: str
    mask: int  # for `llvm.is.fpclass`
    functions: tuple[str, ...] = ()  # in libdevice, for f32 and f64


_CLASSES = {
    "math.isnan": _Class("Whether it is a NaN.", 0b0000000011, ("__nv_isnanf", "__nv_isnand")),
    "math.isinf": _Class("Whether it is infinite, of either sign.", 0b1000000100, ("__nv_isinff", "__nv_isinfd")),
    "math.isfinite": _Class(
        "Whether it is neither infinite nor NaN.", 0b0111111000, ("__nv_finitef", "__nv_isfinited")
    ),
    "math.isnormal": _Class("Whether it is finite, and neither zero nor subnormal.", 0b0100001000),
}


@family.ops({name: entry.doc for name, entry in _CLASSES.items()}).lowering
def _lower_classification(op: Statement, emit: Emitter) -> None:
    _, mask, functions = _CLASSES[op.name]

    def test(type_: Type, value: LlvmValue) -> LlvmValue:
        if not functions or not libdevice.is_preferred(emit):
            return emit.intrinsic("llvm.is.fpclass", [value, constant(mask)], type_)
        answer = emit.call_external(functions[value.type == F64], [libdevice.widened(emit, value)], I32)
        return emit.compare("icmp ne", answer, 0)

    require_native_floats(op)
    define_by_lanes(emit, test)
