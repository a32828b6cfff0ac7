"""Reads of shared memory that another thread has written, with no barrier between."""

from __future__ import annotations

from collections.abc import Iterable

from nvvm_lsp.checks.facts.buffers import SYMBOL_READERS
from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any, note
from nvvm_lsp.checks.flow.memory import ASYNC_COPIES, READS, WRITES, accessed_operand
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.flow.pending import COMMIT, FINISH_ALL, START, Effect, Pending
from nvvm_lsp.checks.flow.reach import Reach
from nvvm_lsp.checks.functions import Function, Steps, is_kernel
from nvvm_lsp.checks.sync.async_copies import copies_in_flight
from nvvm_lsp.checks.sync.vocabulary import (
    BARRIERS,
    COPY_ARRIVAL,
    COPY_WAITS,
    MBARRIER_ARRIVALS,
    MBARRIER_WAITS,
    example_kernel,
)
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
    "A thread may read what another has written to shared memory only after a barrier that both take part in. After "
    "an async copy, the barrier must follow the wait. It is reported where constants and thread ids decide both "
    "addresses, so that two threads can be named.",
    wrong=example_kernel(_EXAMPLE.replace("nvvm.barrier", "")),
    right=example_kernel(_EXAMPLE),
    severity="warning",
)
# With atomics and fences, threads can build a barrier of their own.
_HANDMADE = ("llvm.atomicrmw", "llvm.cmpxchg", "llvm.fence", "memref.atomic_rmw", "nvvm.memory.barrier")
_ORDERING = (*BARRIERS, *MBARRIER_ARRIVALS, *MBARRIER_WAITS, COPY_ARRIVAL, *_HANDMADE)
_IN_LOCKSTEP = (".sync", "gpu.shuffle", "gpu.subgroup_", "gpu.rotate")  # parts of the names of ops that join a warp
_SCALAR_ACCESSES = ("llvm.", "memref.", "vector.", "nvvm.cp.", "nvgpu.device_async")
_UNORDERED = ("", "not_atomic")
_BUFFER_SOURCES = (*SYMBOL_READERS, "memref.alloc", "memref.alloca", "gpu.dynamic_shared_memory")


def analyse(function: Function) -> Steps:
    has_buffers = has_any(function, _BUFFER_SOURCES) or function.op.name.startswith("gpu.")
    if not (has_buffers and is_kernel(function.op) and has_any(function, READS)):
        return
    flow = (yield from flow_of(function)) if has_any(function, (*WRITES, *ASYNC_COPIES)) else None
    if flow is None or flow.block.size == 1:
        return
    plain = flow.named((*READS, *WRITES))
    signals = [op for op in plain if op.statement.flag("volatile_") or op.statement.case("ordering") not in _UNORDERED]
    orderings = flow.named(_ORDERING) + signals
    ordered = set(signals)
    reads = [op for op in flow.named(READS) if op not in ordered]
    stores = [op for op in flow.named(WRITES) if op not in ordered]
    effects = dict.fromkeys(stores, START) | dict.fromkeys(orderings, FINISH_ALL)
    yield from _races(flow, effects, reads, None)
    if copies := flow.named(ASYNC_COPIES):
        # A wait closes a group of copies, which the next barrier publishes.
        effects = dict.fromkeys(copies, START) | dict.fromkeys(flow.named(COPY_WAITS), COMMIT)
        effects |= dict.fromkeys(orderings, FINISH_ALL if COPY_ARRIVAL in function.ops else Effect(allows=0))
        if (yield from flow.all_threads_agree(flow.named(COPY_WAITS))):
            yield from _races(flow, effects, reads, (yield from copies_in_flight(flow)))


def _races(flow: Flow, effects: dict[Operation, Effect], reads: list[Operation], in_flight: Pending | None) -> Steps:
    written = yield from flow.memory.by_buffer(op for op, effect in effects.items() if effect.starts)
    written = {buffer: writes for buffer, writes in written.items() if buffer.space == SHARED}
    if not written:
        return
    pending = yield from Pending(flow.graph, effects).watch(reads)
    reported: set[Operation] = set()
    for buffer, suspects in (yield from flow.memory.by_buffer(filter(pending.any_at, reads))).items():
        things = pending.bits(written.get(buffer, ()))
        for read in suspects if things else ():
            writes = [op for op in pending.at(read, things) if not (in_flight and in_flight.holds(op, read))]
            race = yield from _race(flow, read, writes)
            if race and race[0] not in reported:
                write, reader, writer = race
                reported.add(write)
                place = "the wait for the copy" if in_flight else "the write"
                message = (
                    f"thread {reader} reads here what thread {writer} wrote to `{buffer.name}`, "
                    f"with no barrier after {place}; add one"
                )
                span = read.statement.span_of(accessed_operand(read))
                related = [note(write, f"thread {writer} writes it here")]
                yield read, SHARED_RACE.at(span, message, related=related)


def _race(flow: Flow, read: Operation, writes: Iterable[Operation]) -> Work[tuple[Operation, int, int] | None]:
    """A write, a thread that reads its bytes without having written any there itself, and the writing thread."""
    reaches = yield from flow.reaches(first_pass=True)
    reach = reaches.of(read)
    meetings: list[tuple[Operation, int, int, int]] = []
    own: dict[int | None, int] = {}  # the readers that wrote a place themselves; under None, all that they read
    compared: set[tuple[int, Reach]] = set()
    for write in writes:
        here, there = (yield from flow.footprint(read)), (yield from flow.footprint(write))
        if here is None or there is None or not here.shift_is_uniform or (id(there), reaches.of(write)) in compared:
            continue
        compared.add((id(there), reaches.of(write)))
        certain = reach.uniform and reaches.of(write).uniform and reach.goes_with(reaches.of(write))
        for readers, writers, start in here.meetings(there):
            place = None if there.width >= here.width else start
            own[place] = own.get(place, 0) | readers & writers
            meetings += [(write, readers, writers, start)] if certain and readers & ~writers else []
    lanes_may_sync = meetings and any(part in name for name in flow.function.ops for part in _IN_LOCKSTEP)
    warps = flow.block.groups(flow.block.everyone)
    for write, readers, writers, start in meetings:
        others = readers & ~own.get(None, 0) & ~own.get(start, 0)
        if others and (lanes_may_sync or not all(op.name.startswith(_SCALAR_ACCESSES) for op in (read, write))):
            others &= ~sum(warp for warp in warps if warp & writers)
        if others:
            return write, _lowest(others), _lowest(writers)
    return None


def _lowest(threads: int) -> int:
    return (threads & -threads).bit_length() - 1
