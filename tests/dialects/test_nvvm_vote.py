import itertools

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, function

KINDS = ("any", "all", "uni", "ballot")


def test_a_wrong_result_type_is_marked_on_the_type():
    assert_marks("""
        llvm.func @f(%mask: i32, %pred: i1) {
          %bits = nvvm.vote.sync ballot %mask, %pred -> i1
          //                                            ^^ mlir/vote-result-type
          llvm.return
        }
    """)


def test_each_kind_and_result_type_is_judged_as_by_mlir():
    votes = (
        f"%v = nvvm.vote.sync {kind} %m, %p -> {type_}"
        for kind, type_ in itertools.product(KINDS, ("i1", "i32", "i64"))
    )
    assert assert_agrees_with_mlir(function("%m: i32, %p: i1", vote) for vote in votes) == 8


def test_the_mask_comes_before_the_predicate():
    program = Program(
        """
        llvm.func @poll(%mask: i32, %pred: i1) -> i32 {
          %bits = nvvm.vote.sync ballot %mask, %pred -> i32
          llvm.return %bits : i32
        }
        """,
        gpu=lambda name, arguments: 0b1010,
    )
    assert program("poll", 0xFF, 1) == 0b1010
    assert program.calls == [("llvm.nvvm.vote.ballot.sync", [0xFF, 1])]
