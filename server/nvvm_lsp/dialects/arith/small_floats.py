"""Converts to and from the floats of 8 bits and fewer, which travel as integers, with ordinary instructions.

The hardware's conversions saturate where `arith.truncf` must overflow, and only recent chips have them.
"""

from __future__ import annotations

import math

from nvvm_lsp.dialects.arith.floats import NATIVE_FLOATS
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.small_floats import FORMATS, SCALE, Format
from nvvm_lsp.ir.types import F32, F64, I8, I32, I64, IntegerType, Type

# The bits as an integer, the mantissa's width and the exponent's bias.
_LAYOUTS: dict[Type, tuple[IntegerType, int, int]] = {F32: (I32, 23, 127), F64: (I64, 52, 1023)}


def convert(emit: Emitter, value: LlvmValue, source: Type, target: Type) -> LlvmValue:
    """One scalar from any float type to any other, rounded once, to nearest."""
    for type_ in (source, target):
        if type_ not in FORMATS and type_ not in NATIVE_FLOATS:
            raise CannotLowerError(f"NVPTX cannot convert to or from {type_}")
    if source == target:
        return value
    if source in FORMATS:
        value = _decoded_scale(emit, value) if source == SCALE else _decoded(emit, value, FORMATS[source])
    elif source != F64:
        value = emit.cast("fpext", value, F32)
    if target in FORMATS:
        return _encoded_scale(emit, value) if target == SCALE else _encoded(emit, value, FORMATS[target])
    return emit.cast("fpext" if target == F64 else "fptrunc", value, target)


def _decoded(emit: Emitter, code: LlvmValue, format_: Format) -> LlvmValue:
    _, mantissa, bias = _LAYOUTS[F32]
    code = emit.cast("zext", code, I32)
    magnitude = emit.binary("and", code, format_.sign - 1)
    # With the fields in an f32's places only the bias is off, for subnormal numbers too.
    aligned = emit.cast("bitcast", emit.binary("shl", magnitude, mantissa - format_.mantissa), F32)
    value = emit.binary("fmul", aligned, constant(2.0 ** (bias - format_.bias), F32))
    if format_.nan == format_.sign:
        value = emit.select(emit.compare("icmp eq", code, format_.nan), constant(math.nan, F32), value)
    elif format_.nan:
        value = emit.select(emit.compare("icmp ugt", magnitude, format_.largest), constant(math.nan, F32), value)
    if format_.has_infinity:
        value = emit.select(emit.compare("icmp eq", magnitude, format_.overflow), constant(math.inf, F32), value)
    return emit.select(emit.compare("icmp uge", code, format_.sign), emit.instruction(F32, f"fneg {value}"), value)


def _encoded(emit: Emitter, value: LlvmValue, format_: Format) -> LlvmValue:
    integer, mantissa, bias = _LAYOUTS[value.type]
    dropped = mantissa - format_.mantissa
    magnitude = emit.intrinsic("llvm.fabs", [value], value.type)
    bits = emit.cast("bitcast", magnitude, integer)

    # Just under a half, plus the last bit that is kept, rounds a tie to even. A carry goes into the exponent.
    last_kept = emit.binary("and", emit.binary("lshr", bits, dropped), 1)
    rounded = emit.binary("add", emit.binary("add", bits, (1 << dropped - 1) - 1), last_kept)
    normal = emit.binary("sub", emit.binary("lshr", rounded, dropped), (bias - format_.bias) << format_.mantissa)

    # Adding a number whose last bit is worth the smallest subnormal makes the adder do the rounding.
    anchor = constant(2.0 ** (1 - format_.bias + dropped), value.type)
    anchored = emit.cast("bitcast", emit.binary("fadd", magnitude, anchor), integer)
    subnormal = emit.binary("sub", anchored, emit.cast("bitcast", anchor, integer))

    is_subnormal = emit.compare("fcmp olt", magnitude, constant(2.0 ** (1 - format_.bias), value.type))
    code = emit.select(is_subnormal, subnormal, normal)
    code = emit.select(emit.compare("icmp ugt", code, format_.largest), constant(format_.overflow, integer), code)
    if format_.nan:
        code = emit.select(emit.compare("fcmp uno", value, value), constant(format_.nan, integer), code)
    is_negative = emit.compare("icmp slt", emit.cast("bitcast", value, integer), 0)
    if format_.nan == format_.sign:
        is_negative = emit.binary("and", is_negative, emit.compare("icmp ne", code, 0))
    code = emit.select(is_negative, emit.binary("or", code, format_.sign), code)
    return emit.cast("trunc", code, IntegerType(format_.width))


def _decoded_scale(emit: Emitter, code: LlvmValue) -> LlvmValue:
    _, mantissa, bias = _LAYOUTS[F32]
    code = emit.cast("zext", code, I32)
    value = emit.cast("bitcast", emit.binary("shl", code, mantissa), F32)
    value = emit.select(emit.compare("icmp eq", code, 0), constant(2.0**-bias, F32), value)
    return emit.select(emit.compare("icmp eq", code, 0xFF), constant(math.nan, F32), value)


def _encoded_scale(emit: Emitter, value: LlvmValue) -> LlvmValue:
    """The exponent alone, as upstream's expansion keeps it: this conversion rounds toward zero."""
    _, mantissa, _ = _LAYOUTS[F32]
    bits = emit.cast("bitcast", emit.cast("fptrunc", value, F32), I32)
    return emit.cast("trunc", emit.binary("lshr", bits, mantissa), I8)
