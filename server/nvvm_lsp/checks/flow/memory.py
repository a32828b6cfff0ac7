"""Which bytes of shared memory each step touches, thread by thread."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.flow.addresses import ADDRESS_TYPES, element_distance
from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import Flow, Step, flow_of, steps_in
from nvvm_lsp.checks.flow.sums import Sum, Terms, by_thread
from nvvm_lsp.checks.flow.thread_block import members
from nvvm_lsp.checks.flow.uniformity import is_uniform
from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.dialects.effects import Route, Touches
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.type_facts import GLOBAL, address_space, bit_width, shape_of
from nvvm_lsp.ir.types import MemRefType

A = TypeVar("A", bound=Touches)
B = TypeVar("B", bound=Touches)
Meeting = tuple[int, int, int]  # the threads of one step at a place, those of another step there, and that one's start


class Pattern(Record, eq=False):
    """Where the threads' accesses start. Unrolled code repeats one at many addresses."""

    starts: list[int]  # sorted
    threads: dict[int, int]  # by start


class Footprint(NamedTuple):
    """Bytes that a step certainly touches. It may touch more."""

    pattern: Pattern
    base: int
    width: int
    shift: frozenset[object]  # the unknown terms that are added to each start
    shift_is_uniform: bool

    def meetings(self, other: Footprint | None) -> tuple[Meeting, ...]:
        """The pairs of places at which the two footprints overlap."""
        if other is None or self.shift != other.shift:
            return ()
        return _meetings(self.pattern, self.width, other.pattern, other.width, other.base - self.base)


def accesses(function: Function, kind: type[A], *routes: Route) -> list[Step[A]]:
    """The reads or writes by those routes that may be to shared memory."""
    return steps_in(
        function, kind, lambda op, one: one.route in routes and address_space(op.type_of(one.name)) != GLOBAL
    )


def buffer_at(flow: Flow, step: Step[Touches]) -> Buffer | None:
    address = flow.rough_addresses.operand(step.op, step.effect.name, "", step.visit.pass_)
    return address and address.buffer


def suspects(flow: Flow, pending: Pending[A], uses: list[Step[B]]) -> Iterator[tuple[Buffer, Step[B], int]]:
    """Each use at which an access to its own buffer is pending, with that buffer and all such accesses as bits."""
    uses, things = list(filter(pending.bits_at, uses)), dict[Buffer | None, int]()
    for start in pending.starts if uses else ():
        buffer = buffer_at(flow, start)
        things[buffer] = things.get(buffer, 0) | pending.bits([start])
    for use in uses:
        if (buffer := buffer_at(flow, use)) and pending.bits_at(use) & things.get(buffer, 0):
            yield buffer, use, things[buffer]


@query
def users_of(function: Function) -> dict[Buffer | None, set[tuple[Operation, str]]]:
    """Every op that is given an address in a buffer, with the operand's name, but those that only derive one."""
    flow, users = flow_of(function), dict[Buffer | None, set[tuple[Operation, str]]]()
    operands = [
        (op, (name, operand))
        for op in flow.graph.node_of
        for name, group in op.statement.operand_groups.items()
        for operand in group
        if isinstance(operand.type, ADDRESS_TYPES) and not flow.addresses.derives_address(op)
    ]
    for step in flow.steps_of(operands):
        if address := flow.addresses.of(step.op.value(step.effect[1]), step.visit.pass_):
            users.setdefault(address.buffer, set()).add((step.op, step.effect[0]))
    return users


_footprints = query(lambda _: dict[object, Footprint | None]())


def footprint(flow: Flow, step: Step[Touches]) -> Footprint | None:
    known = _footprints(flow.function)
    if step not in known:
        known[step] = _measured(flow, step)
    return known[step]


def _measured(flow: Flow, step: Step[Touches]) -> Footprint | None:
    access, accessed = step.effect, step.op.statement.type_of(step.effect.name)
    address, threads = flow.address(step, access.name, access.indices), step.reach.threads
    is_packed = isinstance(accessed, MemRefType) and (bit_width(accessed.element) or 8) < 8
    width = flow.constant(step, access.width)
    if address is None or is_packed or (width is not None and width <= 0):
        return None
    if access.own_indices:
        if len(access.own_indices[0]) != flow.block.size:
            return None
        address = address.moved(element_distance(accessed, list(map(by_thread, access.own_indices))))
    if access.clipped:
        indices = flow.values.indices(step.op, access.indices, step.visit.pass_)
        for index, size in zip(indices, shape_of(accessed) or (), strict=False):
            if size and (numbers := index.numbers):
                threads &= flow.block.where(tuple(0 <= number < size for number in numbers))
    offset = address.offset
    unknown, known = offset.unknown, tuple(term for term in offset.terms if term[0].numbers)
    pattern = pattern_of(known, threads & flow.block.in_each_warp((1 << access.lanes) - 1))
    uniform = all(is_uniform(flow.function, symbol.value) for symbol, _ in unknown)
    return Footprint(pattern, offset.constant, width or 1, frozenset(unknown), uniform)


@lru_cache(maxsize=512)
def pattern_of(terms: Terms, threads: int) -> Pattern:
    starts, by_start = Sum(0, terms).known, dict[int, int]()
    for thread in members(threads):
        start = starts[thread % len(starts)]
        by_start[start] = by_start.get(start, 0) | 1 << thread
    return Pattern(sorted(by_start), by_start)


@lru_cache(maxsize=1024)
def _meetings(one: Pattern, width: int, other: Pattern, other_width: int, distance: int) -> tuple[Meeting, ...]:
    if not other.starts:
        return ()
    first = bisect_left(one.starts, other.starts[0] + distance - width + 1)
    found = []
    for start in one.starts[first : bisect_left(one.starts, other.starts[-1] + distance + other_width)]:
        low = bisect_left(other.starts, start - distance - other_width + 1)
        for near in other.starts[low : bisect_left(other.starts, start - distance + width)]:
            found.append((one.threads[start], other.threads[near], near + distance))
    return tuple(found)
