"""Reads of shared memory that an async copy may still be writing."""

from __future__ import annotations

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any, note
from nvvm_lsp.checks.flow.memory import ASYNC_COPIES, BULK_LOADS, READS, accessed_operand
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
_DESCRIPTOR = "nvgpu.warpgroup.generate.descriptor"  # takes a tile's address, but neither writes nor hands it on


def analyse(function: Function) -> Steps:
    started = has_any(function, ASYNC_COPIES) or has_any(function, BULK_LOADS)
    flow = (yield from flow_of(function)) if started and has_any(function, READS) else None
    if flow is None:
        return
    if has_any(function, ASYNC_COPIES):
        pending = yield from copies_in_flight(flow)
        commits, waits = flow.named(COPY_COMMITS), flow.named(COPY_WAITS)
        for read, copy in (yield from _early_reads(flow, pending, flow.named(ASYNC_COPIES), waits)):
            yield read, _explained(flow, pending, read, copy, commits, waits)
    if loads := flow.named(BULK_LOADS):
        waits = flow.named(MBARRIER_WAITS)
        # Where only some threads wait, a barrier passes the news on to the others.
        enders = waits if (yield from flow.all_threads_agree(waits)) else waits + flow.named(BARRIERS)
        effects = dict.fromkeys(loads, START) | dict.fromkeys(enders, FINISH_ALL)
        pending = yield from Pending(flow.graph, effects).watch(flow.named(READS))
        for read, load in (yield from _early_reads(flow, pending, loads, waits)):
            message = "this reads what a bulk copy may still be writing; wait on the copy's mbarrier first"
            span = read.statement.span_of(accessed_operand(read))
            yield read, COPY_IN_FLIGHT.at(span, message, related=[note(load, "the copy")])


def copies_in_flight(flow: Flow) -> Work[Pending]:
    """The `cp.async` copies, at each read."""
    if COPY_IN_FLIGHT not in flow.function.shared:
        effects = {op: copy_effect(op) for op in flow.named((*ASYNC_COPIES, *COPY_COMMITS, *COPY_WAITS))}
        if COPY_ARRIVAL in flow.function.ops:
            effects |= dict.fromkeys(flow.named((COPY_ARRIVAL, *MBARRIER_WAITS)), FINISH_ALL)
        flow.function.shared[COPY_IN_FLIGHT] = yield from Pending(flow.graph, effects).watch(flow.named(READS))
    pending: Pending = flow.function.shared[COPY_IN_FLIGHT]
    return pending


def _early_reads(
    flow: Flow, pending: Pending, copies: list[Operation], waits: list[Operation]
) -> Work[list[tuple[Operation, Operation]]]:
    """Each with the copy that it overtakes. Of a copy's reads only the first counts."""
    suspects = [read for read in flow.named(READS) if pending.any_at(read)]
    if not suspects:
        return []
    reaches = yield from flow.reaches(first_pass=True)
    # Otherwise another thread's copy may have been awaited on a path that the reader does not take.
    wait_alike = yield from flow.all_threads_agree(waits)
    copies_into = yield from flow.memory.by_buffer(copies)
    found: dict[Operation, Operation] = {}
    for buffer, reads in (yield from flow.memory.by_buffer(suspects)).items():
        if buffer not in copies_into:
            continue
        things = pending.bits(copies_into[buffer])
        sole_source = wait_alike and (yield from _filled_only_by(flow, buffer, copies_into[buffer]))
        for read in reads:
            is_empty = sole_source and pending.none_finished(read, things)
            for copy in pending.at(read, things):
                meets = reaches.of(copy).goes_with(reaches.of(read))
                if meets and (is_empty or (yield from _overlap(flow, read, copy, any_thread=wait_alike))):
                    found.setdefault(copy, read)
                    break
            yield None
    return [(read, copy) for copy, read in found.items()]


def _filled_only_by(flow: Flow, buffer: Buffer, copies: list[Operation]) -> Work[bool]:
    """Then, until one of them has landed, a read is too early wherever it points."""
    if not flow.is_kernel or flow.graph.unknown or buffer.kind in ("argument", "unknown"):
        return False
    own, users = set(copies), (yield from flow.memory.users())
    return all(op in own or op.name in READS or op.name == _DESCRIPTOR for op, _ in users.get(buffer, ()))


def _overlap(flow: Flow, read: Operation, copy: Operation, *, any_thread: bool) -> Work[bool]:
    here, there = (yield from flow.footprint(read)), (yield from flow.footprint(copy))
    if here is None or there is None:
        return False
    any_thread &= here.shift_is_uniform
    return any(any_thread or readers & copiers for readers, copiers in here.meetings(there))


def _explained(
    flow: Flow, pending: Pending, read: Operation, copy: Operation, commits: list[Operation], waits: list[Operation]
) -> Finding:
    related = [note(copy, "the copy")]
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
    span = read.statement.span_of(accessed_operand(read))
    return COPY_IN_FLIGHT.at(span, f"this reads what an async copy may still be writing: {cause}", related=related)
