"""Waits on the cluster's barrier by threads that have not arrived at it."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Pending, Step, flow_of, proven, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.effects import Barrier
from nvvm_lsp.ir.findings import Findings, Rule

WAIT_WITHOUT_ARRIVE = Rule(
    "sync/cluster-wait-without-arrive",
    "`nvvm.cluster.wait` ends once every thread of the cluster has arrived, and that includes the one that waits. "
    "Each wait needs an arrive of its own before it.",
    wrong=example_kernel("nvvm.cluster.wait"),
    right=example_kernel("nvvm.cluster.arrive\nnvvm.cluster.wait"),
    target="sm_90",
    severity="warning",
)


def check_cluster_waits(function: Function) -> Found:
    steps = steps_in(function, Barrier, lambda _, barrier: barrier.scope == "cluster")
    if not (waits := [step for step in steps if step.effect.waits and not step.effect.arrives]):
        return
    flow = flow_of(function)
    pending = Pending(flow, waits, waits, [step for step in steps if step.effect.arrives])

    def check(wait: Step[Barrier]) -> Findings:
        earlier = [step for step in pending.at(wait) if flow.always_before(step, wait)][-1:]
        if earlier or (function.is_kernel and pending.none_finished(wait)):
            since = " since its last wait" if earlier else ""
            message = f"this hangs, as the thread has not arrived{since}; put `nvvm.cluster.arrive` before it"
            related = [note(step.op, "the last wait") for step in earlier]
            yield WAIT_WITHOUT_ARRIVE.at(wait.op.statement.name_span, message, related=related)

    yield from proven(waits, check)
