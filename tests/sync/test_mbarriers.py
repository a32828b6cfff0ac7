"""The life of an mbarrier, its arrivals and its bytes."""

import pytest

from support.fixtures import codes
from support.kernels import check, kernel

UNSET, UNSEEN = "// mbarrier-not-initialized", "// mbarrier-not-published"
COUNT, BYTES, IGNORED = "// mbarrier-count", "// mbarrier-bytes", "// mbarrier-test-ignored"
INVAL = "nvvm.mbarrier.inval %bar : !llvm.ptr<3>"
READY = "INIT(%bar, %c1) | nvvm.barrier"


@pytest.mark.parametrize(
    "steps",
    [
        f"ARRIVE(%bar) {UNSET}",
        f"{READY} | ARRIVE(%bar) | ARRIVE(%bar1) {UNSET}",
        f"ARRIVE(%bar) {UNSET} | {READY}",
        "CALL | ARRIVE(%bar)",
        "%at = llvm.getelementptr %bar[%n] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i64 | INIT(%at, %c1) | nvvm.barrier"
        " | ARRIVE(%bar1)",
        "scf.if %rest { | nvvm.barrier | ARRIVE(%bar) | } else { | INIT(%bar, %c1) | nvvm.barrier | }",
        f"INIT(%bar, %c1) | ARRIVE(%bar) {UNSEEN}",
        f"INIT(%bar, %c1) | AWAIT(%bar, %c1) {UNSEEN}",
        "INIT(%bar, %c1) | scf.if %first { | ARRIVE(%bar) | }",
        "INIT(%bar, %c1) | nvvm.cluster.arrive | nvvm.cluster.wait | ARRIVE(%bar)",
        "INIT(%bar, %c1) | nvvm.bar.warp.sync %n : i32 | scf.if %warp0 { | ARRIVE(%bar) | }",
        f"{READY} | scf.if %first {{ | {INVAL} | }} | nvvm.barrier | ARRIVE(%bar) {UNSET}",
        f"{READY} | scf.if %first {{ | {INVAL} | }} | {READY} | ARRIVE(%bar)",
        f"LOOP(%n) {{ | {READY} | ARRIVE(%bar) | nvvm.barrier | scf.if %first {{ | {INVAL} | }} | }}",
    ],
)
def test_an_mbarrier_is_used_between_a_published_init_and_its_inval(steps):
    check(steps)


def test_a_misspelt_name_is_the_only_finding():
    assert codes(kernel("INIT(%bra, %c1)\nnvvm.barrier\nARRIVE(%bar)")) == ["mlir/undefined-value"]


def test_the_caller_of_a_device_function_may_have_initialized_it():
    check("ARRIVE(%bar) | AWAIT(%bar, %c0)", is_kernel=False)


@pytest.mark.parametrize(
    ("count", "steps", "mark"),
    [
        (128, "ARRIVE(%bar) | AWAIT(%bar, %c0)", ""),
        (256, "ARRIVE(%bar) | AWAIT(%bar, %c0)", COUNT),
        (256, "ARRIVE(%bar) | ARRIVE(%bar) | AWAIT(%bar, %c0)", ""),
        (256, "ARRIVE(%bar) | AWAIT(%bar, %c1)", ""),
        (256, "ARRIVE(%bar) | CALL | AWAIT(%bar, %c0)", ""),
        (1, "AWAIT(%bar, %c0)", COUNT),
        (64, "scf.if %warp0 { | ARRIVE(%bar) | } | AWAIT(%bar, %c0)", COUNT),
        (32, "scf.if %warp0 { | ARRIVE(%bar) | } | AWAIT(%bar, %c0)", ""),
        (256, "LOOP(%n) { | ARRIVE(%bar) | } | AWAIT(%bar, %c0)", ""),
        (256, "LOOP(%n) { | ARRIVE(%bar) | %odd = arith.andi %i, %c1 : i32 | AWAIT(%bar, %odd) | }", COUNT),
        (256, "nvvm.mbarrier.arrive %bar, %c2 : !llvm.ptr<3> | AWAIT(%bar, %c0)", ""),
        (256, "%far = nvvm.mapa %bar, %c1 : !llvm.ptr<3> -> !llvm.ptr<7> | ARRIVE(%bar) | AWAIT(%bar, %c0)", ""),
    ],
)
def test_the_block_must_be_able_to_reach_the_count(count, steps, mark):
    check(f"INIT(%bar, %c{count}) {mark} | nvvm.barrier | {steps}")


@pytest.mark.parametrize(
    "steps",
    [
        "EXPECT(%bar, %c256) | FETCH(%tile, %bar, %c128) | FETCH(%spare, %bar, %c128)",
        f"EXPECT(%bar, %c256) {BYTES} | FETCH(%tile, %bar, %c128)",
        f"EXPECT(%bar, %c128) {BYTES} | FETCH(%tile, %bar, %c128) | FETCH(%spare, %bar, %c128)",
        f"EXPECT(%bar, %c128) {BYTES}",
        f"LOOP(%n) {{ | EXPECT(%bar, %c256) {BYTES} | FETCH(%tile, %bar, %c128) | }}",
        "EXPECT(%bar, %c256) | LOOP(%c2) { | FETCH(%tile, %bar, %c128) | }",
        "EXPECT(%bar, %c256) | FETCH(%tile, %bar, %c128) | scf.if %flag { | FETCH(%spare, %bar, %c128) | }",
        "EXPECT(%bar, %c256) | FETCH(%tile, %bar, %n)",
        "EXPECT(%bar, %c256) | FETCH(%tile, %bar, %c128) | CALL",
    ],
)
def test_expected_bytes_equal_those_of_the_copies(steps):
    check(f"{READY} | scf.if %first {{ | {steps} | }} | AWAIT(%bar, %c0)")


def test_each_thread_that_expects_bytes_counts():
    steps = "INIT(%bar, %c128) | nvvm.barrier | {} | scf.if %first {{ | FETCH(%tile, %bar, %c256) | }}"
    check(steps.format("EXPECT(%bar, %c2)"))
    [(message, _)] = check(steps.format(f"EXPECT(%bar, %c256) {BYTES}"))
    assert "expects 32768 bytes (128 threads run this), but its copies bring 256" in message


def test_a_test_does_not_wait():
    test = "%over = nvvm.mbarrier.try_wait %bar, %d : !llvm.ptr<3>, i64 -> i1"
    check(f"{test} {IGNORED} | READ(%tile)", is_kernel=False)
    check(f"{test} | scf.if %over {{ | READ(%tile) | }}", is_kernel=False)
    check(f"{test} | AWAIT(%bar, %c0) | READ(%tile)", is_kernel=False)
