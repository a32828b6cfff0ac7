import itertools

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, codes, function
from support.lowering import refusals

TENSOR = "!llvm.ptr<6>"
D, A, METADATA, SCALE_A, SCALE_B, DESCRIBED, B, ZEROED, SHAPES = range(0x100, 0xA00, 0x100)
OPERANDS = {
    "%d": (TENSOR, D),
    "%a": (TENSOR, A),
    "%meta": (TENSOR, METADATA),
    "%sa": (TENSOR, SCALE_A),
    "%sb": (TENSOR, SCALE_B),
    "%described": ("i64", DESCRIBED),
    "%b": ("i64", B),
    "%zeroed": ("i64", ZEROED),
    "%i": ("i32", SHAPES),
    "%p": ("i1", 1),
    "%v2": ("vector<2xi32>", [1, 2]),
    "%v4": ("vector<4xi32>", [1, 2, 3, 4]),
    "%v8": ("vector<8xi32>", list(range(8))),
}
ARGUMENTS = ", ".join(f"{name}: {type_}" for name, (type_, _) in OPERANDS.items())
ACCESS_SHAPES = ("16x64b", "16x128b", "16x256b", "32x32b", "16x32bx2")
ENUMS = {
    "kind": "tcgen05_mma_kind",
    "ctaGroup": "cta_group",
    "collectorOp": "tcgen05_mma_collectorop",
    "collectorBBuffer": "tcgen05_mma_collectorb",
    "blockScale": "tcgen05_mma_block_scale",
}


def mma(form, a, *rest, scale="", mask="", shift=False, **cases):
    enums = ENUMS | {"kind": "block_scale_kind"} if "block_scale" in form else ENUMS
    attributes = [f"{name} = #nvvm.{enums[name]}<{case}>" for name, case in cases.items()] + ["aShift"] * shift
    operands = ["%d", a, "%b", "%i", "%p", *["%meta"] * (".sp" in form), *rest]
    types = [OPERANDS.get(name, ["i64"])[0] for name in filter(None, [*operands, scale, mask])]
    options = f"{scale and f'scale = {scale}'} {mask and f'mask = {mask}'}"
    return f"nvvm.tcgen05.{form} {', '.join(operands)} {options} {{{', '.join(attributes)}}} : ({', '.join(types)})"


def load(shape, type_, offset="", pack=""):
    return f"%y = nvvm.tcgen05.ld %d{offset} {pack} {{shape = #nvvm.tcgen05_ldst_shape<shape_{shape}>}} : {type_}"


def store(shape, value, offset="", unpack=""):
    attributes = f"{{shape = #nvvm.tcgen05_ldst_shape<shape_{shape}>}}"
    return f"nvvm.tcgen05.st %d, {value}{offset} {unpack} {attributes} : {OPERANDS[value][0]}"


def with_constant(op, number=5):
    return function(ARGUMENTS, f"%n = llvm.mlir.constant({number} : i64) : i64\n{op}", "llvm.func")


def accepted(ops):
    return len(ops) - assert_agrees_with_mlir(function(ARGUMENTS, op) for op in ops)


def test_a_copys_shape_and_multicast_are_judged_as_by_mlir():
    copies = [
        f"nvvm.tcgen05.cp %d, %b {{shape = #nvvm.tcgen05_cp_shape<shape_{shape}>, "
        f"multicast = #nvvm.tcgen05_cp_multicast<{multicast}>}}"
        for shape in ("128x256b", "4x256b", "128x128b", "64x128b", "32x128b")
        for multicast in ("none", "warpx2_02_13", "warpx2_01_23", "warpx4")
    ]
    assert accepted(copies) == 6


def test_the_registers_and_offsets_of_loads_and_stores_are_judged_as_by_mlir():
    accesses = list(itertools.product(ACCESS_SHAPES, ("%i", "%v2", "%v4"), ("", ", %b")))
    assert accepted([load(shape, OPERANDS[value][0], offset) for shape, value, offset in accesses]) == 12
    assert accepted([store(shape, value, offset) for shape, value, offset in accesses]) == 21


def test_a_stray_attribute_is_not_taken_for_the_operand_of_its_name():
    loads = [load(shape, "i32").replace("{", "{offset = 2, ") for shape in ("32x32b", "16x32bx2")]
    assert accepted(loads) == 1


@pytest.mark.parametrize("form", ["mma", "mma.sp"])
def test_masks_and_shifts_are_judged_as_by_mlir(form):
    collectors = ("discard", "lastuse", "fill", "use")
    options = itertools.product(("%a", "%described"), ("", "%v4", "%v8"), (False, True), ("cta_1", "cta_2"), collectors)
    ops = [
        mma(form, a, mask=mask, shift=shift, kind="i8", scale="%b", ctaGroup=group, collectorOp=collector)
        for a, mask, shift, group, collector in options
    ]
    assert accepted(ops) == 4 * (8 + 2)


def test_block_scales_are_judged_as_by_mlir():
    ops = [
        mma(form, "%a", "%sa", "%sb", kind=kind, ctaGroup="cta_1", blockScale=size)
        for form in ("mma.block_scale", "mma.sp.block_scale")
        for kind in ("mxf8f6f4", "mxf4", "mxf4nvf4")
        for size in ("default", "block16", "block32")
    ]
    assert accepted(ops) == 12


@pytest.mark.parametrize(
    ("op", "intrinsic", "arguments"),
    [
        (load("16x32bx2", "vector<4xi32>", ", %n", "pack"), "ld.16x32bx2.x4", [D, 5, 1]),
        (load("16x256b", "vector<128xi32>"), "ld.16x256b.x32", [D, 0]),
        (store("16x32bx2", "%v2", ", %n"), "st.16x32bx2.x2", [D, 5, [1, 2], 0]),
        (store("16x128b", "%v4", unpack="unpack"), "st.16x128b.x2", [D, [1, 2, 3, 4], 1]),
        (
            mma("mma", "%described", kind="f8f6f4", ctaGroup="cta_1", collectorOp="use"),
            "mma.shared",
            [D, DESCRIBED, B, SHAPES, 1, 2, 1, 3],
        ),
        (
            mma("mma.sp", "%a", scale="%n", mask="%v8", shift=True, kind="tf32", ctaGroup="cta_2"),
            "mma.sp.tensor.scale_d.disable_output_lane.cg2.ashift",
            [D, A, B, SHAPES, 1, METADATA, 5, list(range(8)), 1, 0],
        ),
        (
            mma("mma.sp.block_scale", "%a", "%sa", "%sb", kind="mxf4", ctaGroup="cta_2", collectorOp="lastuse"),
            "mma.sp.tensor.mxf4.block_scale",
            [D, A, B, SHAPES, 1, METADATA, SCALE_A, SCALE_B, 2, 1],
        ),
        (
            mma("mma.ws.sp", "%described", "%zeroed", kind="i8", collectorBBuffer="b1", collectorOp="fill"),
            "mma.ws.sp.shared.zero_col_mask",
            [D, DESCRIBED, B, SHAPES, 1, METADATA, ZEROED, 3, 1, 2],
        ),
    ],
)
def test_operands_and_flags_reach_the_intrinsic_in_order(op, intrinsic, arguments):
    program = Program(with_constant(op))
    program("f", *(value for _, value in OPERANDS.values()))
    assert program.calls == [(f"llvm.nvvm.tcgen05.{intrinsic}", arguments)]


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        (load("16x32bx2", "i32", ", %b"), "the offset must be a constant"),
        (store("32x32b", "%i", ", %n"), "only `shape_16x32bx2` takes an offset"),
        (mma("mma", "%a", scale="%b", kind="f16", ctaGroup="cta_1"), "the scale must be a constant"),
        (mma("mma", "%a", scale="%n", kind="f16", ctaGroup="cta_1"), "from 0 to 15, not 16"),
        (mma("mma", "%a", scale="%n", kind="i8", ctaGroup="cta_1"), "can scale D, not `i8`"),
    ],
)
def test_what_mlir_accepts_and_ptx_lacks_is_refused_with_the_reason(op, reason):
    assert set(codes(with_constant(op, 16))) <= {"ptx/no-instruction"}
    assert reason in refusals(with_constant(op, 16))[0].message


def test_each_field_of_a_descriptor_has_its_own_bits():
    program = Program("""
        llvm.func @pack(%start: i32, %leading: i32, %stride: i32, %base: i8, %absolute: i1, %swizzle: i8) -> i64 {
          %d = nvvm.tcgen05.mma_smem_desc(%start, %leading, %stride, %base, %absolute, %swizzle)
            : (i32, i32, i32, i8, i1, i8) -> i64
          llvm.return %d : i64
        }
    """)

    def packed(*fields):
        return program("pack", *fields) % 2**64

    version = 0x0000_4000_0000_0000
    assert packed(0, 0, 0, 0, 0, 0) == version
    assert packed(0x123, 0x45, 0x678, 5, 0, 2) == 0x400A_4678_0045_0123
    assert packed(-1, 0, 0, 0, 0, 0) == version | 0x0000_0000_0000_3FFF
    assert packed(0, -1, 0, 0, 0, 0) == version | 0x0000_0000_3FFF_0000
    assert packed(0, 0, -1, 0, 0, 0) == version | 0x0000_3FFF_0000_0000
    assert packed(0, 0, 0, -1, 0, 0) == version | 0x000E_0000_0000_0000
    assert packed(0, 0, 0, 0, 1, 0) == version | 0x0010_0000_0000_0000
    assert packed(0, 0, 0, 0, 0, -1) == version | 0xE000_0000_0000_0000
