"""A read and a write of the same shared memory by two threads, with no barrier between."""

from __future__ import annotations

from typing import Any

from nvvm_lsp.checks.facts.buffers import has_known_buffers
from nvvm_lsp.checks.facts.uses import matters
from nvvm_lsp.checks.flow import (
    Flow,
    Pending,
    Step,
    accesses,
    buffer_at,
    flow_of,
    footprint,
    in_order,
    loops_around,
    lowest,
    suspects,
    users_of,
)
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.async_copies import copies_of
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.compilers import compiled_for
from nvvm_lsp.dialects.effects import Arrives, AwaitsPhase, Barrier, Fence, JoinsLanes, Reads, Writes
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import SHARED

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
    if not (function.is_kernel and has_known_buffers(function) and (reads := accesses(function, Reads, "plain"))):
        return
    found = list(_races(function, reads))
    if found and compiled_for(function.op).chip:
        # A compiler leaves unused loads for a later pass to drop. A person who writes one is about to use it.
        used = [read for read in reads if not (got := read.op.results()) or any(matters(function, one) for one in got)]
        found = list(_races(function, used)) if used else []
    yield from found


def _races(function: Function, reads: list[Step[Reads]]) -> Found:
    flow, stores, reported = flow_of(function), accesses(function, Writes, "plain"), set[Operation]()
    orderings, (copies, _) = _orderings(flow), copies_of(function) or (None, None)
    yield from _reads_after(flow, Pending(flow, stores, reads, orderings), None, reads, reported)
    if copies and flow.all_threads_agree(copies.waits):
        # A wait closes a group of copies, which the next barrier publishes.
        ends = orderings if flow.steps(Arrives, lambda arrival: arrival.after_copies) else []
        unpublished = Pending(flow, copies.starts, reads, ends, copies.waits, dict.fromkeys(orderings, 0))
        yield from _reads_after(flow, unpublished, copies, reads, reported)
    writes = sorted(stores + (copies.starts if copies else []), key=in_order)
    yield from _writes_after(flow, Pending(flow, reads, writes, orderings), writes, reported)


def _orderings(flow: Flow) -> list[Step[Any]]:
    """The steps that can order one thread's accesses before another's. With atomics, threads can build a barrier."""
    barriers = flow.steps(Barrier, lambda barrier: barrier.scope != "warp")
    atomics = flow.steps(Reads, lambda read: read.route == "atomic")
    heeded = [read for read in atomics if any(matters(flow.function, value) for value in read.op.results())]
    fences = flow.steps(Fence, lambda fence: heeded and fence.kind == "memory")
    acquiring = [read for read in heeded if read.effect.acquires]
    return [*barriers, *flow.steps(Arrives), *flow.steps(AwaitsPhase), *fences, *acquiring]


def _reads_after(
    flow: Flow,
    pending: Pending[Writes],
    copies: Pending[Writes] | None,
    reads: list[Step[Reads]],
    reported: set[Operation],
) -> Found:
    """The `copies` that are still in flight have a rule of their own."""
    told = 0  # the writes that one barrier before a reported read would publish, so that it gets one finding
    for buffer, read, things in suspects(flow, pending, reads):
        things &= pending.bits_at(read) & ~(copies.bits_at(read) if copies else 0)
        reported |= {read.op} if things & told else set()
        candidates = pending.at(read, things) if buffer.space == SHARED and read.op not in reported else []
        if (race := _race(flow, read, candidates)) and race[0].op not in reported:
            (write, reader, writer), told = race, told | things
            reported |= {read.op, write.op}
            place = "the wait for the copy" if copies else "the write"
            message = f"thread {reader} reads here what thread {writer} wrote to `{buffer.name}`, with no barrier after"
            related = note(write.op, f"thread {writer} writes it here")
            yield read.report(SHARED_RACE, f"{message} {place}; add one", related)


def _writes_after(flow: Flow, pending: Pending[Reads], writes: list[Step[Writes]], reported: set[Operation]) -> Found:
    for buffer, write, things in suspects(flow, pending, writes):
        candidates = pending.at(write, things) if buffer.space == SHARED and write.op not in reported else []
        for read in (read for read in reversed(candidates) if read.op not in reported):
            if (race := _race(flow, read, [write])) and not _stores_the_same_again(flow, write, read):
                reported |= {write.op, *(one.op for one in candidates)}
                (_, reader, writer), when = race, " in an earlier pass" * _is_of_earlier_pass(read, write)
                message = f"thread {writer} overwrites here what thread {reader} may still be reading"
                message += f" from `{buffer.name}`{when}; put a barrier after the read"
                yield write.report(SHARED_RACE, message, note(read.op, f"thread {reader} reads it here"))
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


def _race(flow: Flow, read: Step[Reads], writes: list[Step[Writes]]) -> tuple[Step[Writes], int, int] | None:
    """A write, a thread that reads its bytes without writing any there itself, and the writing thread."""
    here = footprint(flow, read) if writes else None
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
