"""What the ops that can stand in a `vector.mask` share with it."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.vector.values import row_by_row
from nvvm_lsp.ir.operations import Operation


def _masking(emit: Emitter) -> Operation | None:
    parent = emit.operation.parent
    return parent if parent and parent.name == "vector.mask" else None


def _operand(emit: Emitter, name: str) -> LlvmValue | None:
    masking = _masking(emit)
    operand = masking.statement.optional(name) if masking else None
    value = masking.value(operand) if masking and operand else None
    return emit.lowered(value) if value else None


def enclosing_mask(emit: Emitter) -> LlvmValue | None:
    """The mask of the `vector.mask` that the current op stands in."""
    return _operand(emit, "mask")


def define_through_mask(emit: Emitter, value: LlvmValue, mask: LlvmValue | None = None) -> None:
    """Also defines the result of the `vector.mask` around, for in there an op's result need not have a name.

    An op that takes a value to pass through gives that `mask` in the shape of its result.
    """
    emit.define(value)
    masking = _masking(emit)
    if mask and (other := _operand(emit, "passthru")):
        value = row_by_row(emit, emit.select, value.type, mask, value, other)
    for result in masking.results() if masking else ():
        emit.bind(result, value)
