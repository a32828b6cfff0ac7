import itertools

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, codes, function, pinned
from support.kernels import assert_sync, kernel
from support.lowering import ptx, refusals
from support.older import upgraded


def test_each_set_of_operands_is_judged_as_by_mlir():
    texts = []
    for *present, reduces in itertools.product((0, 1), repeat=4):
        attributes = f"operandSegmentSizes = array<i32: {', '.join(map(str, present))}>"
        attributes += ", reductionOp = #nvvm.reduction<or>" * reduces
        operands, types = (", ".join([word] * sum(present)) for word in ("%n", "i32"))
        texts.append(function("%n: i32", f'"nvvm.barrier"({operands}) <{{{attributes}}}> : ({types}) -> ()'))
    assert assert_agrees_with_mlir(texts) == 12


@pytest.mark.parametrize(("kind", "answer"), [("and", 1), ("or", 0), ("popc", 96)])
def test_a_reduction_takes_any_nonzero_predicate_as_true(kind, answer):
    body = f"%r = nvvm.barrier #nvvm.reduction<{kind}> %p -> i32\nllvm.return %r : i32"
    program = Program(f"llvm.func @f(%p: i32) -> i32 {{\n{body}\n}}", gpu=lambda name, arguments: answer)
    assert program("f", 2) == answer
    assert program.calls == [(f"llvm.nvvm.barrier.cta.red.{kind}.aligned.all", [0, 1])]


def test_a_result_without_a_reduction_is_refused_only_where_it_is_used():
    assert "bar.sync" in ptx(function("", "%r = nvvm.barrier -> i32"))
    (refusal,) = refusals(function("", "%r = nvvm.barrier -> i32\nnvvm.nanosleep %r"))
    assert "no value to return" in refusal.message


def test_restricted_fences_are_judged_as_by_mlir():
    orders = ("weak", "relaxed", "acquire", "release", "acq_rel", "sc", "mmio", "volatile")
    fences = [
        f"nvvm.fence{proxy}.sync_restrict {{order = #nvvm.mem_order<{order}>}}"
        for proxy, order in itertools.product(("", ".proxy"), orders)
    ]
    fences += [
        f"nvvm.fence.proxy.sync_restrict {{order = #nvvm.mem_order<acquire>, {side} = #nvvm.proxy_kind<{kind}>}}"
        for side, kind in itertools.product(("fromProxy", "toProxy"), ("generic", "async", "tensormap"))
    ]
    assert assert_agrees_with_mlir(function("", fence) for fence in fences) == 16


def test_in_mlir_23_only_a_reduction_has_a_result():
    texts = []
    for *present, reduces, returns in itertools.product((0, 1), repeat=5):
        attributes = f"operandSegmentSizes = array<i32: {', '.join(map(str, present))}>"
        attributes += ", reductionOp = #nvvm.reduction<or>" * reduces
        operands, types = (", ".join([word] * sum(present)) for word in ("%n", "i32"))
        op = f'"nvvm.barrier"({operands}) <{{{attributes}}}> : ({types}) -> ({"i32" * returns})'
        texts.append(pinned(23, function("%n: i32", op)))
    assert assert_agrees_with_mlir(texts) == 27


def test_mlir_24_takes_a_barrier_s_keywords_in_any_order_but_not_an_arrival_s():
    keywords = ("id = %n", "number_of_threads = %n", "aligned = false")
    orders = [" ".join(order) for count in (1, 2, 3) for order in itertools.permutations(keywords, count)]
    ops = [f"nvvm.{name} {order}" for name in ("barrier", "barrier.arrive") for order in orders]
    assert assert_agrees_with_mlir(pinned(24, function("%n: i32", op)) for op in ops) == 11


def test_a_reduction_without_a_result_gains_one_in_mlir_24():
    op = '"nvvm.barrier"(%p) <{reductionOp = #nvvm.reduction<or>, operandSegmentSizes = array<i32: 0, 0, 1>}>'
    fixed = upgraded(function("%p: i32", f"{op} : (i32) -> ()"), "24")
    assert "nvvm.barrier.reduction" in fixed
    assert assert_agrees_with_mlir([pinned(24, fixed)]) == 0


def test_a_reduction_waits_at_its_id():
    body = "%r = nvvm.barrier.reduction #nvvm.reduction<popc> %p id = %id -> i32 aligned = false\nllvm.return %r : i32"
    program = Program(pinned(24, f"llvm.func @f(%p: i32, %id: i32) -> i32 {{\n{body}\n}}"), gpu=lambda *call: 96)
    assert program("f", 2, 5) == 96
    assert program.calls == [("llvm.nvvm.barrier.cta.red.popc.all", [5, 1])]


def test_a_reduction_s_id_is_at_most_15():
    body = "%id = arith.constant 16 : i32\n%r = nvvm.barrier.reduction #nvvm.reduction<or> %p id = %id -> i32"
    assert codes(pinned(24, function("%p: i32", body))) == ["ptx/operand-range"]


@pytest.mark.parametrize("op", ["nvvm.barrier", "nvvm.barrier.reduction #nvvm.reduction<or> %n -> i32"])
@pytest.mark.parametrize("ending", ["aligned = false", "// divergent-barrier"])
def test_the_lanes_of_a_warp_may_meet_at_different_ops_only_if_those_are_not_aligned(op, ending):
    body = f"WRITE(%own)\nscf.if %first {{\n{op} {ending}\n}} else {{\n{op} {ending}\n}}\nREAD(%mirror)"
    assert_sync(pinned(24, kernel(body)))


def test_aligned_has_no_effect_before_mlir_24():
    assert "bar.arrive" in ptx(
        pinned(23, function("%n: i32", "nvvm.barrier.arrive number_of_threads = %n {aligned = false}"))
    )
