"""Arithmetic that has an instruction of its own: byte permutes, packed dot products and the fast reciprocal."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F32, I1, I32, VectorType

family = Family(isa=f"{isa.MOVEMENT}-prmt")

TWO_WORD_MODES = ("default", "f4e", "b4e")

PERMUTE_OPERANDS = Rule(
    "mlir/permute-operands",
    "The `default`, `f4e` and `b4e` modes of `nvvm.prmt` pick from the eight bytes of `lo` and `hi`. The other modes "
    "pick from `lo` alone, and take no `hi`.",
    given="%selector: i32, %lo: i32, %hi: i32",
    wrong="%r = nvvm.prmt #nvvm.permute_mode<f4e> %selector, %lo : i32",
    right="%r = nvvm.prmt #nvvm.permute_mode<f4e> %selector, %lo, %hi : i32",
)

family.cases(
    "PermuteMode",
    {
        "default": "Each of the selector's four low nibbles picks a byte, 0 to 7; its top bit spreads the byte's sign.",
        "f4e": "Four bytes upwards from the selected one.",
        "b4e": "Four bytes downwards from the selected one, wrapping from byte 0 to byte 7.",
        "rc8": "The selected byte, four times.",
        "ecl": "The bytes of `lo`, with those below the selected one replaced by it.",
        "ecr": "The bytes of `lo`, with those above the selected one replaced by it.",
        "rc16": "The selected half of `lo`, twice.",
    },
)
family.cases(
    "DotAccumulateType",
    {"signed": "The elements are sign-extended.", "unsigned": "The elements are zero-extended."},
)

permute = family.op(
    "nvvm.prmt",
    "Builds a word from bytes of `lo` (numbered 0 to 3) and `hi` (4 to 7).\n\n"
    "The selector is written first here, but last in PTX. Every mode but `default` reads only its two low bits.",
    requires=ANY_CHIP,
)
dot = family.ops(
    {
        "nvvm.dot.accumulate.4way": "Adds to `c` the dot product of the four bytes of `a` and of `b`, in 32 bits that "
        "wrap around. Each vector says whether it is signed.",
        "nvvm.dot.accumulate.2way": "Adds to `c` the dot product of the two 16-bit elements of `a` and two bytes of "
        "`b`: the upper two with `b_hi`, else the lower. Each vector says whether it is signed.",
    },
    requires=since(61, ptx=50),
)
reciprocal = family.op(
    "nvvm.rcp.approx.ftz.f",
    "A fast 1/x, within one unit in the last place. Subnormal inputs and results count as zero, so the reciprocal of "
    "a subnormal is infinite.",
    requires=ANY_CHIP,
)

dot["nvvm.dot.accumulate.4way"].isa("integer-arithmetic-instructions-dp4a")
dot["nvvm.dot.accumulate.2way"].isa("integer-arithmetic-instructions-dp2a")
reciprocal.isa("floating-point-instructions-rcp")

(permute | dot | reciprocal).effects(effects.Computes())


@permute.rule
def _check_permute(op: Statement) -> Findings:
    mode = op.case("mode")
    if mode in TWO_WORD_MODES and not op.has("hi"):
        yield PERMUTE_OPERANDS.at(op.span_of("mode"), f"`{mode}` picks from two words; add `hi` after `lo`")
    if mode not in TWO_WORD_MODES and op.has("hi"):
        yield PERMUTE_OPERANDS.at(op.span_of("hi"), f"`{mode}` picks from one word; drop this `hi`")


@permute.lowering
def _lower_permute(op: Statement, emit: Emitter) -> None:
    name = f"llvm.nvvm.prmt.{op.case('mode')}".removesuffix(".default")
    emit.define(emit.intrinsic(name, emit.operands("lo", "hi", "selector"), I32))


@dot.lowering
def _lower_dot(op: Statement, emit: Emitter) -> None:
    two_way = op.name.endswith("2way")
    words = [_as_word(emit, vector) for vector in emit.operands("a", "b")]
    half = [constant(op.flag("b_hi"), I1)] if two_way else []
    name = f"llvm.nvvm.idp{2 if two_way else 4}a.{op.case('a_type')[0]}.{op.case('b_type')[0]}"
    emit.define(emit.intrinsic(name, [*words, *half, emit.operand("c")], I32))


def _as_word(emit: Emitter, vector: LlvmValue) -> LlvmValue:
    if not isinstance(vector.type, VectorType):
        raise CannotLowerError("a dot product takes vectors of one dimension; reshape these first")
    return emit.cast("bitcast", vector, I32)


def approximate_reciprocal(emit: Emitter, value: LlvmValue) -> LlvmValue:
    return emit.intrinsic("llvm.nvvm.rcp.approx.ftz.f", [value], F32)


@reciprocal.lowering
def _lower_reciprocal(op: Statement, emit: Emitter) -> None:
    emit.define(approximate_reciprocal(emit, emit.operand("arg")))
