"""wgmma, proxy fences, cluster barriers and tensor memory."""

import pytest

from support.kernels import check

FENCE = "%zero = llvm.mlir.zero : SUMS | nvvm.wgmma.fence.aligned"
GROUP, DRAIN = "nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned"
EARLY, PARTIAL = "// wgmma-in-flight", "// partial-warpgroup"


def use(name):
    return f"llvm.store {name}, %g : SUMS, !llvm.ptr<1>"


def accumulating(inside, after):
    loop = "%r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (SUMS) : i32"
    return f"{loop} {{ | %a = WGMMA(%sum) | {GROUP} | {inside} | scf.yield %a : SUMS | }} | {after}"


@pytest.mark.parametrize(
    "steps",
    [
        f"%a = WGMMA(%zero) | %b = WGMMA(%a) | {GROUP} | {DRAIN} 0 | {use('%b')}",
        f"%a = WGMMA(%zero) | {DRAIN} 0 | {use('%a')} {EARLY}",
        f"%a = WGMMA(%zero) | {GROUP} | {use('%a')} {EARLY}",
        f"%a = WGMMA(%zero) | {GROUP} | %b = WGMMA(%zero) | {GROUP} | {DRAIN} 1 | {use('%a')} | {use('%b')} {EARLY}",
        f"%a = WGMMA(%zero) | %x = llvm.extractvalue %a[0] : SUMS | {GROUP} | {DRAIN} 0 | arith.negf %x : f32",
        f"%a = WGMMA(%zero) | %x = llvm.extractvalue %a[0] : SUMS | {GROUP} | arith.negf %x : f32 {EARLY}",
        f"%a = WGMMA(%zero) | CALL | {use('%a')}",
        accumulating(f"{DRAIN} 1", f"{use('%r')} {EARLY}"),
        accumulating(f"{DRAIN} 1", f"{DRAIN} 0 | {use('%r')}"),
        accumulating(f"{DRAIN} 1 | {use('%sum')}", ""),
        f"scf.if %warp0 {{ | WGMMA(%zero) {PARTIAL} | }}",
    ],
)
def test_a_wgmma_result_needs_its_wait(steps):
    check(f"{FENCE} | {steps}")


def test_a_wgmma_needs_a_whole_warpgroup():
    check(f"{FENCE} | WGMMA(%zero) {PARTIAL}", threads=160)
    check(f"{FENCE} | %low = arith.cmpi ult, %tid, %c128 : i32 | scf.if %low {{ | WGMMA(%zero) | }}", threads=160)
    check(f"{FENCE} | WGMMA(%zero)", threads=None)
    parting = "%low = arith.cmpi ult, %tid, %c128 : i32 | cf.cond_br %low, ^work, ^spin | ^spin: | cf.br ^spin"
    check(f"{FENCE} | {parting} | ^work: | WGMMA(%zero)", threads=160)


def test_the_first_wgmma_of_a_kernel_needs_a_fence():
    zero, fence = FENCE.split(" | ")
    check(f"{zero} | LOOP(%n) {{ | WGMMA(%zero) // wgmma-without-fence | {fence} | }}")
    check(f"{zero} | scf.if %flag {{ | {fence} | }} | WGMMA(%zero)")
    check(f"{zero} | WGMMA(%zero)", is_kernel=False)


@pytest.mark.parametrize(
    ("before", "mark"),
    [
        ("WRITE(%own) | nvvm.barrier", "// missing-proxy-fence"),
        ("WRITE(%own) | PROXY(async.global) | nvvm.barrier", "// missing-proxy-fence"),
        ("PROXY(async) | WRITE(%own) | nvvm.barrier", "// missing-proxy-fence"),
        ("WRITE(%own) | PROXY(async) | nvvm.barrier", ""),
        ("WRITE(%own) | nvvm.barrier | scf.if %first { | PROXY(async) | }", ""),
        ("WRITE(%upper) | WRITE(%spare)", ""),
        ("WRITE(%own) | CALL", ""),
    ],
)
def test_a_bulk_store_needs_a_proxy_fence(before, mark):
    check(f"{before} | scf.if %first {{ | SEND(%tile, %c256) {mark} | }}")


def test_each_cluster_wait_needs_an_arrive():
    arrive, wait, hangs = "nvvm.cluster.arrive", "nvvm.cluster.wait", "// cluster-wait-without-arrive"
    check(f"{arrive} | {wait} | {wait} {hangs}", is_kernel=False)
    check(f"LOOP(%n) {{ | {wait} {hangs} | {arrive} | }}")
    check(f"{arrive} | LOOP(%n) {{ | {wait} | {arrive} | }} | {wait}")
    check(f"scf.if %flag {{ | {arrive} | }} | scf.if %flag {{ | {wait} | }}")
    check(wait, is_kernel=False)


def test_a_kernel_frees_its_tensor_memory():
    take = "nvvm.tcgen05.alloc %bar, %c64 : !llvm.ptr<3>, i32"
    free = "%t = llvm.load %bar : !llvm.ptr<3> -> !llvm.ptr<6> | nvvm.tcgen05.dealloc %t, {} : !llvm.ptr<6>, i32"
    leak, free_all = "// tensor-memory-leak", free.format("%c64")
    check(f"{take} | {free_all}", threads=32)
    check(f"{take} {leak} | {free.format('%c32')}", threads=32)
    check(f"{take} {leak} | cf.cond_br %flag, ^a, ^b | ^a: | llvm.return | ^b: | {free_all}", threads=32)
    check(f"scf.if %warp0 {{ | {take} | }} | cf.cond_br %rest, ^a, ^b | ^a: | llvm.return | ^b: | {free_all}")
    check(f"{take} | CALL", threads=32)
    check(take, is_kernel=False)
