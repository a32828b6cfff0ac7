import itertools

from support.fixtures import assert_agrees_with_mlir, assert_marks, function, pinned


def test_each_combination_of_options_is_judged_as_by_mlir():
    choices = (
        ("", *(f"cacheLevel = #nvvm<prefetch_cache_level {level}>" for level in ("L1", "L2"))),
        ("", *(f"evictPriority = #nvvm<cache_eviction_priority evict_{when}>" for when in ("first", "last"))),
        *(("", flag) for flag in ("tensormap", "uniform", "in_param_space")),
    )
    texts = []
    for space, predicated, *options in itertools.product((0, 1, 4, 5), (0, 1), *choices):
        operands, types = "%a" + ", %p" * predicated, f"!llvm.ptr<{space}>" + ", i1" * predicated
        op = f'"nvvm.prefetch"({operands}) <{{{", ".join(filter(None, options))}}}> : ({types}) -> ()'
        texts.append(function(f"%a: !llvm.ptr<{space}>, %p: i1", op))
    assert len(texts) - assert_agrees_with_mlir(texts) == 28


def test_a_pointer_into_the_wrong_space_is_marked_on_its_type():
    assert_marks("""
        llvm.func @f(%map: !llvm.ptr<1>) {
          nvvm.prefetch tensormap, %map : !llvm.ptr<1>
          //                              ^^^^^^^^^^^^ mlir/prefetch-pointer
          llvm.return
        }
    """)


def test_a_prefetch_of_a_valid_address_is_judged_as_by_mlir():
    texts = [
        pinned(24, function(f"%p: {pointer}", f"nvvm.prefetch.valid_addr level = {level}, %p : {pointer}"))
        for level, pointer in itertools.product(("L1", "L2"), ("!llvm.ptr", "!llvm.ptr<1>", "!llvm.ptr<5>"))
    ]
    assert assert_agrees_with_mlir(texts) == 4
