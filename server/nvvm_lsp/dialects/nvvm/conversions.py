"""Conversions to and from tf32 and the packed floats of 16, 8, 6 and 4 bits."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, only, since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.common.intrinsic_arguments import require_flat_vectors
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I8, I16, UNKNOWN
from nvvm_lsp.ir.wording import code_list, nearest, one_of

family = Family(isa=f"{isa.MOVEMENT}-cvt")
_FP8 = since(90, ptx=78) | since(89, ptx=81)
_MICROSCALING = families(100, 110, 120, ptx=86)
_STOCHASTIC = only("sm_100a", "sm_103a", ptx=87)


class Format(Record):
    ptx: str
    requires: Requirement


FORMATS = {
    "f8E4M3FN": Format("e4m3", _FP8),
    "f8E5M2": Format("e5m2", _FP8),
    "f8E8M0FNU": Format("ue8m0", _MICROSCALING),
    "f6E2M3FN": Format("e2m3", _MICROSCALING),
    "f6E3M2FN": Format("e3m2", _MICROSCALING),
    "f4E2M1FN": Format("e2m1", _MICROSCALING),
}
_EXPONENT = "f8E8M0FNU"  # a power of two with no sign, which is the scale of a block of narrower floats
_F8, _F6, _F4 = ("f8E4M3FN", "f8E5M2"), ("f6E2M3FN", "f6E3M2FN"), ("f4E2M1FN",)
# The formats that each op can name in parentheses.
OP_FORMATS = {
    "nvvm.convert.f32x2.to.f8x2": (*_F8, _EXPONENT),
    "nvvm.convert.f32x2.to.f6x2": _F6,
    "nvvm.convert.f32x2.to.f4x2": _F4,
    "nvvm.convert.f16x2.to.f8x2": _F8,
    "nvvm.convert.bf16x2.to.f8x2": (_EXPONENT,),
    "nvvm.convert.f32x4.to.f8x4": _F8,
    "nvvm.convert.f32x4.to.f6x4": _F6,
    "nvvm.convert.f32x4.to.f4x4": _F4,
    "nvvm.convert.f8x2.to.f16x2": _F8,
    "nvvm.convert.f8x2.to.bf16x2": (_EXPONENT,),
    "nvvm.convert.f6x2.to.f16x2": _F6,
    "nvvm.convert.f4x2.to.f16x2": _F4,
}
# By the format of the result, for the ops that have a `rnd`.
ROUNDINGS = {
    "tf32": ("rn", "rz", "rna"),
    **dict.fromkeys(["f16x2", "bf16x2"], ("rn", "rz", "rs")),
    **dict.fromkeys(_F8, ("rn",)),
    _EXPONENT: ("rz", "rp"),
}

CONVERT_FORMAT = Rule(
    "mlir/convert-format",
    "The type in parentheses says which narrow float the packed bits hold, and each conversion has only some: "
    "f8E4M3FN, f8E5M2 and f8E8M0FNU at 8 bits, f6E2M3FN and f6E3M2FN at 6, and f4E2M1FN at 4. f8E8M0FNU pairs with "
    "bf16 and f32, but not with f16.",
    given="%pair: vector<2xf16>",
    wrong="%packed = nvvm.convert.f16x2.to.f8x2 %pair : vector<2xf16> -> i16 (f8E4M3)",
    right="%packed = nvvm.convert.f16x2.to.f8x2 %pair : vector<2xf16> -> i16 (f8E4M3FN)",
)
CONVERT_ROUNDING = Rule(
    "mlir/convert-rounding",
    "A conversion with a `rnd` must set it: to `rn`, `rz` or `rna` for tf32; `rn`, `rz` or `rs` for f16 and bf16; "
    "`rn` for f8E4M3FN and f8E5M2; and `rz` or `rp` for f8E8M0FNU. `rs`, and no other mode, takes random bits.",
    given="%x: f32",
    wrong="%bits = nvvm.convert.float.to.tf32 %x",
    right="%bits = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>}",
)
CONVERT_CLAMPING = Rule(
    "mlir/convert-clamping",
    "A conversion from f32 to f8E4M3FN or f8E5M2 always saturates, and must say so. `relu` does not exist with the "
    "rounding mode `rna`, nor for f8E8M0FNU.",
    given="%x: f32",
    wrong="%bits = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>, relu = true}",
    right="%bits = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rn>, relu = true}",
)

family.cases(
    "FPRoundingMode",
    {
        "none": "No mode is chosen. This is the default, and no conversion accepts it.",
        "rn": "To the nearest value; a tie goes to the even one.",
        "rm": "Down, towards minus infinity.",
        "rp": "Up, towards plus infinity.",
        "rz": "Towards zero.",
        "rna": "To the nearest value; a tie goes away from zero.",
        "rs": "Stochastic: random bits are added to those that are dropped, and a carry rounds away from zero.",
    },
)
family.cases(
    "SaturationMode",
    {
        "none": "A value that is too large may become an infinity, or a NaN in a format that has none.",
        "satfinite": "A value that is too large becomes the largest finite one, and keeps its sign.",
    },
)


def _documented(docs: dict[str, str], shared: str) -> dict[str, str]:
    """Ends each op's text with what its group has in common, and with its formats."""
    names = {f"nvvm.convert.{suffix}": doc for suffix, doc in docs.items()}
    formats = {name: f" The type in parentheses is {one_of(types)}." for name, types in OP_FORMATS.items()}
    return {name: f"{doc}\n\n{shared}{formats.get(name, '')}" for name, doc in names.items()}


_RELU = "`relu` turns negative results into 0."
_SIX_BITS = "Each takes a byte, whose top two bits are zero."
to_tf32 = family.op(
    "nvvm.convert.float.to.tf32",
    "Rounds an f32 to tf32, which has the same exponent and a 10-bit mantissa, and returns the bits as an i32 for "
    f"an mma.\n\n`rnd` must be `rn`, `rz` or `rna`. {_RELU} It does not go with `rna`.",
    requires=since(80, ptx=70),
)
to_halves = family.ops(
    _documented(
        {f"f32x2.to.{half}x2": f"Rounds two f32 values to a vector of two {half}." for half in ("f16", "bf16")},
        "The first operand becomes element 1, the upper half, and the second becomes element 0. `rnd` must be `rn`, "
        f"`rz` or `rs`; `rs` takes the random bits for both halves as a third operand. {_RELU}",
    ),
    requires=since(80, ptx=70),
)
floats_to_f8 = family.ops(
    _documented(
        {"f32x2.to.f8x2": "Rounds two f32 values to 8-bit floats."},
        "`a` goes to the upper byte, element 1, and `b` to the lower. f8E4M3FN and f8E5M2 need the `rnd` `rn` and "
        f"the `sat` `satfinite`. {_RELU} {_EXPONENT} has no `relu`, and needs `rz` or `rp`.",
    ),
    requires=_FP8,
)
floats_to_tiny = family.ops(
    _documented(
        {
            "f32x2.to.f6x2": f"Rounds two f32 values to 6-bit floats. {_SIX_BITS}",
            "f32x2.to.f4x2": "Rounds two f32 values to 4-bit floats, which share one byte.",
        },
        f"`a` goes to the upper half and `b` to the lower. It rounds to the nearest value, and saturates. {_RELU}",
    ),
    requires=_MICROSCALING,
)
halves_to_f8 = family.ops(
    _documented(
        {
            "f16x2.to.f8x2": f"Rounds two f16 values to the nearest 8-bit floats, and saturates. {_RELU}",
            "bf16x2.to.f8x2": "Rounds two bf16 values to powers of two, such as block scales. `rnd` must be `rz` or "
            "`rp`.",
        },
        "The elements keep their order: element 0 is the lower byte.",
    ),
    requires=_FP8,
)
stochastic = family.ops(
    _documented(
        {
            "f32x4.to.f8x4": "Rounds four f32 values to 8-bit floats.",
            "f32x4.to.f6x4": f"Rounds four f32 values to 6-bit floats. {_SIX_BITS}",
            "f32x4.to.f4x4": "Rounds four f32 values to 4-bit floats, which share one i16.",
        },
        "The rounding is stochastic, by the random bits in `rbits`, and it saturates. The first element of `src` "
        f"goes to the highest bits of the result. {_RELU}",
    ),
    requires=_STOCHASTIC,
)
widening = family.ops(
    _documented(
        {
            "f8x2.to.f16x2": f"Widens two 8-bit floats to f16. {_RELU}",
            "f8x2.to.bf16x2": "Widens two 8-bit powers of two, such as block scales, to bf16.",
            "f6x2.to.f16x2": f"Widens two 6-bit floats to f16. {_SIX_BITS} {_RELU}",
            "f4x2.to.f16x2": f"Widens the two 4-bit floats in a byte to f16. {_RELU}",
        },
        "No value is rounded, and the lower half of the source becomes element 0.",
    ),
    requires=_FP8,
)

(to_tf32 | to_halves | floats_to_f8 | floats_to_tiny | halves_to_f8 | stochastic | widening).effects(effects.Computes())
narrowing = floats_to_f8 | floats_to_tiny | halves_to_f8


def _format_attribute(op: Statement) -> str:
    return "srcType" if _sides(op)[0] in ("f8x2", "f6x2", "f4x2") else "dstTy"


def _sides(op: Statement) -> list[str]:
    """The source and the result, as the op's name spells them."""
    return op.name.removeprefix("nvvm.convert.").split(".to.")


def _format(op: Statement) -> str:
    """The narrower side of the conversion."""
    return str(op.type_attribute(_format_attribute(op))) if op.name in OP_FORMATS else _sides(op)[1]


@(narrowing | stochastic | widening).rule
def _check_convert_format(op: Statement) -> Findings:
    found, allowed = _format(op), OP_FORMATS[op.name]
    attribute = _format_attribute(op)
    if found not in allowed and op.type_attribute(attribute) != UNKNOWN:
        meant = allowed[0] if len(allowed) == 1 else nearest(found, allowed).fix
        message = f"this op converts {'from' if attribute == 'srcType' else 'to'} {one_of(allowed)}, not {found}"
        yield CONVERT_FORMAT.at(op.span_of(attribute), message, fix=None if found in FORMATS else meant, safe=False)


def _check_rounding(op: Statement) -> Findings:
    found, allowed = op.case("rnd"), ROUNDINGS[_format(op)]
    if found not in allowed:
        written, first = "rnd" in op.attribute_spans, f"#nvvm.fp_rnd_mode<{allowed[0]}>"
        message = f"a conversion to {_format(op)} rounds with {code_list(allowed)}"
        message += f", not `{found}`" if written else f", and has no default; add `rnd = {first}`"
        yield CONVERT_ROUNDING.at(
            op.span_of("rnd"), message, fix=first if written and len(allowed) == 1 else None, safe=False
        )


@to_tf32.rule
def _check_to_tf32(op: Statement) -> Findings:
    yield from _check_rounding(op)
    if op.flag("relu") and op.case("rnd") == "rna":
        yield CONVERT_CLAMPING.at(op.span_of("relu"), "`relu` needs the rounding mode `rn` or `rz`, not `rna`")


@to_halves.rule
def _check_to_halves(op: Statement) -> Findings:
    yield from _check_rounding(op)
    if op.case("rnd") == "rs" and not op.has("random_bits"):
        yield CONVERT_ROUNDING.at(op.span_of("rnd"), "`rs` rounding needs an i32 of random bits as a third operand")
    if op.case("rnd") != "rs" and op.has("random_bits"):
        message = f"only `rs` rounding takes random bits, and this is `{op.case('rnd')}`"
        yield CONVERT_ROUNDING.at(op.span_of("random_bits"), message)


@floats_to_f8.rule
def _check_floats_to_f8(op: Statement) -> Findings:
    if _format(op) in ROUNDINGS:
        yield from _check_rounding(op)
    if _format(op) == _EXPONENT and op.flag("relu"):
        yield CONVERT_CLAMPING.at(op.span_of("relu"), f"{_EXPONENT} has no sign, so it has no `relu` either")
    if _format(op) in _F8 and op.case("sat") != "satfinite":
        wanted = "#nvvm.sat_mode<satfinite>"
        message = f"a conversion to {_format(op)} always saturates, and needs `sat = {wanted}`"
        yield CONVERT_CLAMPING.at(
            op.span_of("sat"), message, fix=wanted if "sat" in op.attribute_spans else None, safe=False
        )


@halves_to_f8.rule
def _check_halves_to_f8(op: Statement) -> Findings:
    if _format(op) == _EXPONENT:
        yield from _check_rounding(op)


@(narrowing | widening).requirement
def _narrowing_or_widening_requirement(op: Statement) -> Requirement:
    known = FORMATS.get(_format(op))  # the format is an attribute, which may be of an unknown dialect
    return known.requires if known else ANY_CHIP


@to_tf32.requirement
def _to_tf32_requirement(op: Statement) -> Requirement:
    saturates = op.case("sat") == "satfinite"
    if op.case("rnd") == "rna":
        return since(80, ptx=81 if saturates else 70)
    return since(100, ptx=86) if saturates else since(90, ptx=78)


@to_halves.requirement
def _to_halves_requirement(op: Statement) -> Requirement:
    return _STOCHASTIC if op.case("rnd") == "rs" else since(80, ptx=81 if op.case("sat") == "satfinite" else 70)


def _relu(op: Statement) -> str:
    # On an op that has no such attribute, `relu` is a discardable one and means nothing.
    return ".relu" * (op.flag("relu") and _format(op) != _EXPONENT)


def _modifiers(op: Statement) -> str:
    return f"{op.case('rnd')}{_relu(op)}{'.satfinite' * (op.case('sat') == 'satfinite')}"


@(to_tf32 | to_halves).lowering
def _lower_to_tf32_or_to_halves(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    stem = "f2tf32" if _format(op) == "tf32" else f"ff2{_format(op)}"
    emit.define(emit.intrinsic(f"llvm.nvvm.{stem}.{_modifiers(op)}", emit.operands(), emit.result_type))


@narrowing.lowering
def _lower_narrowing(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    source, narrow = _sides(op)[0].replace("f32x2", "ff"), _format(op)
    # The intrinsics for signed 8-bit floats saturate without saying so.
    modifiers = _modifiers(op) if narrow == _EXPONENT else f"rn{_relu(op)}{'.satfinite' * (narrow not in _F8)}"
    packed = emit.intrinsic(f"llvm.nvvm.{source}.to.{FORMATS[narrow].ptx}x2.{modifiers}", emit.operands(), I16)
    emit.define(emit.cast("trunc" if emit.result_type == I8 else "bitcast", packed, emit.result_type))


@stochastic.lowering
def _lower_stochastic(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    name = f"llvm.nvvm.f32x4.to.{FORMATS[_format(op)].ptx}x4.rs{_relu(op)}.satfinite"
    emit.define(emit.intrinsic(name, emit.operands(), emit.result_type))


@widening.lowering
def _lower_widening(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    source, narrow = emit.operand("src"), _format(op)
    packed = emit.cast("zext" if source.type == I8 else "bitcast", source, I16)
    name = f"llvm.nvvm.{FORMATS[narrow].ptx}x2.to.{_sides(op)[1]}{'.rn' * (narrow != _EXPONENT)}{_relu(op)}"
    emit.define(emit.intrinsic(name, [packed], emit.result_type))
