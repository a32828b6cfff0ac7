"""Kernels that end with tensor memory still allocated."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Flow, Pending, Step, flow_of, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.effects import FreesTensorMemory, Stops, TakesTensorMemory
from nvvm_lsp.ir.findings import Rule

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


def check_tensor_memory(function: Function) -> Found:
    if not function.is_kernel or not (allocations := steps_in(function, TakesTensorMemory)):
        return
    flow = flow_of(function)
    releases, ends = flow.steps(FreesTensorMemory), flow.steps(Stops, lambda stop: not stop.fails)
    pending = Pending(flow, allocations, ends, releases)
    # Where only some warps end, others may free the memory.
    ends = [end for end in ends if not (releases or flow.unknown) or flow.all_threads_agree([end])]
    leaks = {taken.op: (taken, end.op) for end in ends for taken in pending.at(end)}
    for leak, end_op in leaks.values():
        message = f"the kernel can end with this tensor memory still allocated; free it with `{leak.effect.release}`"
        yield leak.report(TENSOR_MEMORY_LEAK, message, note(end_op, "the kernel ends here"))
    freed = [_columns(flow, step) for step in releases]
    taken = sum(flow.constant(step, step.effect.columns) or 0 for step in allocations if not step.reach.conditions)
    if not leaks and flow.sees_everything and flow.block.is_exact and freed and all(freed) and taken > sum(freed):
        message = f"the kernel allocates {taken} columns of tensor memory, but frees at most {sum(freed)}"
        yield allocations[-1].report(
            TENSOR_MEMORY_LEAK, message, *(note(one.op, "this frees some") for one in releases)
        )


def _columns(flow: Flow, release: Step[FreesTensorMemory]) -> int:
    """How many all of its warps free; 0 where that is not known."""
    each = 0 if release.visit.pass_.repeats else max(flow.constant(release, release.effect.columns) or 0, 0)
    return each * sum(map(bool, flow.block.groups(release.reach.threads)))
