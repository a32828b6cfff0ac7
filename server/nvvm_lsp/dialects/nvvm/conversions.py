"""Conversions to and from tf32, the packed floats of 16, 8, 6 and 4 bits, and the fixed-point format s2f6."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, no_chip, since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.common.intrinsic_arguments import require_flat_vectors
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family, Ops
from nvvm_lsp.dialects.nvvm import conversion_rules as rules
from nvvm_lsp.dialects.nvvm import cvt_instruction as cvt
from nvvm_lsp.dialects.nvvm.cvt_instruction import F4, F6, F8, FIXED_POINT, NARROW, SCALE, Cvt, emit_cvt
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import UNKNOWN
from nvvm_lsp.ir.wording import nearest, one_of

family = Family(isa=f"{isa.MOVEMENT}-cvt")
_PREFIX = "nvvm.convert."
_FORMATS_BY_WIDTH = {"f8": F8, "f6": F6, "f4": F4}
# The ops that take f8E8M0FNU, each with the first release in which it also takes the signed 8-bit floats.
_OPS_WITH_SCALES = {"f32x2.to.f8x2": 0, "bf16x2.to.f8x2": 23, "f8x2.to.bf16x2": 24}
_NO_UNIT_RANGE = no_chip("no such conversion clamps to the range from 0 to 1, as the mode `sat` asks")

family.cases("FPRoundingMode", rules.ROUNDING_MODES)
family.cases("SaturationMode", rules.SATURATION_MODES)


def _sides(name: str) -> list[str]:
    """The source and the result, as an op's name spells them but without their counts, such as "f32" and "f8"."""
    return [side.partition("x")[0] for side in name.removeprefix(_PREFIX).split(".to.")]


def _formats(name: str) -> tuple[str, ...]:
    """Those that the op can name in parentheses, in its latest release."""
    signed = (format_ for side in _sides(name) for format_ in _FORMATS_BY_WIDTH.get(side, ()))
    return (*signed, *[SCALE] * (name.removeprefix(_PREFIX) in _OPS_WITH_SCALES))


def _ops(docs: dict[str, str], shared: str, requires: Requirement) -> Ops:
    """Ends each op's text with what its group has in common, and with its formats."""
    texts = {}
    for suffix, doc in docs.items():
        formats = f" The type in parentheses is {one_of(_formats(suffix))}." if _formats(suffix) else ""
        if first := _OPS_WITH_SCALES.get(suffix):
            formats += f" Before MLIR {first} it can only be {SCALE}."
        texts[_PREFIX + suffix] = f"{doc}\n\n{shared}{formats}"
    return family.ops(texts, requires=requires)


_RELU = "`relu` turns negative results into 0."
_PZO = "`pzo`, which turns a result of -0 into +0"
_LATER_MODES = f"MLIR 24 adds the `rnd` `rz`, and {_PZO}."
_SIX_BITS = "Each takes a byte, whose top two bits are zero."
_IN_ORDER = "The elements keep their order: element 0 goes to the lower bits."
_S2F6 = "An s2f6 is a signed byte that counts in steps of 1/64."
_SCALES = f"The optional i16 holds two {SCALE} scales, with that of element 0 in the lower byte."
_MULTIPLIES = f"{_SCALES} Each result is multiplied by its scale, and `satfinite` keeps it finite. {_RELU}"

to_tf32 = family.op(
    "nvvm.convert.float.to.tf32",
    "Rounds an f32 to tf32, which has the same exponent and a 10-bit mantissa, and returns the bits as an i32 for "
    f"an mma.\n\n`rnd` must be `rn`, `rz` or `rna`. {_RELU} It does not go with `rna`.",
    requires=since(80, ptx=70),
)
to_halves = _ops(
    {f"f32x2.to.{half}x2": f"Rounds two f32 values to a vector of two {half}." for half in cvt.HALVES},
    "The first operand becomes element 1, the upper half, and the second becomes element 0. `rnd` must be `rn`, `rz` "
    f"or `rs`; `rs` takes the random bits for both halves as a third operand. {_RELU} MLIR 24 adds {_PZO}; it does not "
    "go with `rs`.",
    since(80, ptx=70),
)
narrowing = _ops(
    {
        "f32x2.to.f8x2": "Rounds two f32 values to 8-bit floats. `a` goes to the upper byte, element 1, and `b` to the "
        "lower.",
        "bf16x2.to.f8x2": f"Rounds two bf16 values to 8-bit floats. {_IN_ORDER}",
    },
    f"f8E4M3FN and f8E5M2 need the `rnd` `rn` and the `sat` `satfinite`. {_RELU} {_LATER_MODES} {SCALE}, the power of "
    "two that scales a block, needs `rz` or `rp`, and has no `relu` and no `pzo`.",
    cvt.FP8,
)
narrowing |= _ops(
    {
        "f32x2.to.f6x2": f"Rounds two f32 values to 6-bit floats. {_SIX_BITS}",
        "f32x2.to.f4x2": "Rounds two f32 values to 4-bit floats, which share one byte.",
    },
    "`a` goes to the upper half and `b` to the lower. It rounds to the nearest value, and saturates. "
    f"{_RELU} {_LATER_MODES}",
    cvt.MICROSCALING,
)
_FROM_HALVES = f"{_IN_ORDER} It rounds to the nearest value, and saturates. {_RELU} {_LATER_MODES}"
narrowing |= _ops({"f16x2.to.f8x2": "Rounds two f16 values to 8-bit floats."}, _FROM_HALVES, cvt.FP8)
narrowing |= _ops(
    {
        f"{half}x2.to.f{bits}x2": f"Rounds two {half} values to {bits}-bit floats. {packing}"
        for half in cvt.HALVES
        for bits, packing in ((6, _SIX_BITS), (4, "They share one byte."))
    },
    _FROM_HALVES,
    cvt.FROM_HALVES,
)
fixed_point = _ops(
    {
        "f32x2.to.s2f6x2": "Rounds two f32 values to s2f6. `a` becomes element 1, the upper byte, and `b` element 0.",
        "bf16x2.to.s2f6x2": f"Rounds two bf16 values to s2f6. {_IN_ORDER}",
    },
    f"{_S2F6} {_SCALES} Each value is divided by its scale, rounded to the nearest step, and saturated. {_RELU}",
    cvt.WITH_FIXED_POINT,
)
fixed_point |= _ops(
    {"s2f6x2.to.bf16x2": f"Widens two s2f6 values to bf16. {_IN_ORDER}"}, f"{_S2F6} {_MULTIPLIES}", cvt.WITH_FIXED_POINT
)
stochastic = _ops(
    {
        "f32x4.to.f8x4": "Rounds four f32 values to 8-bit floats.",
        "f32x4.to.f6x4": f"Rounds four f32 values to 6-bit floats. {_SIX_BITS}",
        "f32x4.to.f4x4": "Rounds four f32 values to 4-bit floats, which share one i16.",
    },
    "The rounding is stochastic, by the random bits in `rbits`, and it saturates. The first element of `src` goes to "
    f"the highest bits of the result. {_RELU}",
    cvt.STOCHASTIC,
)
_LOWER_FIRST = "The lower half of the source becomes element 0."
widening = _ops(
    {
        "f8x2.to.f16x2": "Widens two 8-bit floats to f16.",
        "f6x2.to.f16x2": f"Widens two 6-bit floats to f16. {_SIX_BITS}",
        "f4x2.to.f16x2": "Widens the two 4-bit floats in a byte to f16.",
    },
    f"No value is rounded. {_LOWER_FIRST} {_RELU}",
    cvt.FP8,
)
widening |= _ops(
    {"f8x2.to.bf16x2": f"Widens two 8-bit floats to bf16. {_LOWER_FIRST}"},
    f"{SCALE}, the power of two that scales a block, takes none of the options that follow. {_MULTIPLIES}",
    cvt.MICROSCALING,
)
widening |= _ops(
    {
        "f6x2.to.bf16x2": f"Widens two 6-bit floats to bf16. {_SIX_BITS}",
        "f4x2.to.bf16x2": "Widens the two 4-bit floats in a byte to bf16.",
    },
    f"{_LOWER_FIRST} {_MULTIPLIES}",
    cvt.TO_BF16,
)
of_pairs = to_halves | narrowing | fixed_point | widening
(to_tf32 | stochastic | of_pairs).effects(effects.Computes())


def _format_attribute(op: Statement) -> str:
    return "srcType" if _sides(op.name)[0] in _FORMATS_BY_WIDTH else "dstTy"


def _named_format(op: Statement) -> str:
    return str(op.type_attribute(_format_attribute(op)))


def _instruction(op: Statement) -> Cvt:
    source, result = (_named_format(op) if side in _FORMATS_BY_WIDTH else side for side in _sides(op.name))
    saturates = op.case("sat") == "satfinite" or result in (*F8, *F6, *F4, FIXED_POINT)
    return Cvt(source, result, op.case("rnd") or "rn", op.flag("relu"), saturates, op.flag("pzo"))


@(narrowing | stochastic | widening).rule
def _check_convert_format(op: Statement) -> Findings:
    found, attribute = _named_format(op), _format_attribute(op)
    signed_since = _OPS_WITH_SCALES.get(op.name.removeprefix(_PREFIX), 0)
    allowed = _formats(op.name) if op.release >= signed_since else (SCALE,)
    if found not in allowed and op.type_attribute(attribute) != UNKNOWN:
        meant = allowed[0] if len(allowed) == 1 else nearest(found, allowed).fix
        message = f"this op converts {'from' if attribute == 'srcType' else 'to'} {one_of(allowed)}, not {found}"
        message += f"; that needs MLIR {signed_since}" * (found in _formats(op.name))
        yield rules.CONVERT_FORMAT.at(
            op.span_of(attribute), message, fix=None if found in NARROW else meant, safe=False
        )


@to_tf32.rule
def _check_to_tf32(op: Statement) -> Findings:
    yield from rules.check_rounding(op, "to tf32", ("rn", "rz", "rna"))
    if op.flag("relu") and op.case("rnd") == "rna":
        yield rules.CONVERT_CLAMPING.at(op.span_of("relu"), "`relu` needs the rounding mode `rn` or `rz`, not `rna`")


@to_halves.rule
def _check_to_halves(op: Statement) -> Findings:
    yield from rules.check_rounding(op, f"to {_sides(op.name)[1]}x2", ("rn", "rz", "rs"))
    yield from rules.check_random_bits(op, "`random_bits = %bits`" if op.release >= 24 else "a third operand")
    if op.flag("pzo") and op.case("rnd") == "rs":
        yield rules.CONVERT_CLAMPING.at(op.span_of("pzo"), "`pzo` needs the rounding mode `rn` or `rz`, not `rs`")


@narrowing.rule
def _check_narrowing(op: Statement) -> Findings:
    result = _named_format(op)
    if result in NARROW and op.has("rnd"):
        allowed = ("rz", "rp") if result == SCALE else ("rn", "rz") if op.release >= 24 else ("rn",)
        yield from rules.check_rounding(op, f"to {result}", allowed)
    yield from rules.check_narrowing_clamps(op, result)


@widening.rule
def _check_widening(op: Statement) -> Findings:
    yield from rules.check_saturation_mode(op)
    if _named_format(op) == SCALE:
        yield from rules.check_widening_of_scales(op)


@to_tf32.requirement
def _to_tf32_requirement(op: Statement) -> Requirement:
    if op.case("sat") == "sat":
        return _NO_UNIT_RANGE
    saturates = op.case("sat") == "satfinite"
    if op.case("rnd") == "rna":
        return since(80, ptx=81 if saturates else 70)
    return since(100, ptx=86) if saturates else since(90, ptx=78)


@of_pairs.requirement
def _pair_requirement(op: Statement) -> Requirement:
    if _formats(op.name) and _named_format(op) not in NARROW:  # an attribute may be of an unknown dialect
        return ANY_CHIP
    return _NO_UNIT_RANGE if op.case("sat") == "sat" else _instruction(op).requirement


@to_tf32.lowering
def _lower_to_tf32(op: Statement, emit: Emitter) -> None:
    modifiers = f"{op.case('rnd')}{'.relu' * op.flag('relu')}{'.satfinite' * (op.case('sat') == 'satfinite')}"
    emit.define(emit.intrinsic(f"llvm.nvvm.f2tf32.{modifiers}", emit.operands(), emit.result_type))


@of_pairs.lowering
def _lower_pair(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    instruction, operands = _instruction(op), emit.operands()
    count = 2 if instruction.source == "f32" else 1
    pair = emit_cvt(emit, instruction, operands[:count], *operands[count:])
    emit.define(emit.cast("bitcast", pair, emit.result_type))


@stochastic.lowering
def _lower_stochastic(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    name = f"llvm.nvvm.f32x4.to.{NARROW[_named_format(op)]}x4.rs{'.relu' * op.flag('relu')}.satfinite"
    emit.define(emit.intrinsic(name, emit.operands(), emit.result_type))
