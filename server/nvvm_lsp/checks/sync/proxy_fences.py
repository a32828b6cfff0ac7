"""Bulk copies and tensor cores that read shared memory, and may not see the ordinary stores before them."""

from __future__ import annotations

from nvvm_lsp.checks.flow.memory import accesses, by_buffer, footprint
from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import flow_of, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.effects import (
    Fence,
    Reads,
    Writes,
)
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation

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
    "Bulk copies, TMA, wgmma and tcgen05 read shared memory through the async proxy, which a barrier does not order "
    "with ordinary stores. Put an async proxy fence between the stores and the op that reads them.",
    wrong=example_kernel(_EXAMPLE.replace(_FENCE, ""), threads=1),
    right=example_kernel(_EXAMPLE, threads=1),
    target="sm_90",
    severity="warning",
)


def check_proxy_fences(function: Function) -> Found:
    reads = accesses(function, Reads, "bulk", "tensor core")
    if not reads or not (writes := accesses(function, Writes, "plain")):
        return
    flow, reported = flow_of(function), set[Operation]()
    fences = steps_in(flow.function, Fence, lambda _, fence: fence.kind == "async proxy")
    # The writers may have their fence on a path that the reading thread does not take.
    partial_fences = [fence.position for fence in fences if not flow.all_threads_agree([fence])]
    writes = [write for write in writes if write.position > max(partial_fences[-1:], default=-1)]
    pending, written = Pending(flow, writes, reads, fences), by_buffer(flow, writes)
    for buffer, own in by_buffer(flow, filter(pending.bits_at, reads)).items():
        things = pending.bits(written.get(buffer, ()))
        for read in own if buffer and things else ():
            source = footprint(flow, read)
            takes_all = buffer and source and source.width == buffer.size
            missed = [
                one
                for one in pending.at(read, things)
                if takes_all or (source and source.meetings(footprint(flow, one)))
            ]
            if buffer and missed and not reported & {read.op, missed[-1].op}:
                reported |= {read.op, missed[-1].op}
                reader = "copy" if read.effect.route == "bulk" else "product"
                message = f"this {reader} may miss an earlier store to `{buffer.name}`; put `{_FENCE}` after the store"
                span, related = read.op.statement.span_of(read.effect.name), [note(missed[-1].op, "the store")]
                yield read.op, MISSING_PROXY_FENCE.at(span, message, related=related)
