import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function

FAR, NEAR, GLOBAL, BARRIER, SIZE, MASK, HINT = 0x7000, 0x3000, 0x1000, 0x3800, 256, 0b110, 0x1234_0000_0000
ARGUMENTS = "%far: !llvm.ptr<7>, %near: !llvm.ptr<3>, %g: !llvm.ptr<1>, %bar: !llvm.ptr<3>, %n: i32, %m: i16, %h: i64"


def test_only_a_load_into_the_cluster_can_multicast():
    loads = (
        f"nvvm.cp.async.bulk.shared.cluster.global {to}, %g, %bar, %n {mask} : !llvm.ptr<{space}>, !llvm.ptr<1>"
        for to, space in (("%far", 7), ("%near", 3))
        for mask in ("", "multicast_mask = %m")
    )
    assert assert_agrees_with_mlir(function(ARGUMENTS, load) for load in loads) == 1


def test_a_bulk_store_writes_only_zeros():
    fills = (f"nvvm.st.bulk %near, size = %h {init} : !llvm.ptr<3>" for init in ("", ", init = 0", ", init = -1"))
    assert assert_agrees_with_mlir(function(ARGUMENTS, fill) for fill in fills) == 1


@pytest.mark.parametrize(
    ("op", "intrinsic", "arguments"),
    [
        (
            "shared.cluster.global %far, %g, %bar, %n multicast_mask = %m : !llvm.ptr<7>, !llvm.ptr<1>",
            "global.to.shared.cluster",
            [FAR, BARRIER, GLOBAL, SIZE, MASK, 0, 1, 0],
        ),
        (
            "shared.cluster.global %near, %g, %bar, %n l2_cache_hint = %h : !llvm.ptr<3>, !llvm.ptr<1>",
            "global.to.shared.cta",
            [NEAR, BARRIER, GLOBAL, SIZE, HINT, 1],
        ),
        (
            "shared.cluster.shared.cta %far, %near, %bar, %n : !llvm.ptr<7>, !llvm.ptr<3>",
            "shared.cta.to.cluster",
            [FAR, BARRIER, NEAR, SIZE],
        ),
        (
            "global.shared.cta %g, %near, %n byte_mask = %m : !llvm.ptr<1>, !llvm.ptr<3>",
            "shared.cta.to.global.bytemask",
            [GLOBAL, NEAR, SIZE, 0, 0, MASK],
        ),
        ("prefetch %g, %n l2_cache_hint = %h : !llvm.ptr<1>", "prefetch.L2", [GLOBAL, SIZE, HINT, 1]),
        ("wait_group 3 {read}", "wait.group.read", [3]),
    ],
)
def test_operands_and_flags_reach_the_intrinsic_in_order(op, intrinsic, arguments):
    program = Program(function(ARGUMENTS, f"nvvm.cp.async.bulk.{op}", "llvm.func"))
    program("f", FAR, NEAR, GLOBAL, BARRIER, SIZE, MASK, HINT)
    assert program.calls == [(f"llvm.nvvm.cp.async.bulk.{intrinsic}", arguments)]
