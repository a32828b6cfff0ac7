"""The `llvm.intr.*` ops from after MLIR 22. Those that LLVM 22 lacks, or cannot compile for NVPTX, are expanded."""

from __future__ import annotations

from functools import reduce

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.calls import emit_call
from nvvm_lsp.dialects.llvm.intrinsics import check_pair_result
from nvvm_lsp.ir.llvm_text import CannotLowerError, global_name
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, with_element
from nvvm_lsp.ir.types import IntegerType, VectorType

family = Family(effects=[effects.Computes()])

_PREFIX = "llvm.intr."
_COROUTINES = ("alloc", "dead", "destroy", "done", "frame", "is_in_ramp", "noop")
_SUSPENDS = ("bool", "handle", "void")
_MOST_BITS = 1024  # of an integer that is taken apart bit by bit

called = family.ops(
    {
        "llvm.intr.maximumnum": "The greater float. A NaN counts as missing, and -0 as less than +0.",
        "llvm.intr.minimumnum": "The lesser float. A NaN counts as missing, and -0 as less than +0.",
        "llvm.intr.arithmetic.fence": "The operand itself. No fast-math flag reassociates or fuses across it.",
        "llvm.intr.vp.reduce.fmaximum": "",
        "llvm.intr.vp.reduce.fminimum": "",
    }
)


@called.lowering
def _lower_call(op: Statement, emit: Emitter) -> None:
    emit_call(emit, global_name(op.name.replace(_PREFIX, "llvm.")), emit.operands())


coroutines = family.ops(
    [*(f"{_PREFIX}coro.{name}" for name in _COROUTINES), *(f"{_PREFIX}coro.await.suspend.{n}" for n in _SUSPENDS)]
).effects(effects.Unknown())
coroutines.lowering(_lower_call)


@family.op("llvm.intr.fake.use", "Keeps its operands alive for a debugger. It has no code.").effects().lowering
def _lower_fake_use(op: Statement, emit: Emitter) -> None:
    """We emit no description of variables that it could serve."""


high_half = family.ops(
    {
        "llvm.intr.smulh": "The high half of the product of two signed integers.",
        "llvm.intr.umulh": "The high half of the product of two unsigned integers.",
    }
)


@high_half.lowering
def _lower_high_half(op: Statement, emit: Emitter) -> None:
    type_ = emit.result_type
    width = bit_width(element_of(type_)) or 0
    wide = with_element(type_, IntegerType(2 * width))
    left, right = (emit.cast("sext" if "smulh" in op.name else "zext", value, wide) for value in emit.operands())
    emit.define(emit.cast("trunc", emit.binary("lshr", emit.binary("mul", left, right), width), type_))


_SLOW = "It takes a few instructions for each bit, unless `b` is a constant."
bitwise = family.ops(
    {
        "llvm.intr.clmul": f"The low half of a product without carries: its terms are joined by xor. {_SLOW}",
        "llvm.intr.pdep": f"Spreads the low bits of `a` over the positions that are set in `b`. {_SLOW}",
        "llvm.intr.pext": f"Gathers the bits of `a` at the positions that are set in `b` into the low bits. {_SLOW}",
    }
)


@bitwise.lowering
def _lower_bitwise(op: Statement, emit: Emitter) -> None:
    (value, mask), name = emit.operands(), op.name.removeprefix(_PREFIX)
    width = bit_width(element_of(value.type)) or 0
    if width > _MOST_BITS:
        raise CannotLowerError(f"nvvm-lsp expands `{op.name}` for at most {_MOST_BITS} bits")
    result = set_below = constant(0, value.type)
    for position in range(width):
        bit = emit.binary("and", emit.binary("lshr", mask, position), 1)
        if name == "clmul":
            term = emit.binary("mul", emit.binary("shl", value, position), bit)
        else:
            source, target = (set_below, position) if name == "pdep" else (position, set_below)
            term = emit.binary("shl", emit.binary("and", emit.binary("lshr", value, source), bit), target)
            set_below = emit.binary("add", set_below, bit)
        result = emit.binary("xor", result, term)
    emit.define(result)


split = family.op("llvm.intr.modf", "A struct of a float's fraction and its whole part, both with its sign.")
split.rule(check_pair_result)


@split.lowering
def _lower_split(op: Statement, emit: Emitter) -> None:
    value = emit.operand("val")
    whole = emit.intrinsic("llvm.trunc", [value], value.type)
    # An infinity has no fraction, though the difference is NaN.
    rest = emit.select(
        emit.compare("fcmp oeq", value, whole), constant(0, value.type), emit.binary("fsub", value, whole)
    )
    emit.define(emit.pack(emit.result_type, [emit.intrinsic("llvm.copysign", [rest, value], value.type), whole]))


extreme = family.ops(
    {
        "llvm.intr.vector.reduce.fmaximumnum": "The greatest lane, as `llvm.intr.maximumnum` compares them.",
        "llvm.intr.vector.reduce.fminimumnum": "The least lane, as `llvm.intr.minimumnum` compares them.",
    }
)


@extreme.lowering
def _lower_extreme(op: Statement, emit: Emitter) -> None:
    def chosen(left: LlvmValue, right: LlvmValue) -> LlvmValue:
        return emit.intrinsic(f"llvm.{op.name.rpartition('.f')[2]}", [left, right], left.type)

    emit.define(reduce(chosen, emit.unpack(*emit.operands())))


@family.op("llvm.intr.vector.repeat", "Fills a longer vector with copies of the operand, one after another.").lowering
def _lower_repeat(op: Statement, emit: Emitter) -> None:
    value, type_ = emit.operand("vec"), emit.result_type
    assert isinstance(value.type, VectorType)
    if not isinstance(type_, VectorType) or type_.count % value.type.count or type_.element != value.type.element:
        raise CannotLowerError(f"no number of copies of {value.type} makes {type_}")
    emit.define(emit.pack(type_, emit.unpack(value) * (type_.count // value.type.count)))
