"""The value of an integer, seen through constants, casts and arithmetic in the llvm, arith and index dialects."""

from __future__ import annotations

import operator
from collections.abc import Callable

from nvvm_lsp.checks.facts.sums import Sum
from nvvm_lsp.checks.facts.tracing import Tracer
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.types import INDEX, IntegerType, Type

_SPELLINGS = {
    "add": "llvm.add arith.addi index.add",
    "sub": "llvm.sub arith.subi index.sub",
    "mul": "llvm.mul arith.muli index.mul",
    "shl": "llvm.shl arith.shli index.shl",
    "and": "llvm.and arith.andi index.and",
    "or": "llvm.or arith.ori index.or",
    "xor": "llvm.xor arith.xori index.xor",
    "lshr": "llvm.lshr arith.shrui index.shru",
    "ashr": "llvm.ashr arith.shrsi index.shrs",
    "udiv": "llvm.udiv arith.divui index.divu",
    "sdiv": "llvm.sdiv arith.divsi index.divs",
    "urem": "llvm.urem arith.remui index.remu",
    "srem": "llvm.srem arith.remsi index.rems",
    "signed cast": "llvm.sext llvm.trunc arith.extsi arith.trunci arith.index_cast index.casts",
    "unsigned cast": "llvm.zext arith.extui arith.index_castui index.castu",
}
MEANINGS = {name: meaning for meaning, names in _SPELLINGS.items() for name in names.split()}
_CONVERSION = "builtin.unrealized_conversion_cast"
_ON_SIGNED: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "shl": operator.lshift,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "ashr": operator.rshift,
    "sdiv": lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1),
    "srem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}
_ON_UNSIGNED: dict[str, Callable[[int, int], int]] = {
    "lshr": operator.rshift,
    "udiv": operator.floordiv,
    "urem": operator.mod,
}
# Narrower arithmetic wraps on purpose too often for a sum to describe it.
_NARROWEST_SUM = 32


def width_of(type_: Type) -> int | None:
    """Of an integer type that is traced."""
    if isinstance(type_, IntegerType):
        return type_.width if 0 < type_.width <= 128 else None
    return 64 if type_ == INDEX else None


class Integers:
    """Numbers are signed, as MLIR prints them, but an i1 is 0 or 1."""

    def __init__(self) -> None:
        self._tracer = Tracer(_inputs, self._derive)

    def sum_of(self, value: Value) -> Sum:
        """A value that nothing is known about is the sum of just itself."""
        return self._tracer.trace(value)

    def constant_of(self, value: Value | None) -> int | None:
        return self.sum_of(value).exact if value and value.block is None else None

    def constant(self, op: Operation, operand: Operand | str) -> int | None:
        """Of an operand, which may be given by its name. None too where an optional one is absent."""
        found = op.statement.optional(operand) if isinstance(operand, str) else operand
        return self.constant_of(op.value(found)) if found else None

    def _derive(self, value: Value) -> Sum:
        op, width = value.defined_by, width_of(value.type)
        if op is None or width is None:
            return Sum.of(value)
        if "constant" in op.statement.traits and (number := op.statement.find("value", IntegerAttr)):
            return Sum(wrapped(number.value, width))
        sums = [known for source in _inputs(value) if (known := self._tracer.known(source)) is not None]
        meaning, found = MEANINGS.get(op.name, "signed cast"), None
        if sums and len(sums) == len(op.statement.operands):
            if len(sums) == 2:
                found = _combined(meaning, sums[0], sums[1], width)
            elif source_width := width_of(op.statement.operands[0].type):
                found = _cast(meaning, sums[0], source_width)
        if found is not None and not found.terms:
            return Sum(wrapped(found.constant, width))
        return found if found is not None and found.is_small and width >= _NARROWEST_SUM else Sum.of(value)


def integers_of(function: Function) -> Integers:
    if Integers not in function.shared:
        function.shared[Integers] = Integers()
    found: Integers = function.shared[Integers]
    return found


def folded(meaning: str, operands: tuple[int, ...], width: int) -> int | None:
    """Arithmetic or a cast on numbers of that width. None where it is undefined; the result is not wrapped yet."""
    sums = [Sum(number) for number in operands]
    found = _combined(meaning, sums[0], sums[1], width) if len(sums) == 2 else _cast(meaning, sums[0], width)
    return found.exact if found else None


def _inputs(value: Value) -> list[Value | None]:
    op = value.defined_by
    if op is None:
        return []
    statement = op.statement
    if statement.name == _CONVERSION:
        types = (*statement.operand_types, *statement.result_types)
        keeps_value = len(statement.operands) == 1 and [width_of(type_) for type_ in types] == [64, 64]
        return [op.value(statement.operands[0])] if keeps_value else []
    return [op.value(operand) for operand in statement.operands] if statement.name in MEANINGS else []


def _cast(meaning: str, source: Sum, source_width: int) -> Sum | None:
    if source.terms:
        return source if source_width >= _NARROWEST_SUM else None
    if meaning == "unsigned cast":
        return Sum(source.constant % (1 << source_width))
    return Sum(-source.constant if source_width == 1 else source.constant)


def _combined(meaning: str, left: Sum, right: Sum, width: int) -> Sum | None:
    one, other = left.exact, right.exact
    if meaning in ("shl", "lshr", "ashr") and (other is None or not 0 <= other < width):
        return None
    if one is not None and other is not None:
        if other == 0 and meaning.endswith(("div", "rem")):
            return None
        if meaning in _ON_UNSIGNED:
            return Sum(_ON_UNSIGNED[meaning](one % (1 << width), other % (1 << width)))
        return Sum(_ON_SIGNED[meaning](one, other))
    if meaning in ("add", "sub"):
        return left + right if meaning == "add" else left - right
    if meaning == "shl" and other is not None:
        return left * (1 << other)
    if meaning == "mul" and (scale := other if one is None else one) is not None:
        return (left if one is None else right) * scale
    return None
