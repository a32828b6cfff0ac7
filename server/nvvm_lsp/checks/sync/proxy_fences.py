"""Bulk copies and tensor cores that read shared memory, and may not see the ordinary stores before them."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Pending, accesses, flow_of, footprint, suspects
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.dialects.effects import Fence, Reads, Writes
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
    fences = flow.steps(Fence, lambda fence: fence.kind == "async proxy")
    # The writers may have their fence on a path that the reading thread does not take.
    partial_fences = [fence.position for fence in fences if not flow.all_threads_agree([fence])]
    writes = [write for write in writes if write.position > max(partial_fences[-1:], default=-1)]
    pending = Pending(flow, writes, reads, fences)
    for buffer, read, things in suspects(flow, pending, reads):
        source, missed = footprint(flow, read), pending.at(read, things)
        if not (source and source.width == buffer.size):
            missed = [write for write in missed if source and source.meetings(footprint(flow, write))]
        if missed and not reported & {read.op, missed[-1].op}:
            reported |= {read.op, missed[-1].op}
            reader = "copy" if read.effect.route == "bulk" else "product"
            fence = _FENCE if read.op.statement.release < 24 else "nvvm.fence.proxy <async.shared>, space = <cta>"
            message = f"this {reader} may miss an earlier store to `{buffer.name}`; put `{fence}` after the store"
            yield read.report(MISSING_PROXY_FENCE, message, note(missed[-1].op, "the store"))
