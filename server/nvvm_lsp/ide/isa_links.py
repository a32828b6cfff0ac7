"""Where NVIDIA's PTX ISA manual describes each op."""

from __future__ import annotations

_MANUAL = "https://docs.nvidia.com/cuda/parallel-thread-execution/index.html"
_MOVE = "data-movement-and-conversion-instructions"
_SYNC = "parallel-synchronization-and-communication-instructions"
_WARP_MATRIX = "warp-level-matrix-instructions"
_WARPGROUP_MATRIX = "asynchronous-warpgroup-level-matrix-instructions"
# By the start of the op's name after its dialect. The longest match counts.
_SECTIONS = {
    "bar.warp.sync": f"{_SYNC}-bar-warp-sync",
    "barrier": f"{_SYNC}-bar",
    "breakpoint": "miscellaneous-instructions-brkpt",
    "cluster.": f"{_SYNC}-barrier-cluster",
    "clusterlaunchcontrol.query": f"{_SYNC}-clusterlaunchcontrol-query-cancel",
    "clusterlaunchcontrol.try": f"{_SYNC}-clusterlaunchcontrol-try-cancel",
    "convert.": f"{_MOVE}-cvt",
    "cp.async.": f"{_MOVE}-cp-async",
    "cp.async.bulk.": f"{_MOVE}-cp-async-bulk",
    "cp.async.bulk.commit": f"{_MOVE}-cp-async-bulk-commit-group",
    "cp.async.bulk.prefetch": f"{_MOVE}-cp-async-bulk-prefetch",
    "cp.async.bulk.tensor.": f"{_MOVE}-cp-async-bulk-tensor",
    "cp.async.bulk.tensor.prefetch": f"{_MOVE}-cp-async-bulk-prefetch-tensor",
    "cp.async.bulk.tensor.reduce": f"{_MOVE}-cp-reduce-async-bulk-tensor",
    "cp.async.bulk.wait": f"{_MOVE}-cp-async-bulk-wait-group",
    "cp.async.mbarrier": f"{_SYNC}-cp-async-mbarrier-arrive",
    "device_async": f"{_MOVE}-cp-async",
    "dot.accumulate.2way": "integer-arithmetic-instructions-dp2a",
    "dot.accumulate.4way": "integer-arithmetic-instructions-dp4a",
    "elect.": f"{_SYNC}-elect-sync",
    "exit": "control-flow-instructions-exit",
    "fence.": f"{_SYNC}-membar",
    "griddepcontrol": f"{_SYNC}-griddepcontrol",
    "ldmatrix": f"{_WARP_MATRIX}-ldmatrix",
    "mapa": f"{_MOVE}-mapa",
    "match.": f"{_SYNC}-match-sync",
    "mbarrier.": f"{_SYNC}-mbarrier-init",
    "mbarrier.arrive": f"{_SYNC}-mbarrier-arrive",
    "mbarrier.arrive_drop": f"{_SYNC}-mbarrier-arrive-drop",
    "mbarrier.complete_tx": f"{_SYNC}-mbarrier-complete-tx",
    "mbarrier.expect_tx": f"{_SYNC}-mbarrier-expect-tx",
    "mbarrier.inval": f"{_SYNC}-mbarrier-inval",
    "mbarrier.t": f"{_SYNC}-mbarrier-test-wait-try-wait",
    "memory.barrier": f"{_SYNC}-membar",
    "mma.": f"{_WARP_MATRIX}-mma",
    "mma.sp.": f"{_WARP_MATRIX}-for-sparse-mma",
    "nanosleep": "miscellaneous-instructions-nanosleep",
    "pmevent": "miscellaneous-instructions-pmevent",
    "prefetch": f"{_MOVE}-prefetch-prefetchu",
    "prmt": f"{_MOVE}-prmt",
    "rcp": "floating-point-instructions-rcp",
    "read.ptx.sreg.": "special-registers",
    "redux.": f"{_SYNC}-redux-sync",
    "setmaxregister": "miscellaneous-instructions-setmaxnreg",
    "shfl.": f"{_MOVE}-shfl-sync",
    "st.bulk": f"{_MOVE}-st-bulk",
    "stmatrix": "warp-level-matrix-store-instruction-stmatrix",
    "tcgen05.": "tcgen05-memory-alloc-manage-instructions",
    "tcgen05.commit": "tcgen-async-sync-operations-commit",
    "tcgen05.cp": "tensorcore-5th-generation-instructions-tcgen05-cp",
    "tcgen05.fence": "tensorcore-5th-generation-instructions-tcgen05-fence",
    "tcgen05.ld": "tcgen05-instructions-tcgen05-ld",
    "tcgen05.mma": "tcgen05-mma-instructions-mma",
    "tcgen05.mma.sp": "tcgen05-mma-instructions-mma-sp",
    "tcgen05.mma.ws": "tcgen05-mma-instructions-mma-ws",
    "tcgen05.mma.ws.sp": "tcgen05-mma-instructions-mma-ws-sp",
    "tcgen05.mma_smem_desc": "tcgen05-shared-memory-descriptor",
    "tcgen05.shift": "tcgen05-instructions-tcgen05-shift",
    "tcgen05.st": "tcgen05-instructions-tcgen05-st",
    "tcgen05.wait": "tcgen05-instructions-tcgen05-wait",
    "tma.": "tensor-map",
    "tma.async.": f"{_MOVE}-cp-async-bulk-tensor",
    "vote.": f"{_SYNC}-vote-sync",
    "warpgroup.": _WARPGROUP_MATRIX,
    "wgmma.": _WARPGROUP_MATRIX,
    "wgmma.commit": f"{_WARPGROUP_MATRIX}-wgmma-commit-group",
    "wgmma.fence": f"{_WARPGROUP_MATRIX}-wgmma-fence",
    "wgmma.wait": f"{_WARPGROUP_MATRIX}-wgmma-wait-group",
    "wmma.": _WARP_MATRIX,
}


def isa_link(op: str) -> str | None:
    """None for an op of another dialect than nvvm and nvgpu."""
    dialect, _, mnemonic = op.partition(".")
    if dialect not in ("nvvm", "nvgpu"):
        return None
    start = max((start for start in _SECTIONS if mnemonic.startswith(start)), key=len, default=None)
    return f"{_MANUAL}#{_SECTIONS[start]}" if start else _MANUAL
