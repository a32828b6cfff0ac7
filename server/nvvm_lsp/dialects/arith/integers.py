"""Integer arithmetic. An integer has no sign of its own: the op says how to read it."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.arith.flags import flagged
from nvvm_lsp.dialects.common import division
from nvvm_lsp.dialects.common.elementwise import by_rows, define_by_rows
from nvvm_lsp.dialects.common.widths import check_has_bits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, with_element
from nvvm_lsp.ir.types import IntegerType, Type

family = Family(effects=[effects.Computes()])

_INSTRUCTIONS = {
    "arith.addi": ("add", "`lhs + rhs`, wrapping around unless `overflow<...>` promises that it does not."),
    "arith.subi": ("sub", "`lhs - rhs`, wrapping around unless `overflow<...>` promises that it does not."),
    "arith.muli": ("mul", "The low half of `lhs * rhs`."),
    "arith.divsi": ("sdiv", "Signed division, rounding toward zero. A zero divisor is undefined behaviour."),
    "arith.divui": ("udiv", "Unsigned division, rounding down. A zero divisor is undefined behaviour."),
    "arith.remsi": ("srem", "The remainder of a signed division, with the sign of `lhs`."),
    "arith.remui": ("urem", "The remainder of an unsigned division."),
    "arith.andi": ("and", "Bitwise and."),
    "arith.ori": ("or", "Bitwise or."),
    "arith.xori": ("xor", "Bitwise exclusive or."),
    "arith.shli": ("shl", "Shifts left. A shift by the width or more gives poison."),
    "arith.shrsi": ("ashr", "Shifts right, filling with the sign bit. A shift by the width or more gives poison."),
    "arith.shrui": ("lshr", "Shifts right, filling with zeros. A shift by the width or more gives poison."),
}
_EXTREMES = {
    "arith.maxsi": ("llvm.smax", "The larger of two signed numbers."),
    "arith.maxui": ("llvm.umax", "The larger of two unsigned numbers."),
    "arith.minsi": ("llvm.smin", "The smaller of two signed numbers."),
    "arith.minui": ("llvm.umin", "The smaller of two unsigned numbers."),
}
_DIVISIONS = {
    "arith.floordivsi": (division.floor_signed, "Signed division, rounding toward negative infinity."),
    "arith.ceildivsi": (division.ceiling_signed, "Signed division, rounding toward positive infinity."),
    "arith.ceildivui": (division.ceiling_unsigned, "Unsigned division, rounding up."),
}
_ROUNDED = {"arith.floordivsi": "floordiv", "arith.ceildivsi": "ceildiv", "arith.ceildivui": "uceildiv"}


def integer_operation(name: str, op: Statement, emit: Emitter, left: LlvmValue, right: LlvmValue) -> LlvmValue:
    """What the arith op of that name computes, with the flags of `op`."""
    if name in _EXTREMES:
        return emit.intrinsic(_EXTREMES[name][0], [left, right], left.type)
    if name in _DIVISIONS:
        return _DIVISIONS[name][0](emit, left, right)
    return emit.binary(flagged(_INSTRUCTIONS[name][0], op), left, right)


def operation_of(name: str) -> effects.Computes:
    """The effect of the arith op of that name."""
    known = _INSTRUCTIONS.get(name) or _EXTREMES.get(name)
    return effects.Computes(known[0].removeprefix("llvm.") if known else _ROUNDED.get(name, ""))


binary = family.ops({name: table[name][1] for table in (_INSTRUCTIONS, _EXTREMES, _DIVISIONS) for name in table})
binary.variant_effects(lambda op: [operation_of(op.name)])


@binary.lowering
def _lower_binary(op: Statement, emit: Emitter) -> None:
    define_by_rows(emit, lambda _, left, right: integer_operation(op.name, op, emit, left, right))


add_with_carry = family.op("arith.addui_extended", "The wrapped sum of two unsigned numbers, and its carry bit.")
subtract_with_borrow = family.op(
    "arith.subui_extended", "The wrapped difference of two unsigned numbers, and whether `lhs` is the smaller."
)
wide_multiply = family.ops(
    {
        "arith.mulsi_extended": "The low and the high half of the full product of two signed numbers.",
        "arith.mului_extended": "The low and the high half of the full product of two unsigned numbers.",
    }
)

(binary | add_with_carry | subtract_with_borrow | wide_multiply).rule(check_has_bits)


@add_with_carry.lowering
def _lower_add_with_carry(op: Statement, emit: Emitter) -> None:
    def add(rows: Sequence[LlvmValue], _: Sequence[Type]) -> list[LlvmValue]:
        total = emit.binary("add", rows[0], rows[1])
        return [total, emit.compare("icmp ult", total, rows[0])]

    emit.define(*by_rows(emit, emit.operands(), list(map(emit.convert, op.result_types)), add))


@subtract_with_borrow.lowering
def _lower_subtract_with_borrow(op: Statement, emit: Emitter) -> None:
    def subtract(rows: Sequence[LlvmValue], _: Sequence[Type]) -> list[LlvmValue]:
        return [emit.binary("sub", rows[0], rows[1]), emit.compare("icmp ult", rows[0], rows[1])]

    emit.define(*by_rows(emit, emit.operands(), list(map(emit.convert, op.result_types)), subtract))


@wide_multiply.lowering
def _lower_wide_multiply(op: Statement, emit: Emitter) -> None:
    def multiply(rows: Sequence[LlvmValue], types: Sequence[Type]) -> list[LlvmValue]:
        width = bit_width(element_of(types[0])) or 0
        wide = with_element(types[0], IntegerType(2 * width))
        left, right = (emit.resize(row, wide, signed=op.name == "arith.mulsi_extended") for row in rows)
        product = emit.binary("mul", left, right)
        return [emit.resize(half, types[0]) for half in (product, emit.binary("lshr", product, width))]

    emit.define(*by_rows(emit, emit.operands(), [emit.result_type] * 2, multiply))
