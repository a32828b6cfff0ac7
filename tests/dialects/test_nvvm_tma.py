import itertools
import re

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function
from support.lowering import llvm_ir, refusals

FAR, NEAR, MAP, BARRIER, MASK, HINT = 0x7000, 0x3000, 0x9000, 0x3800, 0b1011, 0x1234_0000_0000
VALUES = {
    "%far: !llvm.ptr<7>": FAR,
    "%near: !llvm.ptr<3>": NEAR,
    "%map: !llvm.ptr": MAP,
    "%bar: !llvm.ptr<3>": BARRIER,
    **{f"%c{n}: i32": 10 + n for n in range(6)},
    **{f"%o{n}: i16": 20 + n for n in range(4)},
    "%mask: i16": MASK,
    "%hint: i64": HINT,
    "%p: i1": 1,
}
ARGUMENTS = ", ".join(VALUES)
TENSOR = "nvvm.cp.async.bulk.tensor"
LOAD_MODES = ("tile", "im2col", "im2col_w", "im2col_w_128", "tile_gather4")
STORE_MODES = ("tile", "im2col", "tile_scatter4")
MULTICAST, HINTED, PREDICATE = "multicast_mask = %mask", "l2_cache_hint = %hint", "predicate = %p"
PAIR, CTA_ONLY = "group = #nvvm.cta_group<cta_2>", "isCTAOnly = true"


def box(rank, offsets=0):
    coordinates, shifts = (
        ", ".join(f"%{stem}{n}" for n in range(count)) for stem, count in (("c", rank), ("o", offsets))
    )
    return f"box[{coordinates}]" + f" im2col[{shifts}]" * bool(offsets)


def load(operands, mode="tile", *attributes, space=7):
    attributes = ", ".join(filter(None, [f"mode = #nvvm.tma_load_mode<{mode}>", *attributes]))
    pointers = f"{'%far' if space == 7 else '%near'}, %map, %bar"
    return f"{TENSOR}.shared.cluster.global {pointers}, {operands} {{{attributes}}} : !llvm.ptr<{space}>, !llvm.ptr"


def prefetch(operands, mode):
    return f"{TENSOR}.prefetch %map, {operands} {{mode = #nvvm.tma_load_mode<{mode}>}} : !llvm.ptr"


def store(operands, mode="tile"):
    attributes = f"mode = #nvvm.tma_store_mode<{mode}>"
    return f"{TENSOR}.global.shared.cta %map, %near, {operands} {{{attributes}}} : !llvm.ptr, !llvm.ptr<3>"


def reduce(operands, mode):
    attributes = f"mode = #nvvm.tma_store_mode<{mode}>, redKind = #nvvm.tma_redux_kind<max>"
    return f"{TENSOR}.reduce %map, %near, {operands} {{{attributes}}} : !llvm.ptr, !llvm.ptr<3>"


def accepted(ops):
    return len(ops) - assert_agrees_with_mlir(function(ARGUMENTS, op) for op in ops)


def call_of(op):
    program = Program(function(ARGUMENTS, op, "llvm.func"))
    program("f", *VALUES.values())
    (call,) = program.calls
    return call


def test_the_counts_of_coordinates_and_offsets_are_judged_as_by_mlir():
    shapes = list(itertools.product(LOAD_MODES, range(7), range(5)))
    assert accepted([op(box(rank, offsets), mode) for op in (load, prefetch) for mode, rank, offsets in shapes]) == 30
    assert accepted([op(box(rank), mode) for op in (store, reduce) for mode in STORE_MODES for rank in range(7)]) == 17


def test_each_combination_of_a_loads_options_is_judged_as_by_mlir():
    shapes = dict(zip(LOAD_MODES, (box(2), box(3, 1), box(3, 2), box(4, 2), box(5)), strict=True))
    options = itertools.product(shapes, (3, 7), *(("", option) for option in (MULTICAST, PREDICATE, PAIR, CTA_ONLY)))
    loads = [
        load(f"{shapes[mode]} {mask} {HINTED} {predicate}", mode, group, cta_only, space=space)
        for mode, space, mask, predicate, group, cta_only in options
    ]
    assert accepted(loads) == 5 * (4 + 1) + 2 * 8


def test_a_predicated_store_is_judged_as_by_mlir():
    assert (
        accepted([store(f"{box(5)} {hint}, {PREDICATE}", mode) for hint in ("", HINTED) for mode in STORE_MODES]) == 1
    )


def test_findings_lie_on_what_is_wrong():
    assert_marks("""
        llvm.func @f(%tile: !llvm.ptr<3>, %map: !llvm.ptr, %x: i32, %o: i16) {
          nvvm.cp.async.bulk.tensor.prefetch %map, box[%x, %x, %x] im2col[%o] {mode = #nvvm.tma_load_mode<tile>} : !llvm.ptr
          //                                                              ^^ mlir/tma-offsets
          nvvm.cp.async.bulk.tensor.prefetch %map, box[%x, %x] {mode = #nvvm.tma_load_mode<im2col>} : !llvm.ptr
          //                                           ^^^^^^ mlir/tma-coordinates
          nvvm.cp.async.bulk.tensor.shared.cluster.global %tile, %map, %tile, box[%x] {isCTAOnly = false} : !llvm.ptr<3>, !llvm.ptr
          //                                                                                                ^^^^^^^^^^^^ mlir/bulk-destination
          llvm.return
        }
    """)


@pytest.mark.parametrize(
    ("op", "intrinsic", "arguments"),
    [
        (load(box(3)), "g2s.tile.3d", [FAR, BARRIER, MAP, 10, 11, 12, 0, 0, 0, 0, 0]),
        (load(f"{box(1)} {HINTED}"), "g2s.tile.1d", [FAR, BARRIER, MAP, 10, 0, HINT, 0, 1, 0]),
        (
            load(f"{box(4, 2)} {MULTICAST}", "im2col", PAIR),
            "g2s.im2col.4d",
            [FAR, BARRIER, MAP, 10, 11, 12, 13, 20, 21, MASK, 0, 1, 0, 2],
        ),
        (
            load(f"{box(5)} {HINTED}", "tile_gather4", CTA_ONLY, space=3),
            "g2s.cta.tile.gather4.2d",
            [NEAR, BARRIER, MAP, 10, 11, 12, 13, 14, HINT, 1],
        ),
        (prefetch(box(3, 2), "im2col_w_128"), "prefetch.im2col.w.128.3d", [MAP, 10, 11, 12, 20, 21, 0, 0]),
        (store(f"{box(2)} {HINTED}"), "s2g.tile.2d", [NEAR, MAP, 10, 11, HINT, 1]),
        (reduce(box(3), "im2col"), "reduce.max.im2col.3d", [NEAR, MAP, 10, 11, 12, 0, 0]),
    ],
)
def test_coordinates_offsets_and_flags_reach_the_intrinsic_in_order(op, intrinsic, arguments):
    assert call_of(op) == (f"llvm.{TENSOR}.{intrinsic}", arguments)


@pytest.mark.parametrize(
    ("op", "instruction"),
    [
        (
            load(f"{box(2)} {PREDICATE}", space=3),
            f"2d.shared::cluster.global.mbarrier::complete_tx::bytes [{NEAR}], [{MAP}, {{10, 11}}], [{BARRIER}];",
        ),
        (
            load(f"{box(5, 3)} {MULTICAST} {HINTED} {PREDICATE}", "im2col", PAIR),
            "5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes.multicast::cluster.cta_group::2"
            f".L2::cache_hint [{FAR}], [{MAP}, {{10, 11, 12, 13, 14}}], [{BARRIER}], {{20, 21, 22}}, {MASK}, {HINT};",
        ),
        (store(f"{box(3)}, {PREDICATE}"), f"3d.global.shared::cta.bulk_group [{MAP}, {{10, 11, 12}}], [{NEAR}];"),
    ],
)
def test_a_predicated_copy_has_each_operand_in_its_place(op, instruction):
    code, arguments = call_of(op)
    filled = re.sub(r"\$(\d+)", lambda operand: str(arguments[int(operand[1])]), code)
    assert filled == f"@1 cp.async.bulk.tensor.{instruction}"


def test_a_reduction_takes_its_tensor_map_from_any_space_with_a_generic_address():
    def reduction(space):
        op = f"{TENSOR}.reduce %map, %tile, box[%x] {{redKind = #nvvm.tma_redux_kind<add>}}"
        pointer = f"!llvm.ptr<{space}>"
        return function(
            f"%map: {pointer}, %tile: !llvm.ptr<3>, %x: i32", f"{op} : {pointer}, !llvm.ptr<3>", "llvm.func"
        )

    assert "addrspacecast ptr addrspace(4)" in llvm_ir(reduction(4))
    assert "generic address" in refusals(reduction(6))[0].message


def test_hopper_lacks_the_newer_modes():
    gather = function(ARGUMENTS, load(box(5), "tile_gather4"))
    assert codes(gather, target="sm_90a") == ["ptx/chip"]
    assert codes(gather, target="sm_100a") == []
