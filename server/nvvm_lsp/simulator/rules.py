"""What a simulated launch can show. This module loads no NumPy, since `check` reads the codes too."""

from __future__ import annotations

from nvvm_lsp.ir.findings import INTERNAL, Rule
from nvvm_lsp.simulator.rule_examples import example


def _rule(name: str, manual: str, body: str, wrong: str, right: str, target: str = "sm_90a", **frame: str) -> Rule:
    """The two examples differ in what stands for HERE."""
    wrong, right = (example(body.replace("HERE", part), **frame) for part in (wrong, right))
    return Rule(f"run/{name}", manual, wrong, right, target=target)


_EXCHANGE = """
    %own = llvm.getelementptr %shared[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store %t, %own : i32, !llvm.ptr<3>
    {}
    %partner = llvm.xor %t, %c32 : i32
    %other = llvm.getelementptr %shared[%partner] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %value = llvm.load %other : !llvm.ptr<3> -> i32
    %result = llvm.getelementptr %out[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %value, %result : i32, !llvm.ptr
"""
_BULK_STORE = """
    %zeros = llvm.mlir.zero : vector<4xi32>
    llvm.store %zeros, %shared : vector<4xi32>, !llvm.ptr<3>
    {fence}
    %global = llvm.addrspacecast %out : !llvm.ptr to !llvm.ptr<1>
    nvvm.cp.async.bulk.global.shared.cta %global, %shared, %c16 : !llvm.ptr<1>, !llvm.ptr<3>
    nvvm.cp.async.bulk.commit.group
    {wait}
"""
_FENCE = "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}"
_BULK_WAIT = "nvvm.cp.async.bulk.wait_group 0"
_PHASE = """
    %first = llvm.icmp "eq" %t, %c0 : i32
    scf.if %first {
      nvvm.mbarrier.init %shared, HERE : !llvm.ptr<3>, i32
    }
    nvvm.barrier
    nvvm.mbarrier.arrive %shared : !llvm.ptr<3>
    nvvm.mbarrier.try_wait.parity %shared, %c0, %c1000 : !llvm.ptr<3>, i32, i32
"""
_STORE_AT = """
    %at = llvm.getelementptr %out[HERE] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.store %c1, %at : i32, !llvm.ptr
"""
_SUMS = "!llvm.struct<(f32, f32, f32, f32)>"

RACE = _rule(
    "race",
    "Two threads, or a thread and an asynchronous operation, touch the same bytes, one of them writes, and nothing "
    "orders the two. It is found whichever came first in the run. Two atomics do not race, and neither do two stores "
    "of the same value.",
    _EXCHANGE.format("HERE"),
    "",
    "nvvm.barrier",
)
PROXY_FENCE = _rule(
    "missing-proxy-fence",
    "Bulk copies, TMA, wgmma and tcgen05 read through the async proxy, and see an ordinary store only if an async "
    "proxy fence lies between the two. A tensor map that the kernel has written needs a fence of its own.",
    _BULK_STORE.format(fence="HERE", wait=_BULK_WAIT),
    "",
    _FENCE,
    launch="--block 1",
)
COPY_IN_FLIGHT = _rule(
    "copy-in-flight",
    "A block ends while a bulk copy or a TMA copy may still read or write its shared memory, which by then may belong "
    "to another block.",
    _BULK_STORE.format(fence=_FENCE, wait="HERE"),
    "",
    _BULK_WAIT,
    launch="--block 1",
)
DEADLOCK = _rule(
    "deadlock",
    "No thread can go on: each has exited, waits at a barrier, or repeats a loop in which nothing changes. The notes "
    "say who else waits for what.",
    _PHASE,
    "%c128",
    "%c64",
)
MBARRIER = _rule(
    "mbarrier",
    "An mbarrier is used before it is initialized, gets more arrivals or bytes than a phase expects, or can run so far "
    "ahead of a waiting thread that the thread misses its phase.",
    _PHASE,
    "%c32",
    "%c64",
)
BARRIER = _rule(
    "barrier",
    "A barrier has an id or a count that cannot be, or two groups of warps use one id at the same time.",
    "nvvm.barrier id = %c1 number_of_threads = HERE",
    "%c64",
    "%c128",
    launch="--block 128",
)
DIVERGENCE = _rule(
    "divergence",
    "A barrier, a shuffle or an aligned instruction is reached by only some of the threads that must run it together. "
    "Threads that have exited are missed only by the matrix instructions and by those of tcgen05.",
    """
    %some = llvm.icmp "ult" %t, HERE : i32
    scf.if %some {
      nvvm.barrier id = %c1 number_of_threads = %c32
    }
    nvvm.barrier
    """,
    "%c16",
    "%c32",
)
BOUNDS = _rule(
    "out-of-bounds",
    "An access lies outside its buffer or variable, or goes through a pointer to nothing. The dynamic shared memory "
    "counts as one variable, and so do a function's local variables.",
    _STORE_AT,
    "256",
    "252",
)
ALIGNMENT = _rule(
    "misaligned",
    "An address is not a multiple of the size of its access, or of what the instruction asks: 128 bytes for the tile "
    "of a TMA copy, 64 for its tensor map, 16 for a bulk copy.",
    _STORE_AT,
    "2",
    "4",
)
WRONG_SPACE = _rule(
    "wrong-space",
    "An instruction gets a pointer into a state space that it cannot use.",
    """
    %pointer = llvm.addrspacecast %out : !llvm.ptr to !llvm.ptr<HERE>
    llvm.store volatile %c1, %pointer : i32, !llvm.ptr<HERE>
    """,
    "3",
    "1",
)
ABSENT_BLOCK = _rule(
    "absent-block",
    "A thread uses the shared memory of another block of its cluster, which may not have started yet or may have "
    "exited. A cluster barrier before the first such access, and one after the last, rule that out.",
    """
    nvvm.cluster.arrive
    nvvm.cluster.wait
    %remote = nvvm.mapa %shared, %c0 : !llvm.ptr<3> -> !llvm.ptr<7>
    llvm.store volatile %c1, %remote : i32, !llvm.ptr<7>
    HERE
    """,
    "",
    "nvvm.cluster.arrive\n    nvvm.cluster.wait",
    launch="--grid 2 --cluster 2 --block 32",
)
UNINITIALIZED = _rule(
    "uninitialized",
    "A value from shared, local or tensor memory that nothing has written decides an output, an address or a branch. "
    "So does one that a shuffle takes from an absent lane. Loading such a value and then discarding it is no fault.",
    _EXCHANGE.format("nvvm.barrier").replace("%t, %c32", "%t, HERE"),
    "%c32",
    "%c1",
    launch="--block 32",
)
WGMMA = _rule(
    "wgmma",
    "A wgmma has no fence before it, or its result is used before a wait has covered it.",
    f"""
    %zero = llvm.mlir.zero : vector<4xi32>
    llvm.store %zero, %shared : vector<4xi32>, !llvm.ptr<3>
    %address = llvm.ptrtoint %shared : !llvm.ptr<3> to i32
    %start = llvm.lshr %address, %c4 : i32
    %tile = llvm.zext %start : i32 to i64
    %zeros = llvm.mlir.zero : {_SUMS}
    {_FENCE}
    nvvm.barrier
    HERE
    %sums = nvvm.wgmma.mma_async %tile, %tile, %zeros, #nvvm.shape<m = 64, n = 8, k = 16>,
        D [<f32>, <one>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : {_SUMS} -> {_SUMS}
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    """,
    "",
    "nvvm.wgmma.fence.aligned",
    launch="--block 128",
)
SPARSE_METADATA = _rule(
    "sparse-metadata",
    "Four bits of a sparse product's metadata name the same position twice, which leaves the result undefined.",
    """
    %b = arith.constant dense<1.0> : vector<2x2xf16>
    %kept = arith.constant dense<HERE> : vector<2xi16>
    %d = nvgpu.mma.sp.sync(%b, %b, %b) metadata(%kept) {mmaShape = [16, 8, 16]}
      : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %first = vector.extract %d[0, 0] : f16 from vector<2x2xf16>
    llvm.store %first, %out : f16, !llvm.ptr
    """,
    "0x5555",
    "0x4444",
    launch="--block 32",
)
REGISTERS = _rule(
    "register-budget",
    "`setmaxnreg` increases to fewer registers than the warp has, or decreases to more. A warp that asks for "
    "registers which no other ever gives up is a `run/deadlock`.",
    "nvvm.setmaxregister decrease 40\nnvvm.setmaxregister HERE 64",
    "decrease",
    "increase",
    launch="--block 128",
    attributes=", nvvm.maxnreg = 96 : i32",
)
TENSOR_MEMORY = _rule(
    "tensor-memory",
    "Tensor memory is used outside what is allocated or outside the 32 lanes that a warp can reach, is not freed, or "
    "gets a product of a shape or type that does not exist.",
    """
    nvvm.tcgen05.alloc %shared, %c64 : !llvm.ptr<3>, i32
    %address = llvm.load %shared : !llvm.ptr<3> -> i32
    %columns = llvm.inttoptr %address : i32 to !llvm.ptr<6>
    nvvm.tcgen05.dealloc %columns, HERE : !llvm.ptr<6>, i32
    """,
    "%c32",
    "%c64",
    "sm_100a",
    launch="--block 32",
)
TENSOR_MAP = _rule(
    "tensor-map",
    "A TMA copy gets something that is no tensor map, one of another rank, or one that the driver would not make.",
    f"""
    %zeros = llvm.mlir.zero : vector<4xi32>
    llvm.store %zeros, %shared : vector<4xi32>, !llvm.ptr<3>
    {_FENCE}
    nvvm.cp.async.bulk.tensor.global.shared.cta %out, %shared, box[HERE] : !llvm.ptr, !llvm.ptr<3>
    nvvm.cp.async.bulk.commit.group
    {_BULK_WAIT}
    """,
    "%c0, %c0",
    "%c0",
    launch="--block 1 --arg i32[64]:box=4",
)
TRAP = _rule(
    "trap",
    "An assertion fails, or a thread runs into a trap. That ends the launch.",
    '%fits = llvm.icmp "ult" %t, HERE : i32\ncf.assert %fits, "too many threads"',
    "%c32",
    "%c64",
)
UNSUPPORTED = Rule(
    "run/unsupported",
    "A thread got to something that the simulator does not model, so the run ends without a verdict. "
    "[run.md](run.md) lists what that can be.",
)
LIMIT = Rule(
    "run/limit",
    "The run met one of the simulator's limits, most often in a loop that does not end, and has no verdict. "
    "[run.md](run.md) lists the limits.",
)
WITHOUT_VERDICT = (UNSUPPORTED.code, LIMIT.code, INTERNAL.code)
