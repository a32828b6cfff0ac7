"""Member masks and thread counts that do not fit the threads that there are."""

from __future__ import annotations

from nvvm_lsp.checks.facts.declared import limited_ops
from nvvm_lsp.checks.facts.execution import always_runs, may_be_dead
from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.facts.launches import MOST_THREADS, WARP_SIZE, block_size
from nvvm_lsp.checks.facts.sizes import rounded_up
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.dialects.limits import LaneMask, ThreadCount
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation

_KERNEL = """
    llvm.func @step() attributes {{nvvm.kernel, nvvm.reqntid = array<i32: 64>}} {{
      %n = llvm.mlir.constant({} : i32) : i32
      {}
      llvm.return
    }}"""
MEMBER_MASK = Rule(
    "ptx/member-mask",
    "Every lane that runs a warp-level op must have its own bit set in the member mask, or the result is undefined. "
    "An empty mask is always wrong. A partial one is reported where all threads of a block of known size run the op.",
    severity="warning",
    wrong=_KERNEL.format(31, "nvvm.bar.warp.sync %n : i32"),
    right=_KERNEL.format(-1, "nvvm.bar.warp.sync %n : i32"),
)
BARRIER_THREADS = Rule(
    "ptx/barrier-threads",
    "A barrier waits for more threads than the block has, so it never opens.",
    severity="warning",
    wrong=_KERNEL.format(
        96, "%id = llvm.mlir.constant(1 : i32) : i32\n      nvvm.barrier id = %id number_of_threads = %n"
    ),
    right=_KERNEL.format(
        64, "%id = llvm.mlir.constant(1 : i32) : i32\n      nvvm.barrier id = %id number_of_threads = %n"
    ),
)


def analyse(function: Function) -> Steps:
    for kind, check in ((LaneMask, _check_mask), (ThreadCount, _check_count)):
        for entry in limited_ops(function, kind):
            if entry is None:
                yield None
                continue
            op, (limit, *_) = entry
            number = integers_of(function).constant(op, limit.name)
            if number is not None and not may_be_dead(function, op):
                yield from ((op, finding) for finding in check(function, op, limit.name, number))


def _check_mask(function: Function, op: Operation, name: str, mask: int) -> Findings:
    span, block = op.statement.span_of(name), block_size(function.op)
    if mask == 0:
        yield MEMBER_MASK.at(span, "this member mask is empty, but must have each lane that runs the op; -1 has all")
    elif block and block.exact and always_runs(function, op):
        missing = [lane for lane in range(min(block.threads, WARP_SIZE)) if not mask >> lane & 1]
        if missing:
            message = f"lane {missing[0]} runs this op, but the member mask {mask % (1 << 32):#x} leaves it out"
            yield MEMBER_MASK.at(span, f"{message}; -1 has all lanes", related=[block.note])


def _check_count(function: Function, op: Operation, name: str, count: int) -> Findings:
    block = block_size(function.op)
    most = block.threads if block else MOST_THREADS
    if count % WARP_SIZE == 0 and count > rounded_up(most, WARP_SIZE):  # a partial warp counts as a whole one
        message = f"this barrier needs {count} threads, but a block has no more than {most}, so it never opens"
        yield BARRIER_THREADS.at(op.statement.span_of(name), message, related=[block.note] if block else [])
