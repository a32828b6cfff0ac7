import itertools

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function
from support.lowering import ptx, refusals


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
