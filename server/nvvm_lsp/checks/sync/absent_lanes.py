"""Warp-level ops whose member mask names lanes that do not get to them."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Step, flow_of, lowest, proven, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE
from nvvm_lsp.dialects.limits import LaneMask
from nvvm_lsp.ir.findings import Findings, Rule

_SHUFFLE = """
    %all = llvm.mlir.constant(-1 : i32) : i32
    %half = llvm.mlir.constant(65535 : i32) : i32
    %lanes = llvm.mlir.constant(16 : i32) : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %is_low = llvm.icmp "ult" %thread, %lanes : i32
    scf.if %is_low {
      nvvm.bar.warp.sync MASK : i32
    }
    nvvm.barrier
"""
ABSENT_LANES = Rule(
    "sync/absent-lanes",
    "A shuffle, a vote or any other op with a member mask waits for every lane in the mask that has not returned. "
    "Where a branch keeps some of those lanes away, the result is undefined and the warp can hang.",
    wrong=example_kernel(_SHUFFLE.replace("MASK", "%all")),
    right=example_kernel(_SHUFFLE.replace("MASK", "%half")),
    severity="warning",
)


def check_absent_lanes(function: Function) -> Found:
    steps = [step for step in steps_in(function, LaneMask) if step.reach.split]
    # Lanes on different paths may meet in two ops of the same kind, or in a call.
    paths: dict[str, set[int]] = {}
    for step in steps:
        paths.setdefault(step.op.name, set()).add(step.reach.threads)
    unseen = {step.reach.threads for step in flow_of(function).unknown} if steps else set()

    def check(step: Step[LaneMask]) -> Findings:
        flow, reach = flow_of(function), step.reach
        mask = flow.constant(step, step.effect.name)
        named = flow.block.in_each_warp(mask or 0) & flow.block.whole_warps(reach.threads)
        absent = named & ~reach.threads & ~(reach.finished if function.is_kernel else 0)
        for others in paths[step.op.name] | unseen:
            absent &= -1 if others & reach.threads else ~others
        if absent and reach.split and mask:
            message = (
                f"the member mask {mask % (1 << WARP_SIZE):#x} names lane {lowest(absent) % WARP_SIZE}, which does not "
                "get here; move the op out of the branch, or name only the lanes that take it"
            )
            span = step.op.statement.span_of(step.effect.name)
            yield ABSENT_LANES.at(span, message, related=[note(reach.split, "the threads part here")])

    yield from proven(steps, check)
