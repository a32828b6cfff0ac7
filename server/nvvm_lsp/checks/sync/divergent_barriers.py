"""Barriers that only some of a block's threads get to."""

from __future__ import annotations

from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any, note
from nvvm_lsp.checks.flow.reach import Reach
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.vocabulary import BARRIERS, BLOCK_BARRIERS, example_kernel
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation

_EXAMPLE = """
    %zero = llvm.mlir.constant(0 : i32) : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %is_first = llvm.icmp "eq" %thread, %zero : i32
    scf.if %is_first {
      llvm.store %zero, %out : i32, !llvm.ptr<1>
      INSIDE
    }
    AFTER
"""
DIVERGENT_BARRIER = Rule(
    "sync/divergent-barrier",
    "All lanes of a warp must run the same barrier op, and a barrier without a thread count waits for the whole "
    "block. Whole warps may take different paths if each path has its barrier, and threads may return early.",
    wrong=example_kernel(_EXAMPLE.replace("INSIDE", "nvvm.barrier").replace("AFTER", "")),
    right=example_kernel(_EXAMPLE.replace("INSIDE", "").replace("AFTER", "nvvm.barrier")),
    severity="warning",
)
_ALIGNED = (*BLOCK_BARRIERS, "nvvm.barrier.arrive")


def analyse(function: Function) -> Steps:
    flow = (yield from flow_of(function)) if has_any(function, _ALIGNED) else None
    if flow is None:
        return
    reaches, barriers = (yield from flow.reaches()), flow.named(BARRIERS)
    everyone = flow.block.everyone
    reached: dict[Operation, Reach] = {}
    for op in barriers:
        reached[op] = _with_passes(flow, op, reaches.of(op))
        yield None
    takers = {reach.threads | reach.returned for reach in reached.values() if reach.uniform}
    # No other set of warps has barriers, which could be the partners of these.
    unpaired = len(takers - {everyone}) == 1 and all(reach.uniform for reach in reached.values())
    common = [op for op in barriers if _is_for_all(op) and reached[op].threads == everyone][-1:]
    for op, reach in reached.items():
        yield None
        if reach.split is None or not reach.threads or not (op.name in _ALIGNED or op.statement.flag("aligned")):
            continue
        absent = everyone & ~reach.threads & ~(reach.returned if flow.is_kernel else 0)
        related = [note(reach.split, "the threads part here")]
        warps = zip(flow.block.groups(reach.threads), flow.block.groups(absent), strict=True)
        if torn := next(((inside, outside) for inside, outside in warps if inside and outside), None):
            one, other = (threads.bit_length() - 1 for threads in torn)
            message = (
                f"thread {one} gets to this barrier when thread {other} of the same warp does not, which is undefined "
                "and can hang; move it to where all threads run it equally often"
            )
            yield op, DIVERGENT_BARRIER.at(op.statement.name_span, message, related=related)
        elif absent and unpaired and _is_for_all(op) and not flow.graph.unknown and _precedes(flow, op, common):
            message = (
                f"this barrier is for all {flow.block.size} threads, but only {reach.threads.bit_count()} get here, "
                "so it pairs up with a later barrier of the others; move it out, or give it an id and a thread count"
            )
            related.append(note(common[0], "a later barrier of all threads"))
            yield op, DIVERGENT_BARRIER.at(op.statement.name_span, message, related=related)


def _is_for_all(op: Operation) -> bool:
    return op.name in BLOCK_BARRIERS and not op.statement.has("numberOfThreads")


def _precedes(flow: Flow, op: Operation, common: list[Operation]) -> bool:
    graph = flow.graph
    return any(graph.postdominators.dominates(graph.node_of(later), graph.node_of(op)) for later in common)


def _with_passes(flow: Flow, op: Operation, reach: Reach) -> Reach:
    """In a counted loop, only the threads with the most passes get to the barrier every time."""
    loop = flow.graph.node_of(op).loop
    counted = flow.graph.counted_loops.get(loop.header) if loop else None
    if counted is None or counted.name != "scf.for" or not flow.graph.runs_in_every_pass(op, counted):
        return reach
    low, high, step = (flow.values.operand(counted, name) for name in ("lowerBound", "upperBound", "step"))
    if not (low and high and step) or min(step) <= 0 or max(map(len, (low, high, step))) == 1:
        return reach
    bounds = zip(*map(flow.values.each, (low, high, step)), strict=True)
    passes = [-((first - last) // stride) * (reach.threads >> n & 1) for n, (first, last, stride) in enumerate(bounds)]
    most = max(passes)
    threads = reach.threads & flow.values.threads_where(tuple(count == most for count in passes))
    return reach if threads == reach.threads else reach._replace(threads=threads, split=counted)
