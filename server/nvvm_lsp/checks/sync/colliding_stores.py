"""Stores by which several threads put different values in one place of shared memory."""

from __future__ import annotations

from nvvm_lsp.checks.facts.buffers import has_known_buffers
from nvvm_lsp.checks.flow import (
    Flow,
    Numbers,
    Pass,
    Step,
    Sum,
    accesses,
    buffer_at,
    flow_of,
    footprint,
    is_uniform,
    members,
    proven,
)
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.checks.sync.shared_races import SHARED_RACE
from nvvm_lsp.dialects.effects import Computes, Reads, Writes
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Value
from nvvm_lsp.ir.type_facts import SHARED, element_of
from nvvm_lsp.ir.types import FloatType

_LONGEST_ORIGIN = 8  # ops between a load and the store of what it gave


def check_colliding_stores(function: Function) -> Found:
    def check(store: Step[Writes]) -> Findings:
        flow = flow_of(function)
        buffer, place = buffer_at(flow, store), footprint(flow, store)
        if not (buffer and buffer.space == SHARED and place and place.shift_is_uniform and store.reach.uniform):
            return
        crowds = [threads for threads in place.pattern.threads.values() if threads.bit_count() > 1]
        stored = store.op.value(store.op.statement.operand(store.effect.value))
        origins = _origins(flow, stored, store.visit.pass_) if crowds else None
        for first, *others in map(members, crowds) if origins else ():
            if origins and (other := next((one for one in others if origins[one] != origins[first]), None)):
                message = (
                    f"threads {first} and {other} store values of their own to the same place in `{buffer.name}`; let "
                    "one thread store, or give each its own place"
                )
                yield SHARED_RACE.at(store.op.statement.span_of(store.effect.name), message)

    stores = accesses(function, Writes, "plain") if function.is_kernel and has_known_buffers(function) else []
    yield from proven((store for store in stores if store.effect.value), check)


def _origins(flow: Flow, value: Value | None, pass_: Pass) -> Numbers | None:
    """A number for each thread that differs where the value does: the value itself, or its address in memory."""
    function = flow.function
    for _ in range(_LONGEST_ORIGIN):
        if value is None or (op := value.defined_by) is None:
            break
        read = function.find(op, Reads)
        if read and read.route == "plain" and not read.for_warp:
            address = flow.addresses.operand(op, read.name, read.indices, pass_)
            return _by_thread(function, address and address.offset)
        varying = [one for one in map(op.value, op.statement.operands) if not is_uniform(function, one)]
        if not (function.find(op, Computes) and isinstance(element_of(value.type), FloatType) and len(varying) == 1):
            break
        value = varying[0]
    return _by_thread(function, flow.values.of(value, pass_))


def _by_thread(function: Function, number: Sum | None) -> Numbers | None:
    is_told = number and all(is_uniform(function, symbol.value) for symbol, _ in number.unknown)
    return number.known if number and is_told and len(number.known) > 1 else None
