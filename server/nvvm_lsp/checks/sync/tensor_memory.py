"""Kernels that end with tensor memory still allocated."""

from __future__ import annotations

from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.flow.facts import Flow, flow_of, note
from nvvm_lsp.checks.flow.nodes import RETURNS, Work
from nvvm_lsp.checks.flow.pending import FINISH_ALL, START, Pending
from nvvm_lsp.checks.functions import Function, Steps, is_kernel
from nvvm_lsp.checks.sync.vocabulary import example_kernel
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation

_ALLOCATING = """
    %columns = llvm.mlir.constant(32 : i32) : i32
    nvvm.tcgen05.alloc %shared, %columns : !llvm.ptr<3>, i32
    nvvm.barrier
    %tile = llvm.load %shared : !llvm.ptr<3> -> !llvm.ptr<6>
"""
TENSOR_MEMORY_LEAK = Rule(
    "sync/tensor-memory-leak",
    "A kernel must give back all of its tensor memory with `nvvm.tcgen05.dealloc` before it ends.",
    wrong=example_kernel(_ALLOCATING, threads=32),
    right=example_kernel(f"{_ALLOCATING}    nvvm.tcgen05.dealloc %tile, %columns : !llvm.ptr<6>, i32", threads=32),
    target="sm_100a",
    severity="warning",
)
_ALLOC, _DEALLOC = "nvvm.tcgen05.alloc", "nvvm.tcgen05.dealloc"


def analyse(function: Function) -> Steps:
    flow = (yield from flow_of(function)) if _ALLOC in function.ops and is_kernel(function.op) else None
    if flow is None:
        return
    allocations, releases, ends = flow.named([_ALLOC]), flow.named([_DEALLOC]), flow.named((*RETURNS, "nvvm.exit"))
    effects = dict.fromkeys(allocations, START) | dict.fromkeys(releases, FINISH_ALL)
    pending = yield from Pending(flow.graph, effects).watch(ends)
    reaches = yield from flow.reaches()
    leaks: dict[Operation, Operation] = {}
    for end in ends:
        # Where only some warps end here, others may free the memory.
        if not (releases or flow.graph.unknown) or (yield from flow.all_threads_agree([end])):
            leaks |= {op: end for op in pending.at(end) if reaches.of(op).goes_with(reaches.of(end))}
        yield None
    for allocation, end in leaks.items():
        message = f"the kernel can end with this tensor memory still allocated; free it with `{_DEALLOC}`"
        related = [note(end, "the kernel ends here")]
        yield allocation, TENSOR_MEMORY_LEAK.at(allocation.statement.name_span, message, related=related)
    if not leaks and releases and (totals := (yield from _column_totals(flow, allocations, releases))):
        message = f"the kernel allocates {totals[0]} columns of tensor memory, but frees at most {totals[1]}"
        related = [note(op, "this frees some") for op in releases]
        yield allocations[-1], TENSOR_MEMORY_LEAK.at(allocations[-1].statement.name_span, message, related=related)


def _column_totals(flow: Flow, allocations: list[Operation], releases: list[Operation]) -> Work[tuple[int, int] | None]:
    """Those that are certainly allocated and those that may be freed, where the first are more."""
    reaches, integers = (yield from flow.reaches()), integers_of(flow.function)
    columns = {op: integers.constant(op, "nCols") or 0 for op in allocations + releases}
    warps = {op: sum(map(bool, flow.block.groups(reaches.of(op).threads))) for op in columns}
    if flow.graph.unknown or any(flow.graph.node_of(op).loop or columns[op] <= 0 for op in releases):
        return None
    taken = sum(columns[op] for op in allocations if warps[op] and not reaches.of(op).conditions)
    freed = sum(columns[op] * warps[op] for op in releases)
    return (taken, freed) if flow.block.is_exact and taken > freed else None
