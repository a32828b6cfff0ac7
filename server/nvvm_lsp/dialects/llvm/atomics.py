"""Atomic updates and fences."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.flags import alignment_suffix
from nvvm_lsp.ir.attributes import quoted
from nvvm_lsp.ir.statements import Statement

family = Family()

update, exchange, fence = family.op("llvm.atomicrmw"), family.op("llvm.cmpxchg"), family.op("llvm.fence")


def ordering_suffix(op: Statement, *orderings: str) -> str:
    """The scope, and the orderings in these attributes."""
    scope = op.string("syncscope") if op.has("syncscope") else ""
    return f" syncscope({quoted(scope)})" * bool(scope) + "".join(f" {op.case(name)}" for name in orderings)


@update.lowering
def _(op: Statement, emit: Emitter) -> None:
    address, value = emit.operands()
    head = f"atomicrmw{' volatile' * op.has('volatile_')} {op.case('bin_op').lstrip('_')}"
    tail = ordering_suffix(op, "ordering") + alignment_suffix(op)
    emit.define(emit.instruction(value.type, f"{head} {address}, {value}{tail}"))


@exchange.lowering
def _(op: Statement, emit: Emitter) -> None:
    address, expected, value = emit.operands()
    head = f"cmpxchg{' weak' * op.has('weak')}{' volatile' * op.has('volatile_')}"
    tail = ordering_suffix(op, "success_ordering", "failure_ordering") + alignment_suffix(op)
    emit.define(emit.instruction(emit.result_type, f"{head} {address}, {expected}, {value}{tail}"))


@fence.lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.effect(f"fence{ordering_suffix(op, 'ordering')}")
