"""Reads of shared memory that an async copy may still be writing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.flow import Flow, Pending, Step, Steps, accesses, flow_of, footprint, suspects, users_of
from nvvm_lsp.checks.function import Found, Function, note, query
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.groups import Groups
from nvvm_lsp.dialects.effects import Arrives, AwaitsPhase, Barrier, Reads, Route, Writes
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation

_EXAMPLE = """
    nvvm.cp.async.shared.global %shared, %out, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group COUNT
    %first = llvm.load %shared : !llvm.ptr<3> -> i32
"""
COPY_IN_FLIGHT = Rule(
    "sync/copy-in-flight",
    "What an async copy writes can be read only once a wait has covered it. For `cp.async` that takes a commit, then "
    "a wait whose count is at most the number of groups committed after the copy's own; a barrier does not wait for "
    "copies. For a bulk or TMA load it takes a wait on its mbarrier.",
    wrong=example_kernel(_EXAMPLE.replace("COUNT", "1"), threads=1),
    right=example_kernel(_EXAMPLE.replace("COUNT", "0"), threads=1),
    severity="warning",
)
_READING: tuple[Route, ...] = ("plain", "atomic", "tensor core")


@query
def copies_of(function: Function) -> tuple[Groups[Writes], list[Step[Reads]]] | None:
    """A function's `cp.async` copies, and the reads that may see them."""
    if not (starts := accesses(function, Writes, "cp.async")) or not (reads := accesses(function, Reads, *_READING)):
        return None
    flow = flow_of(function)
    arrivals = flow.steps(Arrives, lambda arrival: arrival.after_copies)
    return Groups(flow, "cp.async", starts, reads, [*arrivals, *flow.steps(AwaitsPhase)] if arrivals else []), reads


def check_copies(function: Function) -> Found:
    if found := copies_of(function):
        copies, reads = found
        for copy, read in _early_reads(flow_of(function), copies, reads, copies.waits):
            cause, related = copies.cause(copy, read)
            yield read.report(COPY_IN_FLIGHT, f"this reads what an async copy may still be writing: {cause}", *related)


def check_bulk_loads(function: Function) -> Found:
    if (loads := accesses(function, Writes, "bulk")) and (reads := accesses(function, Reads, *_READING)):
        flow = flow_of(function)
        waits = flow.steps(AwaitsPhase)
        # Where only some threads wait, a barrier passes the news on to the others.
        pending = Pending(flow, loads, reads, [*waits, *(() if flow.all_threads_agree(waits) else flow.steps(Barrier))])
        for load, read in _early_reads(flow, pending, reads, waits):
            message = "this reads what a bulk copy may still be writing; wait on the copy's mbarrier first"
            yield read.report(COPY_IN_FLIGHT, message, note(load.op, "the copy"))


def _early_reads(
    flow: Flow, pending: Pending[Writes], reads: list[Step[Reads]], waits: Steps
) -> Iterator[tuple[Step[Writes], Step[Reads]]]:
    """The first read that overtakes each copy. A read stands for all the copies that it overtakes."""
    # Otherwise another thread's copy may have been awaited on a path that the reader does not take.
    wait_alike, reported = flow.all_threads_agree(waits), set[Operation]()
    is_sole_source = cache(lambda buffer: wait_alike and _filled_only_by(flow, buffer, pending.starts))
    for buffer, read, things in suspects(flow, pending, reads):
        candidates = pending.at(read, things)
        early = [copy for copy in candidates if _overlap(flow, read, copy, any_thread=wait_alike)]
        if not early and read.is_sure and pending.none_finished(read, things) and is_sole_source(buffer):
            early = candidates  # until one of them has landed, a read is too early wherever it points
        if early and read.op not in reported and early[0].op not in reported:
            yield early[0], read
        reported |= {step.op for step in (*candidates, read)} if early else set()


def _filled_only_by(flow: Flow, buffer: Buffer, copies: list[Step[Writes]]) -> bool:
    if not (flow.sees_everything and buffer.is_known):
        return False
    function, own = flow.function, {copy.op for copy in copies}
    users = users_of(function).get(buffer, ())
    return all(op in own or (function.find(op, Reads) and not function.find(op, Writes)) for op, _ in users)


def _overlap(flow: Flow, read: Step[Reads], copy: Step[Writes], *, any_thread: bool) -> bool:
    here = footprint(flow, read)
    meetings = here.meetings(footprint(flow, copy)) if here else ()
    return any((any_thread and here and here.shift_is_uniform) or readers & copiers for readers, copiers, _ in meetings)
