"""Constants: what an operand is known to be, and how LLVM IR spells an attribute's value."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import LlvmValue
from nvvm_lsp.ir.attributes import Attribute, FloatAttr, IntegerAttr
from nvvm_lsp.ir.llvm_text import CannotLowerError, float_bits, float_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.types import FloatType, IntegerType, Type


def known_integer(op: Operation, operand: Operand) -> int | None:
    """The operand's value, where a constant op defines it."""
    value = op.value(operand)
    source = value.defined_by if value else None
    number = source.statement.find("value", IntegerAttr) if source and "constant" in source.statement.traits else None
    return number.value if number else None


def constant_value(value: Attribute, type_: Type) -> LlvmValue:
    """`type_` is converted already."""
    match value, type_:
        case IntegerAttr(number), IntegerType():
            return LlvmValue(type_, str(number))
        case FloatAttr(number), FloatType():
            return LlvmValue(type_, float_text(number, type_))
        case FloatAttr(number, FloatType() as source), IntegerType():
            return LlvmValue(type_, str(float_bits(number, source)))
    raise CannotLowerError(f"nvvm-lsp cannot write `{value}` as a constant of type {type_}")
