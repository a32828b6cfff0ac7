"""`builtin.unrealized_conversion_cast`, which a half-finished conversion leaves between two type systems."""

from __future__ import annotations

from collections.abc import Iterable

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import POINTER, ArrayType, StructType, Type, listed
from nvvm_lsp.syntax.rules import COUNT

family = Family(effects=[effects.Computes()])

_CAST = "builtin.unrealized_conversion_cast"

cast = family.op(
    _CAST,
    "Stands in for a conversion that no pass has made yet. It lowers to nothing where both sides are the same type "
    "in LLVM IR, such as `index` and `i64`, or a memref and its descriptor. So does one that is unused, or that a "
    "later cast undoes.",
)

cast.variant_effects(lambda op: [effects.Computes("copy" * (len(op.operands) == len(op.results) == 1))])


@cast.rule
def _check_cast(op: Statement) -> Findings:
    if not op.results:
        yield COUNT.at(op.name_span, "a cast needs at least one result")


def _llvm_types(emit: Emitter, types: Iterable[Type]) -> list[Type] | None:
    try:
        return list(map(emit.convert, types))
    except CannotLowerError:
        return None


@cast.lowering
def _lower_cast(op: Statement, emit: Emitter) -> None:
    """A result that only other casts use keeps the value that it was made of, for the cast that leads back."""
    users = [user for result in emit.operation.results() for user in emit.users(result)]
    if not users:
        return
    values, wanted = emit.operands(), _llvm_types(emit, op.result_types)
    if len(values) == 1 < len(op.results) and _llvm_types(emit, op.operand_types) != [values[0].type]:
        values = emit.unpack(values[0])
    if [value.type for value in values] == wanted:
        emit.define(*values)
    elif len(op.results) == 1 and all(user.name == op.name for user in users):
        packed = StructType(tuple(value.type for value in values))
        emit.bind(emit.operation.results()[0], values[0] if len(values) == 1 else emit.pack(packed, values))
    else:
        sides = f"({listed(op.operand_types)}) and ({listed(op.result_types)})"
        cause = f"{sides} are different types in LLVM IR"
        if list(op.operand_types) == list(op.result_types) or _llvm_types(emit, op.operand_types) == wanted:
            cause = f"the casts that lead here start from another type in LLVM IR than ({listed(op.result_types)})"
        raise CannotLowerError(f"{cause}; convert the value with a real op")


def undoes(op: Operation, source: Operation) -> bool:
    """Whether both are casts, and the first leads back to the types that the second started from."""
    return op.name == source.name == _CAST and list(op.statement.result_types) == list(source.statement.operand_types)


def is_used_by_address(emit: Emitter, value: Value) -> bool:
    """Whether an array is only ever cast to a pointer. Mosaic GPU hands its tensor maps to a launch in this way."""
    users = [user.statement for user in emit.users(value)]
    is_address = (user.name == _CAST and len(user.operands) == 1 and user.result_types == (POINTER,) for user in users)
    return isinstance(value.type, ArrayType) and all(is_address)
