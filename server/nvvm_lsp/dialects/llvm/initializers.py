"""Folds the region that initializes a global into one constant, since no code runs for it."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence

from nvvm_lsp.dialects.common.constants import aggregate, member_count, member_types, wrapped
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.llvm.addresses import address_parts
from nvvm_lsp.dialects.llvm.casts import require_valid_cast
from nvvm_lsp.dialects.llvm.constants import KEYWORD_CONSTANTS, value_with_addresses
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import I8, FloatType, IntegerType, StructType, Type

# LLVM IR has constant expressions for these, so they can work on addresses too.
_EXPRESSIONS = ("add", "sub", "xor", "extractelement", "insertelement")
_CASTS = ("trunc", "bitcast", "ptrtoint", "inttoptr", "addrspacecast")
# Whether each reads its operands as signed, and what it computes.
_ARITHMETIC: dict[str, tuple[bool, Callable[..., int]]] = {
    **{name: (False, getattr(operator, name)) for name in ("add", "sub", "mul", "xor")},
    "and": (False, operator.and_),
    "or": (False, operator.or_),
    "shl": (False, lambda value, bits: value << min(bits, 1 << 24)),
    "lshr": (False, operator.rshift),
    "ashr": (True, operator.rshift),
    "udiv": (False, operator.floordiv),
    "urem": (False, operator.mod),
    "sdiv": (True, lambda left, right: abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)),
    "srem": (True, lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1)),
    "trunc": (False, int),
    "zext": (False, int),
    "sext": (True, int),
}
_INTEGER = re.compile(r"-?\d+|zeroinitializer")
_STRUCTURE = re.compile(r'"[^"]*"|[(\[{<>}\]),]')


class _Aggregate(Record):
    """A struct or an array that has been taken apart, so that replacing a member does not write out the rest."""

    type: Type
    members: Sequence[LlvmValue | _Aggregate]


_Folded = LlvmValue | _Aggregate


def evaluate(region: Region, emit: Emitter) -> LlvmValue:
    known: dict[Operation, _Folded] = {}
    for op in region.operations:
        sources = [value.owner if (value := op.value(operand)) else None for operand in op.statement.operands]
        operands = [known[source] for source in sources if source in known]
        if len(operands) != len(sources) or not op.statement.is_valid:
            raise CannotLowerError(f"the initializer's `{op.name}` cannot be folded to a constant")
        if op.name == "llvm.return":
            return _written(operands[0])
        if op.statement.results:
            known[op] = _fold(op.statement, operands, emit)
    raise CannotLowerError("the initializer returns nothing")


def _fold(op: Statement, operands: list[_Folded], emit: Emitter) -> _Folded:
    type_, name = emit.convert(op.result.type), op.name.removeprefix("llvm.")
    if op.name in KEYWORD_CONSTANTS:
        return LlvmValue(type_, KEYWORD_CONSTANTS[op.name])
    for attribute in ("value", "global_name", "function_name") if not operands else ():
        if attribute in op.attributes:
            return value_with_addresses(emit, op.attributes[attribute], type_)
    if name == "insertvalue":
        return _replaced(operands[0], op.integers("position"), operands[1])
    if name == "extractvalue":
        member = operands[0]
        for index in op.integers("position"):
            member = _members(member)[index]
        return member
    return _fold_instruction(op, [_written(operand) for operand in operands], type_, emit)


def _fold_instruction(op: Statement, values: list[LlvmValue], type_: Type, emit: Emitter) -> LlvmValue:
    name = op.name.removeprefix("llvm.").replace("ptrtoaddr", "ptrtoint")
    if name in _CASTS:
        require_valid_cast(op)
    if name in _ARITHMETIC and isinstance(type_, IntegerType) and all(_INTEGER.fullmatch(one.text) for one in values):
        signed, compute = _ARITHMETIC[name]
        try:
            return constant(wrapped(compute(*(_number(value, signed) for value in values)), type_.width), type_)
        except (ZeroDivisionError, ValueError):  # undefined, as is a shift by a negative amount
            return LlvmValue(type_, "poison")
    if name == "getelementptr":
        opcode, operands = address_parts(op, emit.convert(op.type_attribute("elem_type")), values)
        return LlvmValue(type_, f"{opcode} ({operands})")
    if name in _CASTS:
        return values[0] if values[0].type == type_ else LlvmValue(type_, f"{name} ({values[0]} to {type_text(type_)})")
    if name in _EXPRESSIONS:
        return LlvmValue(type_, f"{name} ({', '.join(map(str, values))})")
    kind = "floats" if isinstance(type_, FloatType) else "these operands"
    raise CannotLowerError(
        f"nvvm-lsp cannot fold `{op.name}` on {kind} in an initializer; write its result as a constant"
    )


def _number(value: LlvmValue, signed: bool) -> int:
    width = bit_width(value.type) or 0
    number = 0 if value.text == "zeroinitializer" else int(value.text) % (1 << width)
    return number - (1 << width) if signed and number >> width - 1 else number


def _written(folded: _Folded) -> LlvmValue:
    return folded if isinstance(folded, LlvmValue) else aggregate(folded.type, map(_written, folded.members))


def _replaced(container: _Folded, position: Sequence[int], member: _Folded) -> _Folded:
    if not position:
        return member
    members = list(_members(container))
    members[position[0]] = _replaced(members[position[0]], position[1:], member)
    return _Aggregate(container.type, members)


def _members(folded: _Folded) -> Sequence[_Folded]:
    if isinstance(folded, _Aggregate):
        return folded.members
    types, text = member_types(folded.type), folded.text
    if text in KEYWORD_CONSTANTS.values() or not member_count(folded.type):
        return [LlvmValue(type_, text) for type_ in types]
    if text.startswith('c"'):
        return [
            constant(int(code, 16) if code else ord(plain), I8) for code, plain in re.findall(r"\\(..)|(.)", text[2:-1])
        ]
    brackets = 2 if isinstance(folded.type, StructType) and folded.type.packed else 1
    typed = _split(text[brackets:-brackets])
    return [LlvmValue(type_, one.strip()[len(type_text(type_)) + 1 :]) for type_, one in zip(types, typed, strict=True)]


def _split(listed: str) -> list[str]:
    """Splits a list at the commas outside all brackets and strings."""
    depth, start, parts = 0, 0, []
    for mark in _STRUCTURE.finditer(listed):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if mark[0] == "," and not depth:
            parts.append(listed[start : mark.start()])
            start = mark.end()
    return [*parts, listed[start:]]
