"""Reads that overtake an async copy, and the hint on a wait."""

from pathlib import Path

import pytest

from nvvm_lsp.ide.inlay_hints import wait_hint
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.wait_groups import waits_in
from support.fixtures import analysed, codes
from support.kernels import check, kernel

EXAMPLES = Path(__file__).parents[2] / "examples"
EARLY = "// copy-in-flight"
PIPELINE = """
    COPY(%own) | COMMIT
    LOOP(%n) {{
      COPY(%upper) | COMMIT | WAIT({count})
      nvvm.barrier
      READ(%anywhere) {mark}
      nvvm.barrier
    }}
"""


@pytest.mark.parametrize(
    "steps",
    [
        "COPY(%own) | COMMIT | WAIT(0) | READ(%own)",
        f"COPY(%own) | COMMIT | COPY(%upper) | COMMIT | WAIT(1) | READ(%own) | READ(%upper) {EARLY}",
        "COPY(%own) | COMMIT | COMMIT | WAIT(1) | READ(%own)",
        f"COPY(%own) | COMMIT | nvvm.barrier | READ(%mirror) {EARLY}",
        f"COPY(%own) | COMMIT | READ(%anywhere) {EARLY}",
        "WRITE(%upper) | nvvm.barrier | COPY(%own) | COMMIT | READ(%anywhere)",
        "COPY(%own) | READ(%spare)",
        "COPY(%own) | CALL | READ(%own)",
        'COPY(%own) | "other.op"() : () -> () | READ(%own)',
        'COPY(%own) | nvvm.inline_ptx "cp.async.wait_all;" | READ(%own)',
        "COPY(%own) | nvvm.cp.async.mbarrier.arrive %bar : !llvm.ptr<3> | CALL | READ(%own)",
        "scf.if %flag { | COPY(%own) | COMMIT | } | scf.if %flag { | WAIT(0) | } | READ(%own)",
        "scf.if %flag { | COPY(%own) | } else { | READ(%own) | }",
        "%not = arith.cmpi eq, %n, %c0 : i32 | scf.if %flag { | COPY(%own) | } | scf.if %not { | READ(%own) | }",
        f"scf.if %flag {{ | COPY(%own) | }} | scf.if %flag {{ | READ(%own) {EARLY} | }}",
        f"COPY(%own) | cf.cond_br %flag, ^a, ^b | ^a: | COMMIT | cf.br ^b | ^b: | READ(%own) {EARLY}",
        "COPY(%own) | COMMIT | scf.if %warp0 { | WAIT(0) | nvvm.barrier | } else { | nvvm.barrier | READ(%tile) | }",
        f"affine.for %i = 0 to 4 {{ | COPY(%own) | COMMIT | WAIT(1) | READ(%own) {EARLY} | }}",
        f"scf.while : () -> () {{ | scf.condition(%flag) | }} do {{ | COPY(%own) | READ(%own) {EARLY} | scf.yield | }}",
        # The first pass, in which nothing has landed, reads nothing.
        "LOOP(%n) { | COPY(%own) | COMMIT | WAIT(1) | %later = arith.cmpi sgt, %i, %n : i32 | nvvm.barrier"
        " | scf.if %later { | READ(%anywhere) | } | }",
        PIPELINE.format(count=1, mark=""),
        PIPELINE.format(count=2, mark=EARLY),
    ],
)
def test_a_read_needs_a_wait_that_covers_its_copy(steps):
    check(steps)


def test_each_cause_is_named_with_its_ops():
    copy, commit, wait = "nvvm.cp.async.shared.global", "nvvm.cp.async.commit.group", "nvvm.cp.async.wait.group"
    for steps, cause, ops in [
        ("WAIT(0)", "in no group yet", [copy, wait]),
        ("COMMIT", "nothing has waited", [copy, commit]),
        (
            "COMMIT | COMMIT | WAIT(2)",
            "newest 2 groups in flight, and that includes the copy's; lower its count to 1",
            [copy, commit, "2"],
        ),
    ]:
        [(message, related)] = check(f"COPY(%own) | {steps} | READ(%own) {EARLY}")
        assert cause in message
        assert related == ops


def test_a_device_function_answers_only_for_the_bytes_that_it_copies():
    check(f"COPY(%own) | COMMIT | READ(%anywhere) | READ(%own) {EARLY}", is_kernel=False)


def test_a_bulk_load_needs_a_wait_on_its_mbarrier():
    fetch = "INIT(%bar, %c1) | EXPECT(%bar, %c256) | FETCH(%tile, %bar, %c256)"
    check(f"{fetch} | READ(%tile) {EARLY} | AWAIT(%bar, %c0)", threads=1)
    check(f"{fetch} | AWAIT(%bar, %c0) | READ(%tile)", threads=1)


def test_a_broken_branch_hides_the_flow():
    text = kernel("COPY(%own)\ncf.cond_br %flag, ^a, ^b\n^a:\nWAIT(0)\ncf.br ^\n^b:\nREAD(%own)")
    assert {found.code.split("/")[0] for found in analysed(text).diagnostics()} == {"mlir"}


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.mlir")} - {"mistakes"}))
def test_the_examples_are_clean(name):
    assert codes((EXAMPLES / f"{name}.mlir").read_text()) == []


@pytest.mark.parametrize(
    ("name", "removed", "code"),
    [
        ("async_copy", "nvgpu.device_async_wait %", "sync/copy-in-flight"),
        ("async_copy", "gpu.barrier", "sync/shared-race"),
        ("block_reduce", "nvvm.barrier", "sync/shared-race"),
        ("mma_matmul", "nvgpu.device_async_wait %", "sync/copy-in-flight"),
        ("tma_wgmma_matmul", "nvgpu.mbarrier.init %", "sync/mbarrier-not-initialized"),
        ("tma_wgmma_matmul", "gpu.barrier", "sync/mbarrier-not-published"),
        ("tma_wgmma_matmul", "nvgpu.mbarrier.arrive.expect_tx %", "sync/mbarrier-count"),
        ("tma_wgmma_matmul", "nvgpu.tma.async.load %B", "sync/mbarrier-bytes"),
        ("tma_wgmma_matmul", "nvgpu.mbarrier.try_wait.parity %", "sync/copy-in-flight"),
        ("tma_wgmma_matmul", ", waitGroup = 0 : i64", "sync/wgmma-in-flight"),
    ],
)
def test_an_example_fails_without_a_step(name, removed, code):
    text = (EXAMPLES / f"{name}.mlir").read_text()
    assert set(codes(text.replace(removed, "" if removed.startswith(",") else "// "))) == {code}


def hints(steps, **options):
    """With line numbers that count from the first step."""
    text = kernel(steps.replace(" | ", "\n"), **options)
    head, body = text.split("vector<4xi32>\n")[:-1], text.split("vector<4xi32>\n")[-1]
    document = analysed("vector<4xi32> ".join(part.replace("\n", " ") for part in head) + "vector<4xi32> " + body)
    return [wait_hint(wait).text for wait in waits_in(Span(0, len(document.text)), document)]


def test_a_wait_says_which_groups_it_completes():
    assert hints("COMMIT | COMMIT | COMMIT | WAIT(2) | WAIT(0) | WAIT(3)") == [
        "complete: groups up to line 1; in flight: line 2 and 3",
        "complete: groups up to line 3",
        "complete: no group; in flight: line 1, 2 and 3",
    ]
    assert hints("COMMIT | LOOP(%n) { | COMMIT | WAIT(1) | }") == [
        "complete: groups up to line 1 or 3; in flight: line 3"
    ]


def test_a_wait_says_nothing_of_groups_that_others_may_have_committed():
    assert hints("COMMIT | WAIT(1) | WAIT(0)", is_kernel=False) == ["complete: groups up to line 1"]
    assert hints("COMMIT | scf.if %flag { | CALL | } | WAIT(0)") == []
