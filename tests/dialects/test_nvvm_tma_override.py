import itertools

import pytest

from support.assembly import inline_instructions
from support.fixtures import assert_agrees_with_mlir, codes, function, pinned, problems
from support.lowering import refusals

ARGUMENTS = "%map: !llvm.ptr, %tile: !llvm.ptr<3>, %base: !llvm.ptr<1>, %hint: i64, %high0: i16, " + ", ".join(
    f"%c{n}: i32, %size{n}: i16, %low{n}: i32" for n in range(6)
)


def listed(keyword, stem, count):
    return f" {keyword}[{', '.join(f'%{stem}{n}' for n in range(count))}]" * bool(count)


def copy(rank, sizes=0, lower=0, upper=0, rest=""):
    name = "reduce" if "reduction" in rest else "global.shared.cta"
    clauses = listed("box", "c", rank) + listed("tensor_size", "size", sizes) + listed("lower_stride", "low", lower)
    clauses += listed("upper_stride", "high", upper) + rest
    types = "!llvm.ptr, !llvm.ptr<3>, !llvm.ptr<1>"
    return f"nvvm.cp.async.bulk.tensor.{name}.override %map, %tile, %base,{clauses} : {types}"


def in_24(body):
    return pinned(24, function(ARGUMENTS, body, "llvm.func"))


def accepted(ops):
    return len(ops) - assert_agrees_with_mlir(map(in_24, ops))


def test_the_numbers_of_sizes_and_strides_are_judged_as_by_mlir():
    assert accepted([copy(*counts) for counts in itertools.product((1, 2, 3), range(4), range(3), (0, 1))]) == 8


@pytest.mark.parametrize(("reduction", "count"), [("", 10), (", reduction = min", 9)])
def test_the_modes_are_judged_as_by_mlir(reduction, count):
    modes = ("tile", "im2col", "im2col_w", "tile_scatter4")
    shapes = ((2, 0), (3, 0), (5, 0), (6, 0), (3, 3), (5, 5))
    ops = [copy(*shape, rest=f"{reduction} mode = {mode}") for mode in modes for shape in shapes]
    assert accepted(ops) == count


def test_operands_reach_the_instruction_in_order():
    assert inline_instructions(in_24(copy(3, 3, 2, 1, " l2_cache_hint = %hint, reduction = inc"))) == [
        "cp.reduce.async.bulk.tensor.3d.global.shared::cta.inc.tile.bulk_group.override::global_address"
        ".override::global_dim_stride.L2::cache_hint "
        "[%map, %base, {%size0, %size1, %size2}, {%low0, %low1}, %high0, {%c0, %c1, %c2}], [%tile], %hint;"
    ]


def test_sizes_without_their_strides_are_refused():
    assert "needs `lower_stride` and `upper_stride`" in refusals(in_24(copy(2, 2)))[0].message


@pytest.mark.parametrize(("start", "size", "wrong"), [(0, 255, 0), (8, 255, 1), (0, 256, 1)])
def test_new_sizes_have_8_bits_and_the_box_starts_at_zero(start, size, wrong):
    constants = f"%x = llvm.mlir.constant({start} : i32) : i32\n%n = llvm.mlir.constant({size} : i16) : i16\n"
    op = copy(1, 1).replace("%c0", "%x").replace("%size0", "%n")
    assert codes(in_24(constants + op)) == ["ptx/operand-range"] * wrong


def test_messages_use_the_keywords_of_24():
    load = "nvvm.cp.async.bulk.tensor.shared.cluster.global %tile, %map, %tile, box[%c0] {} : !llvm.ptr<3>, !llvm.ptr"
    assert problems(in_24(load.format("mode = tile")))[0].message.endswith("set `cta_only = true`")
    assert problems(in_24(load.format("im2col[%size0] mode = tile")))[0].message.endswith("set `mode = im2col`")
