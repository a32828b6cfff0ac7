"""A fault stays a finding, and a working kernel stays quiet, however the author writes it."""

import subprocess
from collections import Counter

import pytest

from support.fixtures import codes
from support.judges import tool
from support.kernels import assert_sync, check, kernel

RACE, EARLY, TORN = "// shared-race", "// copy-in-flight", "// divergent-barrier"
UNSET, UNSEEN, COUNT = "// mbarrier-not-initialized", "// mbarrier-not-published", "// mbarrier-count"
ABSENT, UNFENCED = "// absent-lanes", "// missing-proxy-fence"


def at(name, base, index, element):
    return f"{name} = llvm.getelementptr {base}[{index}] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, {element}"


STAGE = at("%stage", "%own", "%i", "!llvm.array<128 x vector<4xi32>>")
RING = "%slot = arith.remui %i, %c2 : i32 | " + at("%it", "%bar", "%slot", "i64")
INITS = "LOOP(%c2) {{ | " + at("%new", "%bar", "%i", "i64") + " | INIT(%new, {}) {} | }}"
REFILL = "llvm.store %i, %own : i32, !llvm.ptr<3>"
ATOMIC = "%old = llvm.atomicrmw add %g, %n {} : !llvm.ptr<1>, i32"
HEEDED = "llvm.store %old, %g : i32, !llvm.ptr<1>"
LOW = "%low = arith.cmpi ult, %tid, %c16 : i32 | %all = arith.constant -1 : i32 | %half = arith.constant 65535 : i32"
SHUFFLE = "nvvm.shfl.sync bfly {}, %n, %c1, %c16 : i32 -> i32"
CLUSTER = "nvvm.cluster.arrive | nvvm.cluster.wait"
NAMED = "nvvm.barrier id = %c1 number_of_threads = %c64"
DESCRIBED = (
    "%bits = llvm.ptrtoint %tile : !llvm.ptr<3> to i64 | %four = arith.constant 4 : i64 | %e = llvm.lshr %bits, %four : i64"
    " | %zero = llvm.mlir.zero : SUMS | nvvm.wgmma.fence.aligned | nvvm.wgmma.mma_async %e, %d, %zero,"
    " #nvvm.shape<m = 64, n = 8, k = 16>, D [<f32>, <one>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : SUMS -> SUMS"
)
CASES = [
    # A prologue, as a loop or not.
    f"LOOP(%c2) {{ | {STAGE} | COPY(%stage) | COMMIT | }} | WAIT(2) | READ(%own) {EARLY}",
    f"LOOP(%c2) {{ | {STAGE} | COPY(%stage) | COMMIT | }} | WAIT(1) | READ(%own) | READ(%upper) {EARLY}",
    f"LOOP(%c2) {{ | {STAGE} | COPY(%stage) | COMMIT | }} | WAIT(1) | READ(%mirror) {RACE}",
    f"LOOP(%c4) {{ | {STAGE} | COPY(%stage) | COMMIT | }} | WAIT(2) | READ(%upper)",
    "COPY(%own) | COMMIT | LOOP(%c127) { | COMMIT | } | WAIT(12) | READ(%own)",
    # mbarriers in a loop and in a ring.
    f"{INITS.format('%c128', '')} | ARRIVE(%bar1) {UNSEEN}",
    f"{INITS.format('%c128', '')} | nvvm.barrier | LOOP(%n) {{ | {RING} | ARRIVE(%it) | AWAIT(%it, %c0) | }}",
    f"{INITS.format('%c256', COUNT)} | nvvm.barrier | LOOP(%n) {{ | {RING} | ARRIVE(%it) | AWAIT(%it, %c0) | }}",
    f"INIT(%bar, %c128) | nvvm.barrier | LOOP(%c4) {{ | {RING} | ARRIVE(%it) {UNSET} | }}",
    f"INIT(%bar, %c128) | nvvm.barrier | LOOP(%n) {{ | {RING} | ARRIVE(%it) | }}",
    f"%two = arith.cmpi ult, %tid, %c2 : i32 | {at('%new', '%bar', '%tid', 'i64')} | scf.if %two {{"
    " | nvvm.mbarrier.init %new, %c128 : !llvm.ptr<3>, i32 | } | nvvm.barrier | ARRIVE(%bar1)",
    f"{INITS.format('%c1', '')} | nvvm.barrier | LOOP(%n) {{ | {RING} | scf.if %first {{"
    " | EXPECT(%it, %c256) // mbarrier-bytes | FETCH(%tile, %it, %c128) | } | AWAIT(%it, %c0) | }",
    # Only an atomic that acquires, and whose result counts, can be part of a barrier.
    f"WRITE(%own) | {ATOMIC.format('monotonic')} | {HEEDED} | READ(%mirror) {RACE}",
    f"WRITE(%own) | {ATOMIC.format('acq_rel')} | READ(%mirror) {RACE}",
    f"WRITE(%own) | {ATOMIC.format('acq_rel')} | {HEEDED} | READ(%mirror)",
    f"WRITE(%own) | {ATOMIC.format('monotonic')} | {HEEDED} | llvm.fence acq_rel | READ(%mirror)",
    # The second barrier.
    f"LOOP(%n) {{ | {REFILL} {RACE} | nvvm.barrier | READ(%mirror) | }}",
    f"LOOP(%n) {{ | {REFILL} | nvvm.barrier | READ(%mirror) | nvvm.barrier | }}",
    f"LOOP(%c1) {{ | {REFILL} | nvvm.barrier | READ(%mirror) | }}",
    "LOOP(%n) { | WRITE(%own) | nvvm.barrier | READ(%mirror) | }",
    f"LOOP(%n) {{ | COPY(%own) {RACE} | COMMIT | WAIT(0) | nvvm.barrier | READ(%mirror) | }}",
    f"READ(%mirror) | WRITE(%own) {RACE}",
    "READ(%own) | WRITE(%own)",
    # Several threads store to one place.
    f"llvm.store %tid, %tile : i32, !llvm.ptr<3> {RACE}",
    f"%x = READ(%own) | %y = llvm.sitofp %x : i32 to f32 | llvm.store %y, %spare : f32, !llvm.ptr<3> {RACE}",
    "%x = READ(%tile) | llvm.store %x, %spare : i32, !llvm.ptr<3>",
    "scf.if %first { | llvm.store %tid, %tile : i32, !llvm.ptr<3> | }",
    f"%warp = arith.divui %tid, %c32 : i32 | {at('%it', '%tile', '%warp', 'i32')} | llvm.store %warp, %it : i32, !llvm.ptr<3>",
    "%mine = arith.cmpi eq, %tid, %n : i32 | scf.if %mine { | llvm.store %tid, %tile : i32, !llvm.ptr<3> | }",
    # Lanes and warps that stay away.
    f"{LOW} | scf.if %low {{ | {SHUFFLE.format('%all')} {ABSENT} | }} | nvvm.barrier",
    f"{LOW} | scf.if %low {{ | {SHUFFLE.format('%half')} | }} | nvvm.barrier",
    f"{LOW} | scf.if %low {{ | {SHUFFLE.format('%all')} | }}",
    f"{LOW} | scf.if %low {{ | {SHUFFLE.format('%all')} | }} else {{ | {SHUFFLE.format('%all')} | }} | nvvm.barrier",
    f"{LOW} | scf.if %warp0 {{ | {SHUFFLE.format('%all')} | }} | nvvm.barrier",
    f"scf.if %warp0 {{ | {CLUSTER} {TORN} | }} | nvvm.barrier",
    f"scf.if %warp0 {{ | {CLUSTER} | }} else {{ | {CLUSTER} | }} | nvvm.barrier",
    "nvvm.cluster.arrive | scf.if %warp0 { | nvvm.cluster.wait | } | nvvm.barrier",
    f"scf.if %warp0 {{ | {NAMED} {TORN} | }} | nvvm.barrier",
    f"scf.if %warp0 {{ | {NAMED} | }} else {{ | nvvm.barrier.arrive id = %c1 number_of_threads = %c64 | }}",
    f"scf.if %first {{ | nvvm.barrier {TORN} | }}",
    f"scf.for %i = %tid to %c256 step %c127 : i32 {{ | nvvm.barrier {TORN} | }}",
    f"%role = arith.index_cast %tid : i32 to index | scf.index_switch %role | case 0 {{ | nvvm.barrier {TORN} | scf.yield | }} | default {{ | WRITE(%own) | }}",
    # A wgmma reads through the async proxy.
    f"WRITE(%own) | nvvm.barrier | {DESCRIBED} {UNFENCED}",
    f"WRITE(%own) | PROXY(async) | nvvm.barrier | {DESCRIBED}",
    f"WRITE(%spare) | nvvm.barrier | {DESCRIBED}",
    # Code that never runs.
    "LOOP(%c0) { | WRITE(%own) | READ(%mirror) | }",
    "%never = arith.cmpi ugt, %tid, %c128 : i32 | %both = arith.andi %flag, %never : i1 | scf.if %both { | ARRIVE(%bar) | }",
]


@pytest.mark.parametrize("steps", CASES)
def test_a_case(steps):
    check(steps)


def test_the_findings_survive_lowering_to_cf():
    texts = [kernel(steps.replace(" | ", "\n")) for steps in CASES]
    command = [tool("mlir-opt-22"), "--split-input-file", "--convert-scf-to-cf"]
    lowered = subprocess.run(command, input="// -----\n".join(texts), capture_output=True, text=True, check=True).stdout
    assert "scf." not in lowered
    pairs = zip(CASES, texts, lowered.split("// -----"), strict=True)
    assert [steps for steps, text, after in pairs if Counter(codes(text)) != Counter(codes(after))] == []


def test_a_count_that_is_too_high_is_blamed_and_not_another_stage():
    steps = (
        f"COPY(%own) | COMMIT | LOOP(%c4) {{ | WAIT(1) | nvvm.barrier | COPY(%upper) | COMMIT | READ(%own) {EARLY} | }}"
    )
    [(message, related)] = check(steps)
    assert message.endswith("lower its count to 0")
    assert related[-1] == "1"


@pytest.mark.parametrize(
    "read",
    [
        "vector.load %tile[%other, %c0] : TILE, vector<4xf32>",
        "vector.transfer_read %tile[%other, %c0], %x {in_bounds = [true]} : TILE, vector<4xf32>",
        "vector.transfer_read %tile[%other, %c0], %x : TILE, vector<4xf32>",
        "affine.load %tile[63 - symbol(%t), 0] : TILE",
        "affine.vector_load %tile[(symbol(%t) + 32) mod 64, 0] : TILE, vector<4xf32>",
    ],
)
@pytest.mark.parametrize(("between", "mark"), [("", RACE), ("gpu.barrier", "")])
def test_every_kind_of_load_can_race(read, between, mark):
    text = f"""
        gpu.module @kernels {{
          gpu.func @swap(%x: f32) workgroup(%tile: TILE) kernel attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
            %c0 = arith.constant 0 : index
            %t = gpu.thread_id x
            %other = affine.apply affine_map<()[s] -> (63 - s)>()[%t]
            memref.store %x, %tile[%t, %c0] : TILE
            {between}
            %seen = {read} {mark}
            gpu.return
          }}
        }}
    """
    assert_sync(text.replace("TILE", "memref<64x4xf32, 3>"))
