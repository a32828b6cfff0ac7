"""Reads of shared memory that an async copy may still be writing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.flow.memory import accesses, by_buffer, footprint, users_of
from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import Flow, Step, flow_of, steps_in
from nvvm_lsp.checks.function import Found, Function, note, query
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.groups import Explainer, in_flight, waits_of
from nvvm_lsp.dialects.effects import (
    Arrives,
    AwaitsPhase,
    Barrier,
    Reads,
    Writes,
)
from nvvm_lsp.ir.findings import Finding, Related, Rule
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


class Copies(NamedTuple):
    """A function's `cp.async` copies and the reads that may see them."""

    starts: list[Step[Writes]]
    reads: list[Step[Reads]]
    in_flight: Pending[Writes]


@query
def copies_of(function: Function) -> Copies | None:
    starts = accesses(function, Writes, "cp.async")
    if not starts or not (reads := _reads(function)):
        return None
    flow = flow_of(function)
    reports = steps_in(flow.function, Arrives, lambda _, arrival: arrival.after_copies)
    ends = [*reports, *flow.steps(AwaitsPhase)] if reports else []
    return Copies(starts, reads, in_flight(flow, "cp.async", starts, reads, ends))


def check_copies(function: Function) -> Found:
    if copies := copies_of(function):
        flow = flow_of(function)
        explainer = Explainer(flow, "cp.async", copies.in_flight, "copy")
        for copy, read in _early_reads(flow, copies, waits_of(flow, "cp.async")):
            cause, related = explainer.cause(copy, read)
            yield _finding(read, f"an async copy may still be writing: {cause}", related)


def check_bulk_loads(function: Function) -> Found:
    if (loads := accesses(function, Writes, "bulk")) and (reads := _reads(function)):
        flow = flow_of(function)
        waits = flow.steps(AwaitsPhase)
        # Where only some threads wait, a barrier passes the news on to the others.
        ends: list[Step[Any]] = [*waits] if flow.all_threads_agree(waits) else [*waits, *flow.steps(Barrier)]
        for load, read in _early_reads(flow, Copies(loads, reads, Pending(flow, loads, reads, ends)), waits):
            cause = "a bulk copy may still be writing; wait on the copy's mbarrier first"
            yield _finding(read, cause, [note(load.op, "the copy")])


def _reads(function: Function) -> list[Step[Reads]]:
    return accesses(function, Reads, "plain", "atomic", "tensor core")


def _finding(read: Step[Reads], cause: str, related: list[Related]) -> tuple[Operation, Finding]:
    span = read.op.statement.span_of(read.effect.name)
    return read.op, COPY_IN_FLIGHT.at(span, f"this reads what {cause}", related=related)


def _early_reads(flow: Flow, copies: Copies, waits: list[Step[Any]]) -> Iterator[tuple[Step[Writes], Step[Reads]]]:
    """The first read that overtakes each copy. A read stands for all the copies that it overtakes."""
    pending, reported = copies.in_flight, set[Operation]()
    suspects = by_buffer(flow, filter(pending.bits_at, copies.reads))
    # Otherwise another thread's copy may have been awaited on a path that the reader does not take.
    wait_alike = flow.all_threads_agree(waits)
    for buffer, own in by_buffer(flow, copies.starts).items() if suspects else ():
        things = pending.bits(own)
        is_sole_source = wait_alike and buffer in suspects and _filled_only_by(flow, buffer, own)
        for read in suspects.get(buffer, ()):
            candidates = pending.at(read, things)
            early = [copy for copy in candidates if _overlap(flow, read, copy, any_thread=wait_alike)]
            if not early and is_sole_source and read.is_sure and pending.none_finished(read, things):
                early = candidates  # until one of them has landed, a read is too early wherever it points
            if early and read.op not in reported and early[0].op not in reported:
                yield early[0], read
            reported |= {step.op for step in (*candidates, read)} if early else set()


def _filled_only_by(flow: Flow, buffer: Buffer | None, copies: list[Step[Writes]]) -> bool:
    if not (flow.sees_everything and buffer and buffer.is_known):
        return False
    function, own = flow.function, {copy.op for copy in copies}
    users = users_of(function).get(buffer, ())
    return all(op in own or (function.find(op, Reads) and not function.find(op, Writes)) for op, _ in users)


def _overlap(flow: Flow, read: Step[Reads], copy: Step[Writes], *, any_thread: bool) -> bool:
    here = footprint(flow, read)
    meetings = here.meetings(footprint(flow, copy)) if here else ()
    return any((any_thread and here and here.shift_is_uniform) or readers & copiers for readers, copiers, _ in meetings)
