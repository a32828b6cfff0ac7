"""Conversions between integers, indices and floats."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.arith import rounding, small_floats
from nvvm_lsp.dialects.arith.flags import flagged
from nvvm_lsp.dialects.arith.floats import require_native_floats
from nvvm_lsp.dialects.common.elementwise import define_by_lanes, define_by_rows
from nvvm_lsp.dialects.common.widths import check_has_bits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.small_floats import FORMATS, SCALE
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, shape_of
from nvvm_lsp.ir.types import F32, F64, INDEX, MemRefType, TensorType, Type

family = Family(effects=[effects.Computes()])

CAST_TYPES = Rule(
    "mlir/arith-cast-types",
    "The two types do not suit this cast. An `ext` widens and a `trunc` narrows, strictly; a bitcast or a `convertf` "
    "keeps the width; an index cast has `index` on exactly one side. Every cast keeps the shape.",
    given="%x: i64",
    wrong="%y = arith.extsi %x : i64 to i32",
    right="%y = arith.trunci %x : i64 to i32",
)

_INSTRUCTIONS = {
    "arith.extsi": "sext",
    "arith.extui": "zext",
    "arith.trunci": "trunc",
    "arith.sitofp": "sitofp",
    "arith.uitofp": "uitofp",
    "arith.fptosi": "fptosi",
    "arith.fptoui": "fptoui",
}

extend = family.ops(
    {
        "arith.extsi": "Widens an integer, repeating its sign bit. An i1 `true` becomes -1.",
        "arith.extui": "Widens an integer with zeros.",
    }
)
truncate = family.op("arith.trunci", "Keeps an integer's low bits.")
convert = family.ops(
    {
        "arith.sitofp": "The float nearest to a signed integer.",
        "arith.uitofp": "The float nearest to an unsigned integer.",
        "arith.fptosi": "Rounds toward zero to a signed integer. One that does not fit gives poison.",
        "arith.fptoui": "Rounds toward zero to an unsigned integer. One that does not fit gives poison.",
    }
)
extend_float = family.op("arith.extf", "Widens a float, which is exact.")
truncate_float = family.op("arith.truncf", "Narrows a float, rounding to nearest unless a mode is given.")
convert_float = family.op(
    "arith.convertf",
    "Converts between two floats of one width, such as f16 and bf16, rounding to nearest unless a mode is given.",
)
scaled_extend = family.op("arith.scaling_extf", "Widens a float, and multiplies it by the scale as a power of two.")
scaled_truncate = family.op("arith.scaling_truncf", "Divides a float by the scale as a power of two, and narrows it.")
bitcast = family.op("arith.bitcast", "The same bits as another type of the same width.")
index_cast = family.ops(
    {
        "arith.index_cast": "Converts between `index` and an integer, extending with the sign bit.",
        "arith.index_castui": "Converts between `index` and an integer, extending with zeros.",
    }
)

extend["arith.extsi"].effects(effects.Computes("sext"))
(extend["arith.extui"] | index_cast["arith.index_castui"]).effects(effects.Computes("zext"))
(truncate | index_cast["arith.index_cast"]).effects(effects.Computes("sext"))  # a narrower result wraps around
widening, narrowing = extend | extend_float | scaled_extend, truncate | truncate_float | scaled_truncate
(extend | truncate | convert | bitcast | index_cast).rule(check_has_bits)


def _elements(op: Statement) -> tuple[Type, Type]:
    return element_of(op.operands[0].type), element_of(op.result.type)


def _growth(op: Statement) -> int:
    source, target = (bit_width(element) or 0 for element in _elements(op))
    return target - source


def _unsuited(op: Statement, need: str, opposite: str) -> str:
    source, target = _elements(op)
    way_out = f"use {opposite}" if _growth(op) else "drop the cast" if source == target else "go through a wider type"
    return f"`{op.name}` needs a result that is {need} than {source}, and {target} is not; {way_out}"


@(widening | narrowing | convert | convert_float | bitcast | index_cast).rule
def _check_cast_types(op: Statement) -> Findings:
    source, target = op.operands[0].type, op.result.type
    if isinstance(source, MemRefType) != isinstance(target, MemRefType):
        yield CAST_TYPES.at(op.result.span, f"a cast keeps the kind of container, so {source} cannot become {target}")
    ranked = None not in (shape_of(source), shape_of(target))
    if isinstance(source, TensorType) and ranked and shape_of(source) != shape_of(target):
        yield CAST_TYPES.at(op.result.span, f"a cast keeps the shape, so {source} cannot become {target}")


@widening.rule
def _check_widening(op: Statement) -> Findings:
    if _growth(op) <= 0:
        opposite = "`arith.truncf`" if op.name.endswith("f") else "`arith.trunci`"
        yield CAST_TYPES.at(op.result.span, _unsuited(op, "wider", opposite))


@narrowing.rule
def _check_narrowing(op: Statement) -> Findings:
    if _growth(op) >= 0:
        opposite = "`arith.extf`" if op.name.endswith("f") else "`arith.extsi` or `arith.extui`"
        yield CAST_TYPES.at(op.result.span, _unsuited(op, "narrower", opposite))


@convert_float.rule
def _check_convert_float(op: Statement) -> Findings:
    source, target = _elements(op)
    if source == target:
        yield CAST_TYPES.at(op.result.span, f"this converts {source} to itself; drop the cast")
    if growth := _growth(op):
        message = (
            f"`{op.name}` keeps the width; from {source} to {target}, use `arith.{'ext' if growth > 0 else 'trunc'}f`"
        )
        yield CAST_TYPES.at(op.result.span, message)


@bitcast.rule
def _check_bitcast(op: Statement) -> Findings:
    if _growth(op):
        source, target = (f"{element} has {bit_width(element)} bits" for element in _elements(op))
        yield CAST_TYPES.at(op.result.span, f"a bitcast keeps the width, but {source} and {target}")


def check_index_cast(op: Statement) -> Findings:
    source, target = _elements(op)
    if (source == INDEX) == (target == INDEX):
        message = f"`{op.name}` needs `index` on one side and an integer on the other, not {source} and {target}"
        yield CAST_TYPES.at(op.result.span, message)


index_cast.rule(check_index_cast)


@(extend | truncate | convert).lowering
def _lower_conversion(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    define_by_rows(emit, lambda type_, row: emit.cast(flagged(_INSTRUCTIONS[op.name], op), row, type_))


(truncate_float | convert_float).requirement(rounding.requirement)


@(extend_float | truncate_float | convert_float).lowering
def _lower_float_conversion(op: Statement, emit: Emitter) -> None:
    source, target = _elements(op)
    if not rounding.is_to_nearest(op):
        define_by_lanes(emit, lambda _, lane: rounding.narrowed(op, emit, lane))
    elif source in FORMATS or target in FORMATS or not _growth(op):
        define_by_lanes(emit, lambda _, lane: small_floats.convert(emit, lane, source, target))
    else:
        require_native_floats(op)
        opcode = flagged("fpext" if _growth(op) > 0 else "fptrunc", op)
        define_by_rows(emit, lambda type_, row: emit.cast(opcode, row, type_))


@(scaled_extend | scaled_truncate).lowering
def _lower_scaled_extend_or_scaled_truncate(op: Statement, emit: Emitter) -> None:
    (source, target), scale_type = _elements(op), element_of(op.type_of("scale"))
    working = F64 if F64 in (source, target) else F32

    def scaled(_: Type, value: LlvmValue, scale: LlvmValue) -> LlvmValue:
        exponent = small_floats.convert(emit, scale, scale_type, SCALE)
        factor = small_floats.convert(emit, exponent, SCALE, working)
        opcode = flagged("fmul" if _growth(op) > 0 else "fdiv", op)
        exact = emit.binary(opcode, small_floats.convert(emit, value, source, working), factor)
        return small_floats.convert(emit, exact, working, target)

    if not rounding.is_to_nearest(op):
        raise CannotLowerError(f"`{op.name}` can be lowered only where it rounds to nearest")
    if shape_of(op.type_of("scale")) != shape_of(op.result.type):
        raise CannotLowerError("the scale must have the shape of the value; broadcast it first")
    define_by_lanes(emit, scaled)


@(bitcast | index_cast).lowering
def _lower_bitcast_or_index_cast(op: Statement, emit: Emitter) -> None:
    def cast(type_: Type, row: LlvmValue) -> LlvmValue:
        if op.name == "arith.bitcast":
            return emit.cast("bitcast", row, type_)
        have, want = (bit_width(element_of(one)) or 0 for one in (row.type, type_))
        if op.name == "arith.index_castui" and have < want and not row.is_constant:
            return emit.cast(flagged("zext", op), row, type_)
        return emit.resize(row, type_, signed=op.name == "arith.index_cast")

    if not isinstance(op.result.type, MemRefType):
        define_by_rows(emit, cast)
    elif len({bit_width(emit.convert(element)) for element in _elements(op)}) == 1:
        emit.define(emit.operand("in"))
    else:
        raise CannotLowerError("this would change the size of a memref's elements; cast each one as it is loaded")
