"""Each kind of fault, beside the smallest change that mends it."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.runs import example, faults, ptx_kernel

STORE = "st.shared.b32 [%own], %t;"
OTHER = "xor.b32 %r1, %own, 128; ld.shared.b32 %r2, [%r1]; st.global.b32 [%result], %r2;"  # of the other warp
NEIGHBOUR = OTHER.replace("128", "4")
WARP_0 = "setp.lt.u32 %p1, %t, 32;"
INIT = "@%first mbarrier.init.shared.b64 [bar], {}; @%first mbarrier.init.shared.b64 [bar + 8], 1; bar.sync 0;"
COPY = "cp.async.ca.shared.global [%own], [%result], 4;"
SHOW = "ld.shared.b32 %r2, [%own]; st.global.b32 [%result + 2048], %r2;"
LOAD_TILE = """@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], {};
    @%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%out], 256, [bar];"""
ALLOCATE = "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [bar], {}; ld.shared.b32 %r9, [bar];"
FREE = "tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r9, {};"
PUT = "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r9 + {}], {{%t}};"
GET = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r2}, [%r9]; st.global.b32 [%result], %r2;"
WAIT_FOR_STORES = "tcgen05.wait::st.sync.aligned;"
TWO_BLOCKS, CLUSTER, ONE_WARP = {"grid": 2}, {"grid": 2, "cluster": 2}, {"block": 32}
FLAG = """mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, 0; @!%first ret; @%p1 bra spin;
    st.global.b32 [%out + 4], 7; {} ret;
    spin: {} setp.eq.u32 %p2, %r2, 0; @%p2 bra spin; {} ld.global.b32 %r3, [%out + 4]; st.global.b32 [%out + 8], %r3;"""
RELEASE, ACQUIRE = "st.release.gpu.global.b32 [%out], 1;", "ld.acquire.gpu.global.b32 %r2, [%out];"
MEET = "barrier.cluster.arrive; barrier.cluster.wait;"
REMOTE = "mov.u32 %r1, %cluster_ctarank; xor.b32 %r1, %r1, 1; mapa.shared::cluster.u32 %r3, %own, %r1; ld.shared::cluster.b32 %r2, [%r3];"

# The rule, the kernel, what stands for HERE in the wrong one and in the right one, and perhaps the launch.
CASES = {
    "lanes need a warp barrier": ("race", f"{STORE} HERE {NEIGHBOUR}", "", "bar.warp.sync -1;"),
    "warps need more": ("race", f"{STORE} HERE {OTHER}", "bar.warp.sync -1;", "bar.sync 0;"),
    "a mask joins only its lanes": (
        "race",
        f"and.b32 %r5, %t, 1; mov.b32 %r6, 0x55555555; shl.b32 %r6, %r6, %r5; {STORE} bar.warp.sync %r6; HERE",
        NEIGHBOUR,
        OTHER.replace("128", "8"),
    ),
    "a write overtakes a read": (
        "race",
        f"{STORE} bar.sync 0; {OTHER} HERE st.shared.b32 [%own], 99;",
        "",
        "bar.sync 0;",
    ),
    "one of many readers is left out": (
        "race",
        "@%first st.shared.b32 [tile], 1; bar.sync 0; ld.shared.b32 %r2, [tile]; shr.u32 %r1, %t, 5;"
        "setp.ne.u32 %p1, %r1, 2; HERE @%first st.shared.b32 [tile], 2;",
        "@%p1 bar.sync 1, 96;",
        "bar.sync 1, 128;",
        {"block": 128},
    ),
    "stores of one value agree": ("race", "st.shared.b32 [tile], HERE; ld.shared.b32 %r2, [tile];", "%t", "5"),
    "bytes of a word are apart": (
        "race",
        "mov.u32 %r1, tile; HERE st.shared.b8 [%r1], %t;",
        "",
        "add.u32 %r1, %r1, %t;",
    ),
    "an atomic and a plain access": (
        "race",
        "red.global.add.u32 [%out], 1; HERE [%out];",
        "ld.global.b32 %r2,",
        "ld.relaxed.gpu.global.b32 %r2,",
    ),
    "an atomic of too small a scope": ("race", "red.HERE.global.add.u32 [%out], 1;", "cta", "gpu", TWO_BLOCKS),
    "blocks of different waves": (
        "race",
        "mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, 0; setp.eq.u32 %p2, %r1, 199; @%p1 ld.global.b32 %r2, [%result]; @%p2 st.global.b32 [%result + HERE], 1;",
        "0",
        "256",
        {"grid": 200},
    ),
    "a flag needs a release": (
        "race",
        FLAG.format("HERE st.relaxed.gpu.global.b32 [%out], 1;", ACQUIRE, ""),
        "membar.cta;",
        "membar.gl;",
        TWO_BLOCKS,
    ),
    "a flag needs an acquire": (
        "race",
        FLAG.format(RELEASE, "ld.volatile.global.b32 %r2, [%out];", "HERE"),
        "",
        "fence.acq_rel.gpu;",
        TWO_BLOCKS,
    ),
    "an arrival gives but does not take": (
        "race",
        f"{WARP_0} {STORE} @%p1 bar.arrive 1, 64; @!%p1 bar.sync 1, 64; @HERE ret; {OTHER}",
        "!%p1",
        "%p1",
    ),
    "a copy needs its commit": ("race", f"{COPY} HERE cp.async.wait_group 0; {SHOW}", "", "cp.async.commit_group;"),
    "a wait leaves the newest groups": (
        "race",
        f"{COPY} cp.async.commit_group; cp.async.wait_group HERE; {SHOW}",
        "1",
        "0",
    ),
    "a copy can arrive on an mbarrier": (
        "race",
        f"{INIT.format(64)} {COPY} HERE WAIT bar, 0; {SHOW}",
        "mbarrier.arrive.shared.b64 _, [bar];",
        "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];",
    ),
    "a wait for the wrong parity": (
        "deadlock",
        f"{INIT.format(1)} {LOAD_TILE.format(256)} WAIT bar, HERE; {SHOW} WAIT bar, 0;",
        "1",
        "0",
    ),
    "a wait that only frees the source": (
        "race",
        f"{STORE} fence.proxy.async; bar.sync 0; @!%first ret; cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 16;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_groupHERE 0; ld.global.b32 %r2, [%out];",
        ".read",
        "",
    ),
    "a relaxed arrival publishes nothing": (
        "race",
        f"{STORE} HERE barrier.cluster.arrive.relaxed; barrier.cluster.wait; {REMOTE} {MEET}",
        "",
        "fence.acq_rel.cluster;",
        CLUSTER,
    ),
    "tensor memory needs its wait": (
        "race",
        f"{ALLOCATE.format(32)} {PUT.format(0)} HERE {GET} {WAIT_FOR_STORES} {FREE.format(32)}",
        "",
        WAIT_FOR_STORES,
        ONE_WARP,
    ),
    "a fence for the other space": (
        "missing-proxy-fence",
        f"{STORE} bar.sync 0; @!%first ret; fence.proxy.async.HERE; cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 256;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
        "global",
        "shared::cta",
    ),
    "a load that nobody waits for": (
        "copy-in-flight",
        f"{INIT.format(1)} {LOAD_TILE.format(256)} HERE",
        "",
        "WAIT bar, 0;",
    ),
    "too many bytes expected": ("deadlock", f"{INIT.format(1)} {LOAD_TILE.format('HERE')} WAIT bar, 0;", "512", "256"),
    "too few bytes expected": ("mbarrier", f"{INIT.format(1)} {LOAD_TILE.format('HERE')} WAIT bar, 0;", "128", "256"),
    "no initialization": ("mbarrier", f"{INIT.format(1)} WAIT bar + HERE, 1;", "16", "8"),
    "no barrier after it": ("race", "@%first mbarrier.init.shared.b64 [bar], 1; HERE WAIT bar, 1;", "", "bar.sync 0;"),
    "two warps for one phase": (
        "mbarrier",
        f"{INIT.format('HERE')} {WARP_0} @%p1 mbarrier.arrive.shared.b64 _, [bar]; @!%p1 mbarrier.arrive.shared.b64 _, [bar];",
        "32",
        "64",
    ),
    "a lapped waiter": (
        "mbarrier",
        f"{INIT.format(1)} @%first mbarrier.arrive.shared.b64 _, [bar]; WAIT bar, 0; HERE @%first mbarrier.arrive.shared.b64 _, [bar];",
        "",
        "bar.sync 0;",
    ),
    "a waiter that is two phases ahead": (
        "mbarrier",
        f"{INIT.format(1)} @%first mbarrier.arrive.shared.b64 _, [bar]; HERE @%first mbarrier.arrive.shared.b64 _, [bar]; WAIT bar, 1;",
        "",
        "bar.sync 0;",
    ),
    "a drop lowers the count": (
        "deadlock",
        f"{INIT.format(64)} {WARP_0} @%p1 mbarrier.arrive.shared.b64 _, [bar]; @!%p1 mbarrier.HERE.shared.b64 _, [bar]; @!%p1 ret; WAIT bar, 0; mbarrier.arrive.shared.b64 _, [bar]; WAIT bar, 1;",
        "arrive",
        "arrive_drop",
    ),
    "two different barriers": ("deadlock", f"{WARP_0} @%p1 bar.sync 0; @!%p1 bar.sync HERE;", "1", "0"),
    "two counts for one barrier": ("barrier", f"{WARP_0} @%p1 bar.arrive 1, 64; @!%p1 bar.sync 1, HERE;", "32", "64"),
    "a cluster wait without an arrival": (
        "deadlock",
        "HERE barrier.cluster.wait;",
        "",
        "barrier.cluster.arrive;",
        CLUSTER,
    ),
    "a loop that changes nothing": ("deadlock", "again: setp.ne.u32 %p1, %t, HERE; @%p1 bra again;", "99", "%t"),
    "a loop without an end": (
        "limit",
        "again: add.u32 %r1, %r1, 2; setp.ne.u32 %p1, %r1, HERE; @%p1 bra again;",
        "99",
        "98",
        {"max_steps": 2000},
    ),
    "an aligned barrier in two branches": (
        "divergence",
        "@%first bra other; HERE 0; ret; other: HERE 0;",
        "bar.sync",
        "barrier.sync",
    ),
    "a shuffle without its lanes": (
        "divergence",
        "setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.bfly.b32 %r1, %t, 1, 31, HERE; bar.sync 0;",
        "-1",
        "0xFFFF",
    ),
    "a mask without the lane itself": ("divergence", "vote.sync.all.pred %p1, %first, HERE;", "0xFFFF", "-1"),
    "a matrix move without its lanes": (
        "divergence",
        "setp.ge.u32 %p1, %t, HERE; @%p1 ret; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [tile];",
        "48",
        "32",
    ),
    "a lane that has exited": (
        "uninitialized",
        "setp.ge.u32 %p1, %t, 8; @%p1 ret; shfl.sync.bfly.b32 %r1, %t, HERE, 31, -1; st.global.b32 [%result], %r1;",
        "8",
        "4",
    ),
    "half a word is discarded": (
        "uninitialized",
        "st.shared.b16 [%own], 1; ld.shared.b32 %r1, [%own]; HERE st.global.b32 [%result], %r1;",
        "",
        "and.b32 %r1, %r1, 0xFFFF;",
    ),
    "zero times anything": (
        "uninitialized",
        "ld.shared.b32 %r1, [%own]; mul.HERE %r1, %r1, 0; st.global.b32 [%result], %r1;",
        "f32",
        "lo.u32",
    ),
    "a branch": ("uninitialized", "HERE ld.shared.b32 %r1, [%own]; setp.lt.s32 %p1, %r1, 0; @%p1 ret;", "", STORE),
    "a counter": (
        "uninitialized",
        "HERE atom.shared.add.u32 %r1, [tile], 1; st.global.b32 [%result], %r1;",
        "",
        f"{STORE} bar.sync 0;",
    ),
    "just beyond a variable": ("out-of-bounds", "ld.shared.b32 %r1, [tile + HERE];", "4096", "4092"),
    "just before a buffer": ("out-of-bounds", "ld.global.b32 %r1, [%result + HERE];", "-4", "4"),
    "a null pointer": ("out-of-bounds", "HERE ld.b32 %r1, [%d1];", "", "mov.b64 %d1, %out;"),
    "a rank beyond the cluster": (
        "out-of-bounds",
        f"{MEET} mapa.shared::cluster.u32 %r3, %own, HERE; ld.shared::cluster.b32 %r2, [%r3]; {MEET}",
        "2",
        "1",
        CLUSTER,
    ),
    "a vector": ("misaligned", "ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%out + HERE];", "8", "16"),
    "a generic pointer as a global one": (
        "wrong-space",
        "cvta.shared.u64 %d1, tile; HERE %r1, [%d1];",
        "ld.global.b32",
        "ld.b32",
    ),
    "a peer that may have exited": ("absent-block", f"{STORE} {MEET} {REMOTE} HERE", "", MEET, CLUSTER),
    "another warp's lanes": (
        "tensor-memory",
        f"{ALLOCATE.format(32)} {PUT.format('HERE')} {WAIT_FOR_STORES} {FREE.format(32)}",
        "0x200000",
        "0",
        ONE_WARP,
    ),
    "a column too far": (
        "tensor-memory",
        f"{ALLOCATE.format(32)} {PUT.format('HERE')} {WAIT_FOR_STORES} {FREE.format(32)}",
        "32",
        "31",
        ONE_WARP,
    ),
    "no columns left": (
        "deadlock",
        f"{ALLOCATE.format(512)} HERE {ALLOCATE.format(32)} {FREE.format(32)}",
        "",
        FREE.format(512),
        ONE_WARP,
    ),
    "an instruction that is reached": (
        "unsupported",
        "setp.eq.u32 %p1, %t, HERE; @%p1 vadd.u32.u32.u32 %r1, %t, %t;",
        "3",
        "99",
    ),
    "a modifier": ("unsupported", "add.HERE.f32 %r1, %r1, %r1;", "rq", "rz"),
    "a trap": ("trap", "setp.eq.u32 %p1, %t, HERE; @%p1 trap;", "3", "99"),
}


def codes(body, bounds="", **launch):
    return {
        found.code for found in faults(ptx_kernel(body, bounds), **{"block": 64, "args": ["u32[1024]=0"], **launch})
    }


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_reported_and_its_mended_twin_is_quiet(name):
    rule, body, wrong, right, *launch = CASES[name]
    assert codes(body.replace("HERE", right), **dict(*launch)) == set()
    assert codes(body.replace("HERE", wrong), **dict(*launch)) == {f"run/{rule}"}


def test_what_a_tma_copy_asks_of_its_map_and_its_corner():
    load = "cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [tile], [%out, {%r1, 0}], [bar];"
    body = f"{INIT.format(1)} mov.b32 %r1, X; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 512; {load} WAIT bar, 0;"
    assert codes(body.replace("X", "4"), block=1, args=["f32[8,32]:box=8,16:swizzle=64"]) == set()
    assert codes(body.replace("X", "4"), block=1, args=["f32[8,32]:box=8,16:swizzle=128"]) == {"run/unsupported"}
    assert codes(body.replace("X", "1"), block=1, args=["f32[8,32]:box=8,16"]) == {"run/misaligned"}
    assert codes(body.replace("X", "4"), block=1, args=["f32[8,32]"]) == {"run/tensor-map"}


def test_a_wgmma_needs_a_new_fence_once_its_accumulator_is_computed():
    product = """wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, %d1, %d1, 1, 1, 1, 0, 0;
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""
    start = f"{STORE} fence.proxy.async; bar.sync 0; mov.u64 %d1, tile; shr.u64 %d1, %d1, 4; wgmma.fence.sync.aligned;"
    scale = "add.f32 %r9, %r0, %r0; mov.b32 %r0, %r9;"
    assert codes(start + product + product, block=128) == set()
    assert codes(start + product + scale + "wgmma.fence.sync.aligned;" + product, block=128) == set()
    assert codes(start + product + scale + product, block=128) == {"run/wgmma"}


def test_an_instruction_whose_operands_do_not_fit_is_named():
    product = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r0}, {%r1}, {%r2}, {%r3};"
    (found,) = faults(ptx_kernel(product), block=32, args=[None])
    assert found.code == "internal" and "a bug if `ptxas` accepts the instruction" in found.message


def test_the_register_budget():
    body = "setp.lt.u32 %p1, %t, {}; @%p1 setmaxnreg.dec.sync.aligned.u32 40; setp.ge.u32 %p1, %t, 128; @%p1 setmaxnreg.inc.sync.aligned.u32 {};"
    assert codes(body.format(128, 216), ".maxnreg 128", block=256) == set()
    assert codes(body.format(128, 224), ".maxnreg 128", block=256) == {"run/deadlock"}
    assert "run/divergence" in codes(body.format(96, 136), ".maxnreg 128", block=256)


def test_a_block_takes_the_work_of_clusters_that_have_not_started():
    done = np.zeros(9, np.uint32)
    body = f"""{INIT.format(1)} mov.u32 %r1, %ctaid.x;
        again: mad.wide.u32 %d1, %r1, 4, %out; red.global.add.u32 [%d1], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;
        clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [tile], [bar];
        WAIT bar, %r2; xor.b32 %r2, %r2, 1; .reg .b128 answer; ld.shared.b128 answer, [tile];
        clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, answer;
        clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r1, answer;
        @%p1 red.global.add.u32 [%out], 10; @%p1 bra again;"""
    assert codes(body, grid=9, block=1, args=[done]) == set()
    assert done.tolist() == [61, *[1] * 8]


WARPS = 4
EVENTS = st.one_of(
    st.tuples(st.sampled_from(["read", "write"]), st.integers(0, WARPS - 1), st.integers(0, 2)),
    st.tuples(st.just("meet"), st.sets(st.integers(0, WARPS - 1), min_size=2), st.just(0)),
)


@given(st.lists(EVENTS, max_size=14))
def test_a_race_is_reported_exactly_where_vector_clocks_find_one(events):
    body, clocks, accesses, races = "", np.eye(WARPS, dtype=int), [], False
    for number, (kind, who, word) in enumerate(events, 1):
        if kind == "meet":
            members = sorted(who)
            body += (
                f"shr.u32 %r1, %t, 5; bfe.u32 %r1, {sum(1 << warp for warp in who)}, %r1, 1; setp.ne.u32 %p1, %r1, 0;"
            )
            body += f"@%p1 bar.sync {number}, {32 * len(who)};\n"
            clocks[members] = clocks[members].max(axis=0)
            clocks[members, members] += 1
            continue
        access = (
            f"ld.shared.b32 %r2, [tile + {4 * word}]"
            if kind == "read"
            else f"st.shared.b32 [tile + {4 * word}], {number}"
        )
        body += f"setp.eq.u32 %p1, %t, {32 * who + 1}; @%p1 {access};\n"
        races |= any(
            at == word and "write" in (kind, other) and clocks[who, warp] < time for other, warp, at, time in accesses
        )
        accesses.append((kind, who, word, clocks[who, who]))
    assert codes(body, block=32 * WARPS) == ({"run/race"} if races else set())


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def test_a_deadlock_says_who_waits_for_what_in_the_names_of_the_source():
    text = example("warp_specialized").replace("%parity = %odd", "%parity = %even")
    (found,) = faults(text, grid=1)
    assert (found.code, found.line) == ("run/deadlock", line_of(text, "parity %full"))
    assert (
        found.message
        == "warps 0 to 3 wait in pass 1 of the loop for phase 0 of `%full[0]`, which has had 0 of its 1 arrival"
    )
    assert [(note.line, note.message) for note in found.related] == [
        (line_of(text, "init %full"), "its count is set here, to 1"),
        (
            line_of(text, "parity %empty"),
            "thread 128 waits here in pass 1 of the loop for phase 0 of `%empty[0]`, which has had 0 of its 128 arrivals",
        ),
        (line_of(text, "init %empty"), "its count is set here, to 128"),
    ]


def test_an_early_release_is_a_race_for_each_pair_of_ops_with_the_passes_of_the_source():
    text = re.sub(r"( *%new_sum = .*\n)(.*\n)", r"\2\1", example("warp_specialized"))
    found = [one for one in faults(text, grid=1) if one.code == "run/race"]
    assert [one.line for one in found] == [line_of(text, "load %A"), line_of(text, "load %B")]
    assert found[0].message.startswith(
        "a copy of thread 128 writes `%a_ring[0]` in pass 3 of the loop, while a wgmma of thread 0"
    )
    assert {line_of(text, "%new_sum ="), line_of(text, "%token =")} <= {note.line for note in found[0].related}


def test_the_last_fault_that_the_example_suggests():
    text = example("warp_specialized").replace("%empty[%stage], %consumers", "%empty[%stage], %c64")
    assert [one.code for one in faults(text, grid=1)] == ["run/mbarrier"]


def test_a_pass_is_that_of_the_source_though_llvm_unrolls_the_loop():
    text = """gpu.module @m {
      gpu.func @k(%out: memref<4x8xf32>) kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
        %t = gpu.thread_id x
        %one = arith.constant 1.0 : f32
        affine.for %row = 0 to 6 {
          memref.store %one, %out[%row, %t] : memref<4x8xf32>
        }
        gpu.return
      }
    }"""
    (found,) = faults(text)
    assert (found.line, found.message.partition(", which")[0]) == (
        6,
        "thread 0 writes `%out[4, 0]` in pass 5 of the loop",
    )
