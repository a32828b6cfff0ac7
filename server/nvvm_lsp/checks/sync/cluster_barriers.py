"""Waits on the cluster's barrier by threads that have not arrived at it."""

from __future__ import annotations

from nvvm_lsp.checks.flow.facts import flow_of, note
from nvvm_lsp.checks.flow.pending import FINISH_ALL, START, Pending
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.vocabulary import CLUSTER_ARRIVALS, example_kernel
from nvvm_lsp.ir.findings import Rule

WAIT_WITHOUT_ARRIVE = Rule(
    "sync/cluster-wait-without-arrive",
    "`nvvm.cluster.wait` ends once every thread of the cluster has arrived, and that includes the one that waits. "
    "Each wait needs an arrive of its own before it.",
    wrong=example_kernel("nvvm.cluster.wait"),
    right=example_kernel("nvvm.cluster.arrive\nnvvm.cluster.wait"),
    target="sm_90",
    severity="warning",
)
_WAIT = "nvvm.cluster.wait"


def analyse(function: Function) -> Steps:
    flow = (yield from flow_of(function)) if _WAIT in function.ops else None
    if flow is None:
        return
    waits = flow.named([_WAIT])
    effects = dict.fromkeys(waits, START) | dict.fromkeys(flow.named(CLUSTER_ARRIVALS), FINISH_ALL)
    pending = yield from Pending(flow.graph, effects).watch(waits)
    for wait in waits:
        earlier = [op for op in pending.at(wait) if flow.graph.always_before(op, wait)][:1]
        if earlier or (flow.is_kernel and pending.nothing_finished_since_entry(wait)):
            since = " since its last wait" if earlier else ""
            message = f"this hangs, as the thread has not arrived{since}; put `nvvm.cluster.arrive` before it"
            related = [note(op, "the last wait") for op in earlier]
            yield wait, WAIT_WITHOUT_ARRIVE.at(wait.statement.name_span, message, related=related)
        yield None
