"""The limits that the families declare for a function's ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

from nvvm_lsp.checks.facts.execution import is_device_code
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.limits import Limit
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import is_vague

L = TypeVar("L", bound=Limit)
_OPS_A_STEP = 25


def limited_ops(
    function: Function, kind: type[L], matters: Callable[[Statement, L], bool] = lambda op, limit: True
) -> Iterator[tuple[Operation, list[L]] | None]:
    """Each op with limits of one kind, and now and then None, where an analysis should offer a pause."""
    for name, ops in function.ops.items():
        knowledge = function.registry.op(name)
        if knowledge and knowledge.limits and is_device_code(function):
            by_statement: dict[Statement, list[L]] = {}
            for count, op in enumerate(ops, 1):
                limits = by_statement.get(op.statement)
                if limits is None:
                    declared = _limits_of(function.registry, op.statement)
                    limits = [one for one in declared if isinstance(one, kind) and matters(op.statement, one)]
                    by_statement[op.statement] = limits
                if limits:
                    yield op, limits
                if count % (_OPS_A_STEP if limits else _OPS_A_STEP * 40) == 0:
                    yield None


@lru_cache(maxsize=4096)
def _limits_of(registry: Registry, op: Statement) -> tuple[Limit, ...]:
    knowledge = registry.op(op.name)
    if not (knowledge and op.is_valid) or any(map(is_vague, op.operand_types + op.result_types)):
        return ()
    return tuple(limit for declared in knowledge.limits for limit in declared(op) if op.has(limit.name))
