"""Narrows and widens floats, and vectors of them, with the hardware's conversions of pairs."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, no_chip
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.common.elementwise import define_by_lanes
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant, zero
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm import conversion_rules as rules
from nvvm_lsp.dialects.nvvm.cvt_instruction import F4, F6, F8, HALVES, NARROW, SCALE, Cvt, emit_cvt, pair_type
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64, I8, I32, ArrayType, FloatType, Type, VectorType

family = Family(isa=f"{isa.MOVEMENT}-cvt")
_NATIVE = ("f64", "f32", *HALVES)
_LARGEST: dict[Type, float] = {F32: (2 - 2.0**-23) * 2.0**127, BF16: (2 - 2.0**-7) * 2.0**127, F16: 65504.0}

family.cases("FPRoundingMode", rules.ROUNDING_MODES)
family.cases("SaturationMode", rules.SATURATION_MODES)

_FORMATS = f"The narrow floats are {', '.join(F8 + F6 + F4)} and {SCALE}."
truncate = family.op(
    "nvgpu.truncf",
    "Rounds a float, or each element of a vector, to a narrower float, two at a time. Unlike `arith.truncf`, it "
    f"saturates unless `sat` is `none`.\n\nThe operand is f64, f32, f16 or bf16. {_FORMATS} `rnd` is `rn`, but "
    f"{SCALE} needs `rz` or `rp`, and f32 to f16 or bf16 also has `rz` and `rs`. `rs` takes an i32 of random bits, "
    "and uses the same ones for every pair. `relu` turns negative results into 0.",
    requires=ANY_CHIP,
)
extend = family.op(
    "nvgpu.extf",
    "Widens a float, or each element of a vector, which is exact. Narrow floats are converted two at a time.\n\n"
    f"The result is f16, bf16, f32 or f64. {_FORMATS} {SCALE} widens only to bf16 or f32. `relu` turns negative "
    "results into 0, and does not go with a result of bf16.",
    requires=ANY_CHIP,
)

(truncate | extend).effects(effects.Computes())


def _elements(op: Statement) -> tuple[Type, Type]:
    return element_of(op.type_of("in")), element_of(op.result.type)


def _check_widths(op: Statement, narrow: Type, wide: Type, wanted: str, opposite: str) -> Findings:
    source, result = _elements(op)
    if (bit_width(narrow) or 0) >= (bit_width(wide) or 0):
        message = f"`{op.name}` needs a result that is {wanted} than {source}, and {result} is not"
        message += f"; use `{opposite}`" * (bit_width(narrow) != bit_width(wide))
        yield rules.CONVERT_FORMAT.at(op.result.span, message)
    if str(wide) not in _NATIVE:
        side, span = ("operand", op.operand("in").type_span) if wide == source else ("result", op.result.span)
        yield rules.CONVERT_FORMAT.at(span, f"the {side} of `{op.name}` must hold f16, bf16, f32 or f64, not {wide}")


@truncate.rule
def _check_truncate(op: Statement) -> Findings:
    source, result = _elements(op)
    yield from rules.check_saturation_mode(op)
    yield from _check_widths(op, result, source, "narrower", "nvgpu.extf")
    to_halves = source == F32 and str(result) in HALVES
    allowed = ("rz", "rp") if str(result) == SCALE else ("rn", "rz", "rs") if to_halves else ("rn",)
    yield from rules.check_rounding(op, f"from {source} to {result}", allowed)
    yield from rules.check_random_bits(op, "a second operand")


@extend.rule
def _check_extend(op: Statement) -> Findings:
    source, result = _elements(op)
    yield from _check_widths(op, source, result, "wider", "nvgpu.truncf")
    if str(source) == SCALE and result not in (BF16, F32):
        yield rules.CONVERT_FORMAT.at(op.result.span, f"{SCALE} widens to bf16 or f32, not {result}")
    yield from rules.check_rounding(op, f"from {source} to {result}", ("rn",))
    if op.flag("relu") and result == BF16:
        yield rules.CONVERT_CLAMPING.at(op.span_of("relu"), "`nvgpu.extf` has no `relu` for a result of bf16")


def _instruction(op: Statement) -> Cvt | None:
    """The conversion of pairs, from or to the nearest type that has one; None where a cast of LLVM does the work."""
    source, result = map(str, _elements(op))
    if source in NARROW:
        half = result if result in HALVES else "bf16" if source == SCALE else "f16"
        return Cvt(source, half, relu=op.flag("relu") and source != SCALE)  # a scale is never negative
    if result not in NARROW and not (source == "f32" and result in HALVES):
        return None
    if source == "f64" or (source, result) == ("f16", SCALE):
        source = "f32"
    saturates = op.case("sat") == "satfinite" or result in F6 + F4  # these have no infinity and no NaN to overflow to
    return Cvt(source, result, op.case("rnd"), op.flag("relu"), saturates)


@(truncate | extend).requirement
def _cast_requirement(op: Statement) -> Requirement:
    for element in map(str, _elements(op)):
        if element not in (*_NATIVE, *NARROW):
            other = "`nvvm.convert.float.to.tf32`" if element == "tf32" else "the arith op of the same name"
            return no_chip(f"it has no conversion for {element}; see {other}")
    cvt = _instruction(op)
    if cvt and cvt.result in F8 and not cvt.saturates:
        return no_chip(f"the conversion to {cvt.result} always saturates; `arith.truncf` does not")
    return cvt.requirement if cvt else ANY_CHIP


def _lanes(emit: Emitter, value: LlvmValue) -> list[LlvmValue]:
    if isinstance(value.type, ArrayType):
        return [lane for row in emit.unpack(value) for lane in _lanes(emit, row)]
    return emit.unpack(value)


def _from_lanes(emit: Emitter, type_: Type, lanes: Iterator[LlvmValue]) -> LlvmValue:
    if isinstance(type_, ArrayType | VectorType):
        return emit.pack(type_, [_from_lanes(emit, type_.element, lanes) for _ in range(type_.count)])
    return next(lanes)


def _paired_up(emit: Emitter, value: LlvmValue) -> LlvmValue:
    """The elements as a 1-D vector of even length."""
    if isinstance(value.type, VectorType) and value.type.count % 2 == 0:
        return value
    lanes = _lanes(emit, value)
    lanes += [zero(lanes[0].type)] * (len(lanes) % 2)
    return emit.pack(VectorType((len(lanes),), lanes[0].type), lanes)


def _rounded_to_odd(emit: Emitter, value: LlvmValue) -> LlvmValue:
    """An f64 as an f32 whose last bit is set if any were lost, so that rounding it again equals rounding once."""
    cut = emit.intrinsic("llvm.nvvm.d2f.rz", [value], F32)
    inexact = emit.compare("fcmp one", emit.cast("fpext", cut, F64), value)
    bits = emit.binary("or", emit.cast("bitcast", cut, I32), emit.cast("zext", inexact, I32))
    return emit.cast("bitcast", bits, F32)


def _sources(emit: Emitter, cvt: Cvt, vector: LlvmValue, count: int) -> list[list[LlvmValue]]:
    """The operands for each pair of the vector's `count` elements."""
    if cvt.source == "f32":
        lanes = [
            _rounded_to_odd(emit, lane) if lane.type == F64 else emit.cast("fpext", lane, F32)
            for lane in emit.unpack(vector)
        ]
        return [[upper, lower] for lower, upper in zip(lanes[::2], lanes[1::2], strict=True)]
    if cvt.source in F6:
        vector = emit.cast("zext", vector, VectorType((count,), I8))
    pairs = emit.cast("bitcast", vector, VectorType((count // 2,), _pair_bits(cvt.source)))
    return [[pair] for pair in emit.unpack(pairs)]


def _pair_bits(format_: str) -> Type:
    return I32 if format_ in HALVES else pair_type(format_)


def _convert_pairs(op: Statement, emit: Emitter, cvt: Cvt) -> LlvmValue:
    vector, bits = _paired_up(emit, emit.operand("in")), _pair_bits(cvt.result)
    assert isinstance(vector.type, VectorType)
    count, random_bits = vector.type.count, emit.operand("random_bits") if op.has("random_bits") else None
    pairs = [emit_cvt(emit, cvt, sources, random_bits) for sources in _sources(emit, cvt, vector, count)]
    vector = emit.pack(VectorType((count // 2,), bits), [emit.cast("bitcast", pair, bits) for pair in pairs])
    element = I8 if cvt.result in F6 else emit.convert(FloatType(cvt.result))
    vector = emit.cast("bitcast", vector, VectorType((count,), element))
    wanted = VectorType((count,), emit.convert(_elements(op)[1]))
    vector = emit.cast("trunc" if cvt.result in F6 else "fpext", vector, wanted)
    return vector if wanted == emit.result_type else _from_lanes(emit, emit.result_type, iter(emit.unpack(vector)))


def _convert_lane(op: Statement, emit: Emitter, result: Type, value: LlvmValue) -> LlvmValue:
    """Between floats that LLVM has. Its casts do not clamp, so that comes first; a NaN fails each comparison."""
    bounds = [("ole", 0.0)] * op.flag("relu")
    if op.case("sat") == "satfinite":
        bounds += [("ogt", _LARGEST[result]), ("olt", -_LARGEST[result])]
    for predicate, number in bounds:
        bound = constant(number, value.type)
        value = emit.select(emit.compare(f"fcmp {predicate}", value, bound), bound, value)
    return emit.cast("fpext" if op.name == "nvgpu.extf" else "fptrunc", value, result)


@(truncate | extend).lowering
def _lower_cast(op: Statement, emit: Emitter) -> None:
    if any(isinstance(type_, VectorType) and type_.scalable for type_ in (op.type_of("in"), op.result.type)):
        raise CannotLowerError("NVPTX has no scalable vectors")
    if cvt := _instruction(op):
        emit.define(_convert_pairs(op, emit, cvt))
    else:
        define_by_lanes(emit, lambda result, value: _convert_lane(op, emit, result, value))
