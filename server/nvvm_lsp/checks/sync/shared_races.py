"""A read and a write of the same shared memory by two threads, with no barrier between."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nvvm_lsp.checks.facts.buffers import Buffer, has_known_buffers
from nvvm_lsp.checks.facts.uses import matters
from nvvm_lsp.checks.flow.graph import loops_around
from nvvm_lsp.checks.flow.memory import A, accesses, buffer_at, by_buffer, footprint, users_of
from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import Flow, Step, flow_of, in_order, steps_in
from nvvm_lsp.checks.flow.thread_block import lowest
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.async_copies import copies_of
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.groups import waits_of
from nvvm_lsp.dialects.effects import (
    Arrives,
    AwaitsPhase,
    Barrier,
    Fence,
    JoinsLanes,
    Reads,
    Touches,
    Writes,
)
from nvvm_lsp.ir.findings import Finding, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import (
    SHARED,
)

_EXAMPLE = """
    %last = llvm.mlir.constant(127 : i32) : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %mirror = llvm.sub %last, %thread : i32
    %own = llvm.getelementptr %shared[%thread] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %other = llvm.getelementptr %shared[%mirror] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store %thread, %own : i32, !llvm.ptr<3>
    nvvm.barrier
    %seen = llvm.load %other : !llvm.ptr<3> -> i32
"""
SHARED_RACE = Rule(
    "sync/shared-race",
    "A thread may read what another has written to shared memory, or overwrite what another has read, only after a "
    "barrier that both take part in. So a loop that refills a tile needs two barriers in each pass. After an async "
    "copy, the barrier must follow the wait. Threads must not store different values to one place either. It is "
    "reported where constants, thread ids and loop counters decide the addresses, so that two threads can be named.",
    wrong=example_kernel(_EXAMPLE.replace("nvvm.barrier", "")),
    right=example_kernel(_EXAMPLE),
    severity="warning",
)


def check_races(function: Function) -> Found:
    is_possible = function.is_kernel and function.has(Reads) and function.has(Writes)
    if not is_possible or not has_known_buffers(function):
        return
    flow = flow_of(function)
    reads, stores = accesses(function, Reads, "plain"), accesses(function, Writes, "plain")
    if flow.block.size == 1 or not reads:
        return
    orderings, copies, reported = _orderings(flow), copies_of(function), set[Operation]()
    yield from _reads_after(flow, Pending(flow, stores, reads, orderings), stores, reads, reported)
    if copies and flow.all_threads_agree(waits := waits_of(flow, "cp.async")):
        # A wait closes a group of copies, which the next barrier publishes.
        through_mbarrier = any(arrival.after_copies for _, arrival in function.declaring(Arrives))
        ends, publishing = (orderings, {}) if through_mbarrier else ([], dict.fromkeys(orderings, 0))
        unpublished = Pending(flow, copies.starts, reads, ends, waits, publishing)
        yield from _reads_after(flow, unpublished, copies.starts, reads, reported, copies.in_flight)
    yield from _writes_after(
        flow, reads, sorted(stores + (copies.starts if copies else []), key=in_order), orderings, reported
    )


def _orderings(flow: Flow) -> list[Step[Any]]:
    """The steps that can order one thread's accesses before another's. With atomics, threads can build a barrier."""
    function = flow.function
    found: list[Step[Any]] = [
        *steps_in(flow.function, Barrier, lambda _, one: one.scope != "warp"),
        *flow.steps(Arrives),
        *flow.steps(AwaitsPhase),
    ]
    atomics = steps_in(flow.function, Reads, lambda _, read: read.route == "atomic")
    if heeded := [read for read in atomics if any(matters(function, value) for value in read.op.results())]:
        found += [
            *steps_in(flow.function, Fence, lambda _, fence: fence.kind == "memory"),
            *(read for read in heeded if read.effect.acquires),
        ]
    return found


def _shared(flow: Flow, steps: Iterable[Step[A]]) -> dict[Buffer, list[Step[A]]]:
    return {buffer: own for buffer, own in by_buffer(flow, steps).items() if buffer and buffer.space == SHARED}


def _reads_after(
    flow: Flow,
    pending: Pending[Writes],
    writes: list[Step[Writes]],
    reads: list[Step[Reads]],
    reported: set[Operation],
    in_flight: Pending[Writes] | None = None,
) -> Found:
    """Copies that are still `in_flight` have a rule of their own."""
    suspects = _shared(flow, filter(pending.bits_at, reads))
    for buffer, own in _shared(flow, writes).items() if suspects else ():
        things = pending.bits(own)
        for read in suspects.get(buffer, ()):
            candidates = pending.at(read, things & ~(in_flight.bits_at(read) if in_flight else 0))
            is_new = read.op not in reported and any(write.op not in reported for write in candidates)
            if is_new and (race := _race(flow, read, candidates)) and race[0].op not in reported:
                write, reader, writer = race
                reported |= {read.op, *(one.op for one in candidates)}
                things &= ~pending.bits_at(read)  # one barrier publishes them all
                place = "the wait for the copy" if in_flight else "the write"
                message = (
                    f"thread {reader} reads here what thread {writer} wrote to `{buffer.name}`, "
                    f"with no barrier after {place}; add one"
                )
                yield _at(read, message, note(write.op, f"thread {writer} writes it here"))


def _writes_after(
    flow: Flow,
    reads: list[Step[Reads]],
    writes: list[Step[Writes]],
    orderings: list[Step[Any]],
    reported: set[Operation],
) -> Found:
    pending = Pending(flow, reads, writes, orderings)
    suspects = _shared(flow, filter(pending.bits_at, writes))
    for buffer, own in _shared(flow, reads).items() if suspects else ():
        things = pending.bits(own)
        for write in suspects.get(buffer, ()):
            candidates = [] if write.op in reported else pending.at(write, things)
            for read in (read for read in reversed(candidates) if read.op not in reported):
                if (race := _race(flow, read, [write])) and not _stores_the_same_again(flow, write, read):
                    reported |= {write.op, *(one.op for one in candidates)}
                    _, reader, writer = race
                    when = " in an earlier pass" * _is_of_earlier_pass(read, write)
                    message = (
                        f"thread {writer} overwrites here what thread {reader} may still be reading from "
                        f"`{buffer.name}`{when}; put a barrier after the read"
                    )
                    yield _at(write, message, note(read.op, f"thread {reader} reads it here"))
                    break


def _is_of_earlier_pass(read: Step[Reads], write: Step[Writes]) -> bool:
    """Whether the read is in an earlier pass of a loop around both."""
    shared = set(loops_around(read.visit.node)).intersection(loops_around(write.visit.node))
    return any(read.visit.pass_.current(loop) is not write.visit.pass_.current(loop) for loop in shared)


def _stores_the_same_again(flow: Flow, write: Step[Writes], read: Step[Reads]) -> bool:
    """Whether each pass stores the same value, so that the read gets that value either way."""
    value = write.op.value(write.op.statement.operand(write.effect.value)) if write.effect.value else None
    if value is None or flow.graph.loop_of(value) or not _is_of_earlier_pass(read, write):
        return False
    users = users_of(flow.function).get(buffer_at(flow, write), ())
    return all(op is write.op or not flow.function.find(op, Writes) for op, _ in users)


def _at(step: Step[Touches], message: str, *related: Related) -> tuple[Operation, Finding]:
    return step.op, SHARED_RACE.at(step.op.statement.span_of(step.effect.name), message, related=related)


def _race(flow: Flow, read: Step[Reads], writes: list[Step[Writes]]) -> tuple[Step[Writes], int, int] | None:
    """A write, a thread that reads its bytes without writing any there itself, and the writing thread."""
    here = footprint(flow, read)
    if here is None or not (here.shift_is_uniform and read.reach.uniform):
        return None
    meetings: list[tuple[Step[Writes], int, int, int]] = []
    own: dict[int | None, int] = {}  # the readers that write a place themselves; under None, all that they read
    for there, write in reversed({footprint(flow, write): write for write in writes}.items()):
        for readers, writers, start in here.meetings(there):
            place = None if there and there.width >= here.width else start
            own[place] = own.get(place, 0) | readers & writers
            meetings += [(write, readers, writers, start)] if write.reach.uniform and readers & ~writers else []
    for write, readers, writers, start in meetings:
        others = readers & ~own.get(None, 0) & ~own.get(start, 0)
        if others and (read.effect.for_warp or write.effect.for_warp or flow.function.has(JoinsLanes)):
            others &= ~flow.block.whole_warps(writers)
        if others:
            return write, lowest(others), lowest(writers)
    return None
