"""Member masks and thread counts that do not fit the threads that there are."""

from __future__ import annotations

from functools import partial

from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.flow import MOST_THREADS, Step, flow_of, lowest, proven, steps_in
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE
from nvvm_lsp.dialects.limits import LaneMask, ThreadCount
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.sizes import rounded_up

_KERNEL = """
    llvm.func @step() attributes {{nvvm.kernel, nvvm.reqntid = array<i32: 64>}} {{
      %n = llvm.mlir.constant({} : i32) : i32
      {}
      llvm.return
    }}"""
MEMBER_MASK = Rule(
    "ptx/member-mask",
    "Every lane that runs a warp-level op must have its own bit set in the member mask, or the result is undefined. "
    "An empty mask is always wrong. A partial one is reported in a kernel whose block has a known size.",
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


def check_participants(function: Function) -> Found:
    if is_device_code(function):
        yield from proven(steps_in(function, LaneMask), partial(_check_mask, function))
        yield from proven(steps_in(function, ThreadCount), partial(_check_count, function))


def _check_mask(function: Function, step: Step[LaneMask]) -> Findings:
    flow, span = flow_of(function), step.op.statement.span_of(step.effect.name)
    mask = flow.constant(step, step.effect.name)
    if mask == 0:
        yield MEMBER_MASK.at(span, "this member mask is empty, but must have each lane that runs the op; -1 has all")
    if mask and (missing := flow.certain_threads(step) & ~flow.block.in_each_warp(mask)):
        lane, bits = lowest(missing) % WARP_SIZE, mask % (1 << WARP_SIZE)
        message = f"lane {lane} runs this op, but the member mask {bits:#x} leaves it out"
        yield MEMBER_MASK.at(span, f"{message}; -1 has all lanes", related=flow.block.notes)


def _check_count(function: Function, step: Step[ThreadCount]) -> Findings:
    flow = flow_of(function)
    count, most = flow.constant(step, step.effect.name), flow.block.limit or MOST_THREADS
    if count and count % WARP_SIZE == 0 and count > rounded_up(most, WARP_SIZE):  # a partial warp counts as a whole one
        message = f"this barrier needs {count} threads, but a block has no more than {most}, so it never opens"
        yield BARRIER_THREADS.at(step.op.statement.span_of(step.effect.name), message, related=flow.block.notes)
