"""Which values matter to what a function does. LLVM drops the others."""

from __future__ import annotations

from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.dialects.effects import Unknown, Writes
from nvvm_lsp.ir.operations import Value


def matters(function: Function, value: Value) -> bool:
    """Whether it reaches a write, a call, or an op without results, such as a branch or a return."""
    return value.key in _values_that_matter(function)


@query
def _values_that_matter(function: Function) -> set[object]:
    pending = [op for ops in function.ops.values() for op in ops if op.regions or not op.statement.results]
    pending += [op for kind in (Unknown, Writes) for op, _ in function.declaring(kind)]
    seen: set[object] = set()
    while pending:
        op = pending.pop()
        for value in filter(None, map(op.value, op.statement.operands)):
            if value.key not in seen:
                seen.add(value.key)
                pending += filter(None, [value.defined_by])
    return seen
