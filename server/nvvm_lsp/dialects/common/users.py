"""Which ops use a value."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.ir.operations import Operation, Value


def users_of(value: Value) -> Iterator[Operation]:
    """In the order of the text. It walks the region that defines the value, so it is for lowering, not for rules."""
    scope = value.block.region if value.block else value.owner.region
    for op in scope.walk():
        if value.name in op.names and any(op.value(operand) == value for operand in op.statement.operands):
            yield op
