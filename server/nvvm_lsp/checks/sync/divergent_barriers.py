"""Barriers that only some of their threads get to."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Flow, Step, flow_of, proven, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.effects import Barrier
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.sizes import rounded_up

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
    "All lanes of a warp must run the same barrier op, and a barrier waits for as many threads as it counts, "
    "or without a count for the whole block or cluster. Whole warps may take different paths if each path has its "
    "barrier, and threads may return early.",
    wrong=example_kernel(_EXAMPLE.replace("INSIDE", "nvvm.barrier").replace("AFTER", "")),
    right=example_kernel(_EXAMPLE.replace("INSIDE", "").replace("AFTER", "nvvm.barrier")),
    severity="warning",
)


def check_barriers(function: Function) -> Found:
    barriers = steps_in(function, Barrier, lambda _, barrier: barrier.scope != "warp")
    if not barriers:
        return
    flow = flow_of(function)
    everyone, partners = flow.block.everyone, dict[object, list[Step[Barrier]]]()
    for step in barriers:
        partners.setdefault(_identity(flow, step), []).append(step)
    takers = {identity: _takers(flow, steps) for identity, steps in partners.items()}
    common = [step for step in barriers if step.effect.waits and step.reach.threads == everyone]
    last_of_all = [step for step in common if not step.effect.count][-1:]

    def check(step: Step[Barrier]) -> Findings:
        reach, barrier, span = step.reach, step.effect, step.op.statement.name_span
        if reach.split is None or not reach.threads:
            return
        absent = everyone & ~reach.threads & ~(reach.returned if function.is_kernel else 0)
        related = [note(reach.split, "the threads part here")]
        if barrier.aligned and (torn := absent & flow.block.whole_warps(reach.threads)):
            other = torn.bit_length() - 1
            one = (reach.threads & flow.block.whole_warps(1 << other)).bit_length() - 1
            message = (
                f"thread {one} gets to this barrier when thread {other} of the same warp does not, which is undefined "
                "and can hang; move it to where all threads run it equally often"
            )
            yield DIVERGENT_BARRIER.at(span, message, related=related)
        found = takers[_identity(flow, step)]
        if not (absent and barrier.waits and found) or flow.unknown or None in partners:
            return
        count, is_alone = found
        if barrier.count:
            needed = flow.constant(step, barrier.count)
            if needed and count < needed <= rounded_up(flow.block.size, WARP_SIZE) and flow.certain_threads(step):
                message = f"this barrier needs {needed} threads, but at most {count} get to it, so it never opens"
                yield DIVERGENT_BARRIER.at(step.op.statement.span_of(barrier.count), message, related=related)
        elif is_alone and any(flow.graph.always_leads_to(step.visit.node, one.visit.node) for one in last_of_all):
            message = f"this barrier is for all threads of the {barrier.scope}, but only {reach.threads.bit_count()} of"
            message += f" a block's {flow.block.size} get here, while the others wait at a later one; move it out"
            advice = ", or give it an id and a thread count" * (barrier.scope == "block")
            related.append(note(last_of_all[0].op, "a later barrier of all threads"))
            yield DIVERGENT_BARRIER.at(span, message + advice, related=related)

    yield from proven(barriers, check)


def _identity(flow: Flow, step: Step[Barrier]) -> object:
    """Which barrier it is; None where that is not known."""
    return step.effect.scope if step.effect.scope == "cluster" else flow.constant(step, step.effect.id or 0)


def _takers(flow: Flow, steps: list[Step[Barrier]]) -> tuple[int, bool] | None:
    """The most threads that one barrier counts at once, and whether only one part of the block has it to itself."""
    waiting = arriving = 0
    for step in steps:
        warps = flow.block.whole_warps(step.reach.threads)
        waiting |= warps * step.effect.waits
        arriving += rounded_up(warps.bit_count(), WARP_SIZE) * (not step.effect.waits)
        if not step.reach.uniform or (step.visit.pass_.repeats and not step.effect.waits and step.effect.count):
            return None
    parts = {step.reach.threads | step.reach.returned for step in steps if step.effect.arrives}
    parts.discard(flow.block.everyone)
    return rounded_up(waiting.bit_count(), WARP_SIZE) + arriving, len(parts) == 1
