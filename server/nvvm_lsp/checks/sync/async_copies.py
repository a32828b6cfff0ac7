"""Reads of shared memory that an async copy may still be writing."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any, note
from nvvm_lsp.checks.flow.memory import ASYNC_COPIES, BULK_LOADS, READS, TILE_DESCRIPTOR, accessed_operand
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.flow.pending import FINISH_ALL, START, Pending
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.vocabulary import (
    BARRIERS,
    COPY_ARRIVAL,
    COPY_COMMITS,
    COPY_WAITS,
    MBARRIER_WAITS,
    copy_effect,
    example_kernel,
    groups_allowed,
)
from nvvm_lsp.ir.findings import Finding, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import counted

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
_WGMMA = "nvgpu.warpgroup.mma"
_READERS = (*READS, _WGMMA)


class _Read(Record):
    op: Operation
    span: Span
    addressed_by: Operation  # the op itself, or the one that made its tile's descriptor


def analyse(function: Function) -> Steps:
    started = has_any(function, ASYNC_COPIES) or has_any(function, BULK_LOADS)
    flow = (yield from flow_of(function)) if started and has_any(function, _READERS) else None
    if flow is None:
        return
    if has_any(function, ASYNC_COPIES):
        pending = yield from copies_in_flight(flow)
        commits, waits = flow.named(COPY_COMMITS), flow.named(COPY_WAITS)
        for copy, read in (yield from _early_reads(flow, pending, flow.named(ASYNC_COPIES), waits)).items():
            yield read.op, _explained(flow, pending, read, copy, commits, waits)
    if loads := flow.named(BULK_LOADS):
        waits = flow.named(MBARRIER_WAITS)
        # Where only some threads wait, a barrier passes the news on to the others.
        enders = waits if (yield from flow.all_threads_agree(waits)) else waits + flow.named(BARRIERS)
        effects = dict.fromkeys(loads, START) | dict.fromkeys(enders, FINISH_ALL)
        pending = yield from Pending(flow.graph, effects).watch(flow.named(_READERS))
        for load, read in (yield from _early_reads(flow, pending, loads, waits)).items():
            message = "this reads what a bulk copy may still be writing; wait on the copy's mbarrier first"
            yield read.op, COPY_IN_FLIGHT.at(read.span, message, related=[note(load, "the copy")])


def copies_in_flight(flow: Flow) -> Work[Pending]:
    """The `cp.async` copies, at each read."""
    if COPY_IN_FLIGHT not in flow.function.shared:
        effects = {op: copy_effect(op) for op in flow.named((*ASYNC_COPIES, *COPY_COMMITS, *COPY_WAITS))}
        if COPY_ARRIVAL in flow.function.ops:
            effects |= dict.fromkeys(flow.named((COPY_ARRIVAL, *MBARRIER_WAITS)), FINISH_ALL)
        flow.function.shared[COPY_IN_FLIGHT] = yield from Pending(flow.graph, effects).watch(flow.named(_READERS))
    pending: Pending = flow.function.shared[COPY_IN_FLIGHT]
    return pending


def _reads(flow: Flow, op: Operation) -> Iterator[_Read]:
    if op.name in READS:
        yield _Read(op, op.statement.span_of(accessed_operand(op)), op)
        return
    for operand in map(op.statement.operand, ("descriptorA", "descriptorB")):
        value = op.value(operand)
        source = value.defined_by if value else None
        if source and source.name == TILE_DESCRIPTOR and source in flow.graph.positions:
            yield _Read(op, operand.span, source)


def _early_reads(
    flow: Flow, pending: Pending, copies: list[Operation], waits: list[Operation]
) -> Work[dict[Operation, _Read]]:
    """The first read that overtakes each copy."""
    found: dict[Operation, _Read] = {}
    suspects = [read for op in flow.named(_READERS) if pending.any_at(op) for read in _reads(flow, op)]
    if not suspects:
        return found
    reaches = yield from flow.reaches(first_pass=True)
    # Otherwise another thread's copy may have been awaited on a path that the reader does not take.
    wait_alike = yield from flow.all_threads_agree(waits)
    targets: dict[Buffer | None, tuple[int, bool]] = {}
    for buffer, own in (yield from flow.memory.by_buffer(copies)).items():
        targets[buffer] = pending.bits(own), wait_alike and (yield from _filled_only_by(flow, buffer, own))
    for read in suspects:
        things, sole_source = targets.get(flow.memory.buffer(read.addressed_by), (0, False))
        is_empty = sole_source and pending.none_finished(read.op, things)
        for copy in pending.at(read.op, things):
            meets = reaches.of(copy).goes_with(reaches.of(read.op))
            if meets and (is_empty or (yield from _overlap(flow, read.addressed_by, copy, any_thread=wait_alike))):
                found.setdefault(copy, read)
                break
        yield None
    return found


def _filled_only_by(flow: Flow, buffer: Buffer, copies: list[Operation]) -> Work[bool]:
    """Then, until one of them has landed, a read is too early wherever it points."""
    if not flow.is_kernel or flow.graph.unknown or buffer.kind in ("argument", "unknown"):
        return False
    own, users = set(copies), (yield from flow.memory.users())
    return all(op in own or op.name in READS or op.name == TILE_DESCRIPTOR for op, _ in users.get(buffer, ()))


def _overlap(flow: Flow, read: Operation, copy: Operation, *, any_thread: bool) -> Work[bool]:
    here, there = (yield from flow.footprint(read)), (yield from flow.footprint(copy))
    if here is None or there is None:
        return False
    any_thread &= here.shift_is_uniform
    return any(any_thread or readers & copiers for readers, copiers, _ in here.meetings(there))


def _explained(
    flow: Flow, pending: Pending, early: _Read, copy: Operation, commits: list[Operation], waits: list[Operation]
) -> Finding:
    read, related = early.op, [note(copy, "the copy")]
    commit = flow.between(commits, copy, read)[:1] if pending.is_committed(copy, read) else []
    wait = flow.between(waits, (commit or [copy])[0], read)[-1:]
    is_nvgpu = copy.name.startswith("nvgpu.")
    committing, awaiting = COPY_COMMITS[is_nvgpu], list(COPY_WAITS)[is_nvgpu]
    related += [note(op, "its group is committed here") for op in commit]
    if not commit:
        cause = f"it is in no group yet, so no wait covers it; add `{committing}`"
        cause += " before the wait" if wait else f" and `{awaiting}`"
        related += [note(op, "this waits only for committed groups") for op in wait]
    elif wait:
        allowed = counted(groups_allowed(wait[0]), "group")
        cause = f"the wait leaves the newest {allowed} in flight, and that includes the copy's; lower its count"
        related.append(note(wait[0], f"this leaves {allowed} in flight"))
    else:
        cause = f"nothing has waited for its group; add `{awaiting}`"
    return COPY_IN_FLIGHT.at(
        early.span, f"this reads what an async copy may still be writing: {cause}", related=related
    )
