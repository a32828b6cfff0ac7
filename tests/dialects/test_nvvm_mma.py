from itertools import product

import pytest

from support.execution import Program
from support.fixtures import analysed, assert_agrees_with_mlir, assert_marks, codes, function, problems
from support.lowering import llvm_ir, refusals
from support.matrices import HALVES, mma, struct
from support.samples import all_samples

TYPES = ["f16", "f32", "tf32", "bf16", "s8", "u8", "s32", "s4", "u4", "b1", "f64", "e4m3", "e5m2", "e3m2", "e2m1"]
SINGLES, INTEGERS = (4, "f32"), (4, "i32")
MXF8 = {"kind": "mxf8f6f4", "scaleVecSize": "x1", "blockScaleFormat": "ue8m0"}
F16_K8 = ((16, 8, 8), (None, None), (2, HALVES), (1, HALVES), SINGLES)
SPARSE_F16_K32 = ((16, 8, 32), (None, None), (4, HALVES), (4, HALVES), SINGLES)


def assert_agrees(samples):
    return assert_agrees_with_mlir(sample.text() for sample in samples)


def plausible(op, element, m, k, **options):
    """With the registers that the shape would have if it existed."""
    bits = {"f64": 32, "f32": 32, "s32": 32, "tf32": 32, "f16": 16, "bf16": 16, "s4": 4, "u4": 4, "b1": 1}.get(
        element, 8
    )
    register = {"f16": HALVES, "f64": "f64"}.get(element, "i32")
    sums = "f64" if element == "f64" else "i32" if element[0] in "su" or element == "b1" else "f32"
    a, b = m * k * bits // 1024 // (2 if op == "sp.sync" and m == 16 else 1), k * bits // 128
    if not 1 <= min(a, b) <= max(a, b) <= 8:
        return None
    options = {"intOverflowBehavior": "wrapped", "b1Op": "xor_popc" * (op == "sync")} | options
    return mma(op, (m, 8, k), (element, element), (a, register), (b, register), (m // 4, sums), **options)


@pytest.mark.parametrize(("op", "accepted"), [("sync", 22), ("sp.sync", 19)])
def test_each_type_and_shape_is_judged_as_by_mlir(op, accepted):
    variants = product(TYPES, (8, 16), (4, 8, 16, 32, 64, 128, 256))
    samples = [sample for variant in variants if (sample := plausible(op, *variant))]
    assert len(samples) - assert_agrees(samples) == accepted


def test_accumulators_layouts_and_modifiers_are_judged_as_by_mlir():
    samples = [
        mma(op, (m, 8, k), (None, None), (2, HALVES), (2 if m == 8 or op != "sync" else 1, HALVES), c, d)
        for op, m, k in (("sync", 8, 4), ("sync", 16, 8), ("sp.sync", 8, 4), ("sp.sync", 16, 16))
        for c, d in product([(2, HALVES), (4, HALVES), SINGLES, (8, "f32")], repeat=2)
    ]
    for a, b in product(("row", "col"), repeat=2):
        samples.append(mma("sync", (8, 8, 4), (None, None), (2, HALVES), (2, HALVES), (8, "f32"), layoutA=a, layoutB=b))
        samples.append(plausible("sync", "f64", 8, 4, layoutA=a, layoutB=b))
    for op, (element, k) in product(("sync", "sp.sync"), (("s8", 32), ("u4", 64), ("bf16", 16))):
        samples.append(plausible(op, element, 16, k, intOverflowBehavior=""))
    samples += [plausible("sync", "b1", 16, 128, b1Op=operation) for operation in ("", "none")]
    assert len(samples) - assert_agrees(samples) == 20


def test_the_types_that_registers_imply_are_judged_as_by_mlir():
    samples = [
        mma(op, (16, 8, k), types, (2, register), (b, register), SINGLES)
        for op, b, depths in (("sync", 1, (4, 8)), ("sp.sync", 2, (8, 16)))
        for k, register in product(depths, ("i32", "f32", "f16", HALVES))
        for types in ((None, None), ("tf32", None), (None, "tf32"))
    ]
    assert len(samples) - assert_agrees(samples) == 5


def test_each_block_scaling_is_judged_as_by_mlir():
    samples = [
        mma(op, (16, 8, k), types, INTEGERS, INTEGERS, SINGLES, kind=kind, scaleVecSize=size, blockScaleFormat=scales)
        for op, k in product(("block_scale", "sp.block_scale"), (32, 64, 128))
        for kind, size, scales in product(("mxf8f6f4", "mxf4", "mxf4nvf4"), ("x1", "x2", "x4"), ("ue8m0", "ue4m3"))
        for types in (("e2m1", "e2m1"), ("e2m1", None))
    ]
    assert len(samples) - assert_agrees(samples) == 10


def test_slips_in_the_syntax_are_judged_as_by_mlir():
    dense, sparse = mma("sync", *F16_K8).text(), mma("sp.sync", *SPARSE_F16_K32).text()
    scaled = mma("sp.block_scale", (16, 8, 64), ("e4m3", "e4m3"), INTEGERS, INTEGERS, SINGLES, **MXF8).text()
    result = struct(SINGLES)
    texts = [
        dense.replace(" B[", " ["),
        dense.replace(", f32) ->", ") ->"),
        dense.replace("{shape", "{operandSegmentSizes = array<i32: 2, 1, 4>, shape"),
        dense.replace(f"f32) -> {result}\n", f"f32) -> ({result})\n"),
        sparse.replace(" selector[%selector]", ""),
        sparse.replace("selector[%selector]", "selector[%selector, %selector]"),
        sparse.replace("%metadata: i32", "%metadata: i16"),
        scaled.replace("%ba, %ta]", "%ba]"),
        scaled.replace("[%sb, %bb", "[%bb, %sb"),
        scaled.replace(f"f32) -> {result}\n", f"f32) -> ({result})\n"),
    ]
    assert assert_agrees_with_mlir(texts) == len(texts) - 1


def test_what_crashes_mlir_opt_gets_an_ordinary_finding():
    generic = f"""
        %r = "nvvm.mma.sync"(%h, %h, %h, %h, %h) <{{layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
          shape = #nvvm.shape<m = 16, n = 8, k = 8>, operandSegmentSizes = array<i32: 2, 1, 2>}}>
          : ({", ".join([HALVES] * 5)}) -> {struct((2, HALVES))}
    """
    assert codes(function(f"%h: {HALVES}", generic)) == ["mlir/mma-type"]
    assert codes(mma("sync", *F16_K8).text().replace(", f32) ->", ", f32, f32) ->")) == ["mlir/type-count"]
    assert codes(mma("sync", *F16_K8[:4], (0, "f32"), SINGLES).text()) == ["mlir/matrix-operands"]
    no_registers = mma("block_scale", (16, 8, 32), ("e4m3", "e4m3"), (0, "i32"), (2, "i32"), SINGLES, **MXF8)
    assert codes(no_registers.text()) == ["mlir/matrix-operands"]


def test_findings_are_on_the_offending_tokens():
    assert_marks("""
        func.func @f(%x: f64, %y: f32) {
          %0 = nvvm.mma.sync A[%x, %x] B[%x] C[%x, %x] {shape = #nvvm.shape<m = 8, n = 8, k = 4>,
          //                   ^^^^^^ mlir/matrix-operands
            layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>} : (f64, f64, f64) -> !llvm.struct<(f64, f64)>
          %1 = nvvm.mma.sync A[%x] B[%x] C[%y, %y] {shape = #nvvm.shape<m = 8, n = 8, k = 4>,
            layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>} : (f64, f64, f32) -> !llvm.struct<(f64, f64)>
          //                                                                               ^^^ mlir/matrix-operands
          %2 = nvvm.mma.sync A[%x] B[%x] C[%x, %x] {shape = #nvvm.shape<m = 8, n = 8, k = 8>,
          //                                                ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ mlir/mma-shape
            layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>} : (f64, f64, f64) -> !llvm.struct<(f64, f64)>
          return
        }
    """)


def test_a_register_of_an_unknown_dialect_raises_nothing():
    text = mma("sync", *F16_K8).text().replace(HALVES, "!tile.pair")
    assert not [found for found in analysed(text, "sm_80").diagnostics() if found.code.startswith(("ptx/", "internal"))]


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (mma("sync", (8, 8, 4), (None, None), (2, HALVES), (2, HALVES), (8, "f32"), (4, HALVES)), "f16 result from"),
        (mma("sync", *F16_K8, intOverflowBehavior="satfinite"), "`satfinite` is for"),
        (mma("sync", (16, 8, 8), ("bf16", None), (2, "i32"), (1, "i32"), SINGLES), "must be bf16, not s32"),
        (plausible("sync", "b1", 8, 128, b1Op="none"), "xor_popc or and_popc"),
        (plausible("sp.sync", "s8", 8, 16), "m16n8k32 or m16n8k64, not m8n8k16"),
        (mma("sp.sync", (16, 8, 64), ("e4m3", "e4m3"), (2, "i32"), (2, "i32"), SINGLES), "MLIR 22 allows only 2"),
        (mma("block_scale", (16, 8, 32), ("s8", "s8"), INTEGERS, (2, "i32"), SINGLES, **MXF8), "e2m1, not s8"),
        (mma("block_scale", (16, 8, 32), ("e4m3", "e4m3"), INTEGERS, (2, "i32"), INTEGERS, **MXF8), "f32, not in s32"),
    ],
)
def test_a_variant_without_an_instruction_says_why(sample, reason):
    assert [found.code for found in problems(sample.text())] == ["ptx/no-instruction"]
    assert [reason in found.message for found in problems(sample.text(), target="sm_120a")] == [True]
    assert [reason in found.message for found in refusals(sample.text())] == [True]


def test_registers_that_mlir_does_not_check_are_refused():
    scaled = ("block_scale", (16, 8, 32), ("e4m3", "e4m3"))
    [found] = refusals(mma(*scaled, (2, "i32"), (2, "i32"), SINGLES, **MXF8).text())
    assert "takes A as 4 x i32, not 2 x i32" in found.message
    [found] = refusals(mma(*scaled, INTEGERS, (2, "i32"), SINGLES, (2, "f32"), **MXF8).text())
    assert "returns a struct of 4 x f32, not a struct of 2 x f32" in found.message


def test_the_selector_must_be_a_constant_in_range():
    [found] = refusals(mma("sp.sync", *SPARSE_F16_K32, selector=2).text())
    assert "constant 0 or 1, not 2" in found.message
    [found] = refusals(mma("sp.sync", *SPARSE_F16_K32).text().replace("selector[%selector]", "selector[%metadata]"))
    assert "not a run-time value" in found.message


def test_a_dense_product_passes_a_then_b_then_c():
    sample = mma("sync", (8, 8, 4), (None, None), (2, HALVES), (2, HALVES), (4, HALVES), (8, "f32"), layoutA="col")
    registers, answer = [[2 * n, 2 * n + 1] for n in range(8)], tuple(range(100, 108))
    program = Program(sample.text(), gpu=lambda name, arguments: answer)
    assert program("f", *registers) == answer
    assert program.calls == [("llvm.nvvm.mma.m8n8k4.col.col.f32.f16", registers)]


def test_a_sparse_scaled_product_ends_in_metadata_selector_and_scales():
    sample = mma("sp.block_scale", (16, 8, 64), ("e3m2", "e5m2"), INTEGERS, INTEGERS, SINGLES, **MXF8)
    program = Program(sample.text(), gpu=lambda name, arguments: (4, 3, 2, 1))
    assert program("f", *range(1, 20)) == (4, 3, 2, 1)
    name = "llvm.nvvm.mma.sp.ordered.metadata.block.scale.m16n8k64.row.col.mxf8f6f4.scale.1x.f32.e3m2.e5m2.f32.ue8m0"
    assert program.calls == [(name, [*range(1, 14), 0, *range(14, 20)])]


def test_a_sparse_product_passes_its_selector():
    program = Program(mma("sp.sync", (16, 8, 8), ("tf32", "tf32"), (2, "i32"), (2, "i32"), SINGLES, selector=3).text())
    program("f", *range(11, 20))
    assert program.calls == [("llvm.nvvm.mma.sp.m16n8k8.row.col.tf32", [*range(11, 20), 3])]


def test_bits_on_sm_75_go_through_inline_ptx():
    text = next(sample for sample in all_samples()["nvvm/mma_sync"] if "m8n8k128" in sample.opcode).text()
    program = Program(text, gpu=lambda name, arguments: (5, 6), target="sm_75")
    assert program("f", 1, 2, 3, 4) == (5, 6)
    [(code, arguments)] = program.calls
    assert code.endswith(".xor.popc {$0, $1}, {$2}, {$3}, {$4, $5};")
    assert arguments == [1, 2, 3, 4]
    assert "@llvm.nvvm.mma.xor.popc.m8n8k128.row.col.b1" in llvm_ir(text, target="sm_80")
