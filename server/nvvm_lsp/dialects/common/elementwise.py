"""Lowers an op that works element by element on scalars and on vectors of any rank."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.types import ArrayType, Type, VectorType

# Takes the operands and the types of the results, and gives the results.
Computation = Callable[[Sequence[LlvmValue], Sequence[Type]], Sequence[LlvmValue]]


def _spread(
    emit: Emitter, operands: Sequence[LlvmValue], types: Sequence[Type], compute: Computation, *, lanes: bool
) -> Sequence[LlvmValue]:
    first = types[0]
    if not isinstance(first, ArrayType) and not (lanes and isinstance(first, VectorType)):
        return compute(operands, types)
    inner = [type_.element for type_ in types if isinstance(type_, ArrayType | VectorType)]
    members = zip(*map(emit.unpack, operands), strict=True)
    results = [_spread(emit, member, inner, compute, lanes=lanes) for member in members]
    return [emit.pack(type_, column) for type_, column in zip(types, zip(*results, strict=True), strict=True)]


def by_rows(
    emit: Emitter, operands: Sequence[LlvmValue], types: Sequence[Type], compute: Computation
) -> Sequence[LlvmValue]:
    """Calls `compute` on scalars or 1-D vectors: LLVM has no others, so an n-D vector is an array of its rows."""
    return _spread(emit, operands, types, compute, lanes=False)


def by_lanes(
    emit: Emitter, operands: Sequence[LlvmValue], types: Sequence[Type], compute: Computation
) -> Sequence[LlvmValue]:
    """Calls `compute` on scalars only."""
    return _spread(emit, operands, types, compute, lanes=True)


def define_by_rows(emit: Emitter, compute: Callable[..., LlvmValue]) -> None:
    """Lowers the current op, which has one result: `compute(type of a result row, *operand rows)`."""
    emit.define(*by_rows(emit, emit.operands(), [emit.result_type], lambda rows, types: [compute(*types, *rows)]))


def define_by_lanes(emit: Emitter, compute: Callable[..., LlvmValue]) -> None:
    """Like `define_by_rows`, but `compute` gets one scalar at a time."""
    emit.define(*by_lanes(emit, emit.operands(), [emit.result_type], lambda lanes, types: [compute(*types, *lanes)]))
