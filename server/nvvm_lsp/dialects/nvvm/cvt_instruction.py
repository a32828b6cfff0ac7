"""PTX's `cvt` between packed floats: the chips that have each variant, and how it is written in LLVM IR."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.catalog.chips import Requirement, families, no_chip, only, since
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.types import BF16, F16, F32, I8, I16, I32, Type, VectorType

SCALE = "f8E8M0FNU"  # a power of two with no sign, which is the scale of a block of narrower floats
FIXED_POINT = "s2f6"  # MLIR has no type for it
F8, F6, F4 = ("f8E4M3FN", "f8E5M2"), ("f6E2M3FN", "f6E3M2FN"), ("f4E2M1FN",)
HALVES = ("f16", "bf16")
# PTX's name for each format of 8 bits and fewer.
NARROW = {
    **{"f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2", "f4E2M1FN": "e2m1"},
    **{SCALE: "ue8m0", FIXED_POINT: "s2f6"},
}

FP8 = since(90, ptx=78) | since(89, ptx=81)
MICROSCALING = families(100, 110, 120, ptx=86)
STOCHASTIC = only("sm_100a", "sm_103a", "sm_107a", ptx=87)
_WITHOUT_SM_101 = MICROSCALING.chips - {"sm_101a", "sm_101f"}  # PTX 9 knows it only as sm_110
FROM_HALVES = Requirement(_WITHOUT_SM_101, ptx=91)
TO_BF16 = Requirement(_WITHOUT_SM_101, ptx=92)
WITH_FIXED_POINT = Requirement(frozenset(chip for chip in _WITHOUT_SM_101 if chip.endswith("a")), ptx=91)
_SM_107_MODIFIERS = only("sm_107a", "sm_107f", ptx=94)
_LAST_PTX_WITH_INTRINSICS = 90

_WIDE_TYPES: dict[str, Type] = {"f32": F32, "f16": VectorType((2,), F16), "bf16": VectorType((2,), BF16)}
_REGISTER_LETTERS: dict[Type, str] = {I16: "h", I32: "r", F32: "f"}


class Cvt(Record):
    """One conversion of two values. `source` and `result` name their formats as MLIR does."""

    source: str
    result: str
    rounding: str = "rn"
    relu: bool = False
    saturates: bool = False
    positive_zero: bool = False

    @property
    def requirement(self) -> Requirement:
        if self.positive_zero or (self.rounding == "rz" and self.result in F8 + F6 + F4):
            return _SM_107_MODIFIERS
        formats = {self.source, self.result}
        if FIXED_POINT in formats:
            return WITH_FIXED_POINT
        if SCALE in formats:
            return no_chip(f"{SCALE} has no sign, so it has no `relu` either") if self.relu else MICROSCALING
        if formats.isdisjoint(NARROW):
            return STOCHASTIC if self.rounding == "rs" else since(80, ptx=81 if self.saturates else 70)
        if self.result == "bf16":
            return TO_BF16
        if self.source == "bf16" or (self.source == "f16" and self.result not in F8):
            return FROM_HALVES
        return MICROSCALING if formats.isdisjoint(F8) else FP8


def pair_type(format_: str) -> Type:
    """The LLVM type that holds two values; for f32, one. A 6-bit float takes a byte."""
    return _WIDE_TYPES.get(format_) or (I8 if format_ in F4 else I16)


def emit_cvt(emit: Emitter, cvt: Cvt, sources: Sequence[LlvmValue], extra: LlvmValue | None = None) -> LlvmValue:
    """The result has the `pair_type` of its format.

    `sources` are two f32, the upper one first, or one pair in any type of its size. `extra` is the random bits of `rs`
    rounding, or else the two scales.
    """
    sources = [emit.cast("bitcast", source, pair_type(cvt.source)) for source in sources]
    arguments = [emit.cast("zext", one, I16) if one.type == I8 else one for one in sources] + ([extra] if extra else [])
    wanted = pair_type(cvt.result)
    returned = I16 if wanted == I8 else wanted
    if cvt.requirement.ptx <= _LAST_PTX_WITH_INTRINSICS:
        result = emit.intrinsic(_intrinsic_name(cvt), arguments, returned)
    else:
        result = _inline(emit, cvt, arguments, returned, scaled=extra is not None)
    return emit.cast("trunc", result, wanted)


def _ptx_type(format_: str) -> str:
    return format_ if format_ == "f32" else f"{NARROW.get(format_, format_)}x2"


def _intrinsic_name(cvt: Cvt) -> str:
    source, result = _ptx_type(cvt.source).replace("f32", "ff"), _ptx_type(cvt.result)
    stem = f"ff2{result}" if source == "ff" and cvt.result in HALVES else f"{source}.to.{result}"
    if cvt.source == SCALE:
        return f"llvm.nvvm.{stem}"
    says_saturation = cvt.saturates and cvt.result not in F8  # those intrinsics saturate without saying so
    return f"llvm.nvvm.{stem}.{cvt.rounding}{'.relu' * cvt.relu}{'.satfinite' * says_saturation}"


def _inline(emit: Emitter, cvt: Cvt, arguments: list[LlvmValue], result: Type, *, scaled: bool) -> LlvmValue:
    relu, saturation = ".relu" * cvt.relu, ".satfinite" * cvt.saturates
    clamps = saturation + relu if cvt.result in NARROW else relu + saturation
    modifiers = f"{cvt.rounding}{clamps}{'.pzo' * cvt.positive_zero}{'.scaled::n2::ue8m0' * scaled}"
    names = [f"${number}" for number in range(len(arguments) + 1)]
    before = after = ""
    # Two 4-bit floats are in an 8-bit register, which an operand of inline PTX cannot be.
    if cvt.source in F4:
        names[1], before, after = "nibbles", "{ .reg .b8 nibbles; cvt.u8.u16 nibbles, $1; ", " }"
    elif cvt.result in F4:
        names[0], before, after = "nibbles", "{ .reg .b8 nibbles; ", " cvt.u16.u8 $0, nibbles; }"
    code = f"{before}cvt.{modifiers}.{_ptx_type(cvt.result)}.{_ptx_type(cvt.source)} {', '.join(names)};{after}"
    registers = [emit.cast("bitcast", argument, _register_type(argument.type)) for argument in arguments]
    types = [_register_type(result), *(register.type for register in registers)]
    constraints = "=" + ",".join(_REGISTER_LETTERS[type_] for type_ in types)
    return emit.cast("bitcast", emit.inline_ptx(code, constraints, registers, types[0], pure=True), result)


def _register_type(type_: Type) -> Type:
    return I32 if isinstance(type_, VectorType) else type_
