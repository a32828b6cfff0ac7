"""Bulk copies out of shared memory that may not see the ordinary stores before them."""

from __future__ import annotations

from nvvm_lsp.checks.flow.facts import flow_of, has_any, note
from nvvm_lsp.checks.flow.memory import BULK_STORES, WRITES, accessed_operand
from nvvm_lsp.checks.flow.pending import FINISH_ALL, START, Pending
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.vocabulary import example_kernel
from nvvm_lsp.ir.findings import Rule

_FENCE = "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}"
_EXAMPLE = f"""
    %bytes = llvm.mlir.constant(16 : i32) : i32
    llvm.store %bytes, %shared : i32, !llvm.ptr<3>
    {_FENCE}
    nvvm.cp.async.bulk.global.shared.cta %out, %shared, %bytes : !llvm.ptr<1>, !llvm.ptr<3>
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
"""
MISSING_PROXY_FENCE = Rule(
    "sync/missing-proxy-fence",
    "Bulk and TMA copies read memory through the async proxy, which a barrier does not order with ordinary stores. "
    "Put an async proxy fence between the stores to shared memory and the copy that sends them out.",
    wrong=example_kernel(_EXAMPLE.replace(_FENCE, ""), threads=1),
    right=example_kernel(_EXAMPLE, threads=1),
    target="sm_90",
    severity="warning",
)
_FENCES = ("nvvm.fence.proxy", "nvvm.fence.proxy.sync_restrict")
_OTHER_PROXIES = ("alias", "async.global")


def analyse(function: Function) -> Steps:
    flow = (yield from flow_of(function)) if has_any(function, BULK_STORES) and has_any(function, WRITES) else None
    if flow is None:
        return
    copies, writes = flow.named(BULK_STORES), flow.named(WRITES)
    fences = [op for op in flow.named(_FENCES) if op.statement.case("kind") not in _OTHER_PROXIES]
    effects = dict.fromkeys(writes, START) | dict.fromkeys(fences, FINISH_ALL)
    if fences and not (yield from flow.all_threads_agree(fences)):
        # The writers may have their fence on a path that the copying thread does not take.
        effects = {op: effect for op, effect in effects.items() if effect != START or flow.block.size == 1}
    pending = yield from Pending(flow.graph, effects).watch(copies)
    written = yield from flow.memory.by_buffer(op for op in writes if op in effects)
    reaches = yield from flow.reaches(first_pass=True)
    for buffer, sent in (yield from flow.memory.by_buffer(filter(pending.any_at, copies))).items():
        things = pending.bits(written.get(buffer, ()))
        for copy in sent:
            takes_all = buffer.size is not None and flow.memory.width(copy) == buffer.size
            source = yield from flow.footprint(copy)
            for write in pending.at(copy, things):
                target = yield from flow.footprint(write)
                overlap = takes_all or (source and target and any(source.meetings(target)))
                if overlap and reaches.of(write).goes_with(reaches.of(copy)):
                    message = f"this copy may miss an earlier store to `{buffer.name}`; put `{_FENCE}` after the store"
                    span = copy.statement.span_of(accessed_operand(copy))
                    yield copy, MISSING_PROXY_FENCE.at(span, message, related=[note(write, "the store")])
                    break
