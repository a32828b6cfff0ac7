"""Constants: what an operand is known to be, and how LLVM IR spells an attribute's value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import cycle, islice

from nvvm_lsp.dialects.emitter import LlvmValue
from nvvm_lsp.ir.attributes import (
    ArrayAttr,
    Attribute,
    DialectAttr,
    ElementsAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    quoted,
)
from nvvm_lsp.ir.elements import Elements, UndecodableError, decode
from nvvm_lsp.ir.llvm_text import CannotLowerError, float_bits, float_text, type_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.types import I8, ArrayType, FloatType, IntegerType, StructType, Type, VectorType

_KEYWORDS = {"llvm.zero": "zeroinitializer", "llvm.undef": "undef", "llvm.poison": "poison", "ub.poison": "poison"}
# A splat's text is short, but LLVM IR has to list each element of an array that is not zero.
_MOST_NUMBERS = 1 << 26


def known_integer(op: Operation, operand: Operand) -> int | None:
    """The operand's value, where a constant op defines it."""
    value = op.value(operand)
    source = value.defined_by if value else None
    number = source.statement.find("value", IntegerAttr) if source and "constant" in source.statement.traits else None
    return number.value if number else None


def constant_value(value: Attribute, type_: Type) -> LlvmValue:
    """`type_` is converted already. The numbers of a `dense<...>` fill its arrays, vectors and structs in order."""
    match value, type_:
        case IntegerAttr() | FloatAttr(), IntegerType() | FloatType():
            return LlvmValue(type_, _number_text(value.value, value.type, type_))
        case IntegerAttr() | FloatAttr(), VectorType():
            return LlvmValue(type_, f"splat ({constant_value(value, type_.element)})")
        case StringAttr(), ArrayType(count, IntegerType(8)) if count == len(value.data):
            return LlvmValue(type_, f"c{quoted(value.value)}")
        case ElementsAttr(), _:
            return _from_elements(value, type_)
        case ArrayAttr(items), _ if len(items) == member_count(type_):
            return aggregate(type_, map(constant_value, items, member_types(type_)))
        case DialectAttr(name), _ if name in _KEYWORDS:
            return LlvmValue(type_, _KEYWORDS[name])
    raise CannotLowerError(f"nvvm-lsp cannot write `{value}` as a constant of type {type_}")


def member_count(type_: Type) -> int | None:
    """Returns None for a type that is no struct, array or vector."""
    if isinstance(type_, StructType):
        return len(type_.fields)
    return type_.count if isinstance(type_, ArrayType | VectorType) else None


def member_types(type_: Type) -> tuple[Type, ...]:
    if isinstance(type_, StructType):
        return type_.fields
    return (type_.element,) * type_.count if isinstance(type_, ArrayType | VectorType) else ()


def aggregate(type_: Type, members: Iterable[object]) -> LlvmValue:
    """The constant struct, array or vector. Each member's text starts with its type."""
    listed = ", ".join(map(str, members))
    if isinstance(type_, StructType):
        return LlvmValue(type_, f"<{{ {listed} }}>" if type_.packed else f"{{ {listed} }}")
    return LlvmValue(type_, f"<{listed}>" if isinstance(type_, VectorType) else f"[{listed}]")


def wrapped(number: int, width: int) -> int:
    """The low bits, as a signed number; an i1 is 0 or 1."""
    half = 1 << width >> 1
    return number & 1 if width == 1 else ((number + half) & (1 << width) - 1) - half


def _number_text(number: int | float, source: Type, type_: Type) -> str:
    if isinstance(source, FloatType) and isinstance(type_, FloatType) and (source == type_ or type(number) is float):
        return float_text(number, type_)
    if isinstance(source, FloatType) and type_ == IntegerType(source.width):
        return str(float_bits(number, source))
    if isinstance(source, FloatType) or not isinstance(type_, IntegerType):
        raise CannotLowerError(f"a number of type {source} cannot be a constant of type {type_}")
    if isinstance(source, IntegerType) and source.width < type_.width:
        number = int(number) % (1 << source.width) if source.sign == "u" else wrapped(int(number), source.width)
    number = wrapped(int(number), type_.width)
    # Python refuses to print very long numbers in decimal.
    return str(number) if number.bit_length() <= 4096 else f"u0x{number % (1 << type_.width):X}"


def _scalar_count(type_: Type) -> int:
    if isinstance(type_, StructType):
        return sum(map(_scalar_count, type_.fields))
    return type_.count * _scalar_count(type_.element) if isinstance(type_, ArrayType | VectorType) else 1


def _from_elements(literal: ElementsAttr, type_: Type) -> LlvmValue:
    try:
        elements = decode(literal)
    except UndecodableError as error:
        raise CannotLowerError(str(error)) from None
    room = _scalar_count(type_)
    if room != elements.total and not (elements.is_splat or elements.total == 1):
        raise CannotLowerError(f"the literal has {elements.total} numbers, but {type_} holds {room}")
    if not any(elements.numbers) and "-0.0" not in map(str, elements.numbers) and member_count(type_) is not None:
        return LlvmValue(type_, "zeroinitializer")
    if room > _MOST_NUMBERS:
        raise CannotLowerError(f"a constant that is not zero can have at most {_MOST_NUMBERS} numbers, not {room}")
    return _filled(type_, elements, cycle(elements.numbers))


def _filled(type_: Type, elements: Elements, numbers: Iterator[int | float]) -> LlvmValue:
    if member_count(type_) is None:
        return LlvmValue(type_, _number_text(next(numbers), elements.scalar, type_))
    if isinstance(type_, VectorType) and len(elements.numbers) == 1:
        return LlvmValue(type_, f"splat ({_filled(type_.element, elements, numbers)})")
    if not isinstance(type_, ArrayType | VectorType) or member_count(type_.element) is not None:
        return aggregate(type_, [_filled(member, elements, numbers) for member in member_types(type_)])
    row = list(islice(numbers, type_.count))
    if isinstance(type_, ArrayType) and type_.element == elements.scalar == I8:
        return LlvmValue(type_, 'c"' + "".join([f"\\{int(byte) & 0xFF:02X}" for byte in row]) + '"')
    prefix = type_text(type_.element)
    return aggregate(type_, [f"{prefix} {_number_text(number, elements.scalar, type_.element)}" for number in row])
