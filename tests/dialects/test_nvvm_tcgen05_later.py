"""What MLIR 23 and 24 add to the tcgen05 ops."""

import itertools

import pytest

from support.assembly import inline_instructions
from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, pinned, problems
from support.lowering import refusals
from support.older import upgraded

TYPES = dict.fromkeys(("%d", "%a", "%meta", "%sa", "%sb"), "!llvm.ptr<6>")
TYPES |= {"%described": "i64", "%b": "i64", "%zeroed": "i64", "%i": "i32", "%p": "i1", "%h": "i16"}
TYPES |= {"%v": "vector<4xi32>", "%bar": "!llvm.ptr<3>"}
ARGUMENTS = ", ".join(f"{name}: {type_}" for name, type_ in TYPES.items())
ONE = "cta_group = <cta_1>"


def in_24(body, attributes=""):
    body = f"%n = llvm.mlir.constant(5 : i64) : i64\n{body}"
    return pinned(24, function(ARGUMENTS, body, "llvm.func", attributes))


def mma(form, a, rest):
    op = f"nvvm.tcgen05.{form} %d, {a}, %b, %i, %p{rest}"
    return f"{op} : ({', '.join(TYPES.get(word.rstrip(','), 'i64') for word in op.split() if word[0] == '%')})"


def reducing(text, types="vector<2xf32>, f32"):
    return f"%x, %y = nvvm.tcgen05.ld.red {text} : {types}"


def accepted(ops):
    return len(ops) - assert_agrees_with_mlir(map(in_24, ops))


def test_each_op_takes_the_kinds_that_mlir_gives_it():
    forms = {"mma": ", kind = {}, " + ONE, "mma.ws": " kind = {}", "mma.block_scale": ", %sa, %sb, kind = {}, " + ONE}
    kinds = ("f16", "i8", "ti16", "mxf8f6f4", "mxf4")
    assert accepted([mma(form, "%a", rest.format(kind)) for form, rest in forms.items() for kind in kinds]) == 8
    in_23 = [mma("mma.ws", "%a", f" {{kind = #nvvm.tcgen05_mma_kind<{kind}>}}") for kind in kinds]
    assert assert_agrees_with_mlir(pinned(23, function(ARGUMENTS, op)) for op in in_23) == 3


def test_a_compressed_b_is_judged_as_by_mlir():
    ops = [mma("mma.decompress_b", "%a", f", %meta, mask = %v cta_group = <cta_{blocks}>") for blocks in (1, 2)]
    ops += [
        mma("mma.block_scale.decompress_b", "%described", f", %sa, %sb, %meta {ONE} block_scale = {size}")
        for size in ("default", "block16", "block32")
    ]
    assert accepted(ops) == 3


def test_a_load_that_reduces_is_judged_as_by_mlir():
    options = itertools.product(("min", "umin"), ("", "abs", "nan abs"), ("i32", "f32"), ("i32", "f32"))
    ops = [reducing(f"{kind} %d shape = shape_32x32b {flags}", f"vector<2x{a}>, {b}") for kind, flags, a, b in options]
    assert accepted(ops) == 4


def test_clauses_change_places_only_where_mlir_lets_them():
    ops = [
        mma("mma", "%a", f" mask = %v scale = %b, kind = f16, {ONE} a_shift collector_b = use").replace(
            "vector<4xi32>, i64", "i64, vector<4xi32>"
        ),
        mma("mma", "%a", f", {ONE}, kind = f16"),
        "nvvm.tcgen05.commit %bar smem_a_read = true group = <cta_2> : !llvm.ptr<3>",
        "nvvm.tcgen05.alloc %bar, %i exclusive = true, group = <cta_2> : !llvm.ptr<3>, i32",
    ]
    assert accepted(ops) == 2


@pytest.mark.parametrize(
    ("op", "instruction"),
    [
        (
            mma("mma.sp", "%a", f", %meta scale = %n mask = %v, kind = tf32, {ONE} collector_b = use a_shift"),
            "mma.sp.cta_group::1.kind::tf32.collector::a::discard.collector::b::use.ashift "
            "[%d], [%a], %b, [%meta], %i, {%v[0], %v[1], %v[2], %v[3]}, %p, 5",
        ),
        (
            mma("mma.sp.block_scale", "%described", f", %meta, %sa, %sb, kind = mxf4, {ONE} collector_b = fill"),
            "mma.sp.cta_group::1.kind::mxf4.block_scale.collector::a::discard.collector::b::fill "
            "[%d], %described, %b, [%meta], %i, [%sa], [%sb], %p",
        ),
        (
            mma("mma.ws.sp", "%a", ", %meta, %zeroed kind = ti16 collector_b_buffer = b3 collector_b = use"),
            "mma.ws.sp.cta_group::1.kind::ti16.collector::b3::use [%d], [%a], %b, [%meta], %i, %p, %zeroed",
        ),
        (
            mma("mma.block_scale.decompress_b", "%a", f", %sa, %sb, %meta {ONE} collector_a = fill"),
            "mma.cta_group::1.kind::mxf8f6f4.block_scale.decompress::lut::b.collector::a::fill.collector::b::discard "
            "[%d], [%a], %b, [%meta], %i, [%sa], [%sb], %p",
        ),
        (
            reducing("max %d, %n shape = shape_16x32bx2 nan"),
            "ld.red.sync.aligned.16x32bx2.x2.max.NaN.f32 {out0, out1}, out2, [%d], 5",
        ),
        (
            "nvvm.tcgen05.dealloc %d, %i exclusive = true : !llvm.ptr<6>, i32",
            "dealloc.exclusive.cta_group::1.sync.aligned.b32 %d, %i",
        ),
    ],
)
def test_operands_reach_the_inline_instruction_in_order(op, instruction):
    assert inline_instructions(in_24(op)) == [f"tcgen05.{instruction};"]


def test_the_defaults_of_the_new_options_need_no_later_chip():
    ops = [
        mma("mma", "%a", f", kind = f16, {ONE} collector_b = discard"),
        "nvvm.tcgen05.commit %bar, multicast_mask = %h smem_a_read = false : !llvm.ptr<3>, i16",
        "nvvm.tcgen05.alloc %bar, %i exclusive = false : !llvm.ptr<3>, i32",
    ]
    assert codes(in_24("\n".join(ops)), target="sm_100a", ptx="8.6") == []
    assert inline_instructions(in_24("\n".join(ops))) == []


def test_mlir_22_ignores_the_names_of_the_new_options():
    ops = [
        mma("mma", "%a", " {kind = #nvvm.tcgen05_mma_kind<f16>, ctaGroup = #nvvm.cta_group<cta_1>, collectorOpB = B}"),
        "nvvm.tcgen05.commit %bar {smem_a_read = true} : !llvm.ptr<3>",
        "nvvm.tcgen05.alloc %bar, %i {isExclusive = true} : !llvm.ptr<3>, i32",
    ]
    text = function(ARGUMENTS, "\n".join(ops).replace("= B", "= #nvvm.tcgen05_mma_collectorop<use>"), "llvm.func")
    assert inline_instructions(text) == []


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        (reducing("min %d shape = shape_16x64b"), "has the shape `shape_32x32b` or"),
        (reducing("min %d shape = shape_16x32bx2"), "the offset of its second access"),
        (reducing("min %d, %n shape = shape_32x32b"), "only `shape_16x32bx2` takes an offset"),
        (reducing("min %d, %b shape = shape_16x32bx2"), "the offset must be a constant"),
        (mma("mma", "%a", f", kind = i8, {ONE} collector_b = fill"), "which lacks the kind `i8`"),
        (mma("mma", "%a", f" scale = %n, kind = ti16, {ONE}"), "can scale D, not `ti16`"),
        (mma("mma", "%a", f" scale = %b, kind = f16, {ONE} collector_b = fill"), "the scale must be a constant"),
    ],
)
def test_what_mlir_accepts_and_ptx_lacks_is_refused_with_the_reason(op, reason):
    assert set(codes(in_24(op))) <= {"ptx/no-instruction"}
    assert reason in refusals(in_24(op))[0].message


@pytest.mark.parametrize(
    ("columns", "exclusive", "is_wrong"),
    [(96, "true", False), (576, "true", False), (48, "true", True), (608, "true", True), (96, "false", True)],
)
def test_an_exclusive_allocation_need_not_be_a_power_of_two(columns, exclusive, is_wrong):
    body = f"%c = llvm.mlir.constant({columns} : i32) : i32\n"
    body += f"nvvm.tcgen05.dealloc %d, %c exclusive = {exclusive} : !llvm.ptr<6>, i32"
    assert codes(in_24(body)) == ["ptx/operand-range"] * is_wrong


def test_messages_and_fixes_use_the_keywords_of_24():
    assert_marks(
        in_24("""
nvvm.tcgen05.cp %d, %b, shape = shape_32x128b multicast = none
//                                                        ^^^^ mlir/tcgen05-multicast
""")
    )
    (found,) = problems(in_24("nvvm.tcgen05.cp %d, %b, shape = shape_32x128b multicast = none"))
    assert found.fix == "warpx4"
    (found,) = problems(in_24(mma("mma", "%described", f", kind = f16, {ONE} a_shift")))
    assert found.message.startswith("`a_shift` needs")


def test_an_upgrade_casts_a_single_register_to_a_vector():
    shape = "{shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>}"
    body = f"nvvm.tcgen05.st %d, %i {shape} : i32\n%x = nvvm.tcgen05.ld %d {shape} : i32\n"
    old = function("%d: !llvm.ptr<6>, %i: i32", body + "%y = llvm.add %x, %i : i32", "llvm.func")
    new = pinned(24, upgraded(old, "24"))
    assert assert_agrees_with_mlir([new]) == 0
    before, after = Program(old), Program(new)
    before("f", 0x100, 7)
    after("f", 0x100, 7)
    assert after.calls == before.calls
    assert ("llvm.nvvm.tcgen05.st.32x32b.x1", [0x100, 7, 0]) in after.calls
