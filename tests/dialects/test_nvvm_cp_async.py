import itertools

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, function
from support.lowering import refusals

ARGUMENTS = "%to: !llvm.ptr<3>, %from: !llvm.ptr<1>, %n: i32"


def test_each_size_and_cache_is_judged_as_by_mlir():
    copies = [
        f"nvvm.cp.async.shared.global %to, %from, {size}, cache = {cache} : !llvm.ptr<3>, !llvm.ptr<1>"
        for size, cache in itertools.product((-4, 0, 2, 4, 8, 12, 16, 32), ("ca", "cg", "cs", "lu", "cv"))
    ]
    assert assert_agrees_with_mlir(function(ARGUMENTS, copy) for copy in copies) == len(copies) - 4


def test_a_small_copy_past_l1_is_marked_on_its_size():
    assert_marks("""
        llvm.func @f(%to: !llvm.ptr<3>, %from: !llvm.ptr<1>) {
          nvvm.cp.async.shared.global %to, %from, 8, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
          //                                      ^ mlir/cp-async-size
          llvm.return
        }
    """)


def test_the_destination_comes_first_and_the_source_size_last():
    copy = "nvvm.cp.async.shared.global %to, %from, 16, cache = cg, %n : !llvm.ptr<3>, !llvm.ptr<1>, i32"
    program = Program(function(ARGUMENTS, copy, "llvm.func"))
    program("f", 32, 4096, 12)
    assert program.calls == [("llvm.nvvm.cp.async.cg.shared.global.16.s", [32, 4096, 12])]


def test_a_wait_for_a_negative_number_of_groups_is_refused():
    (refusal,) = refusals(function("", "nvvm.cp.async.wait.group -1"))
    assert "cannot be -1" in refusal.message
