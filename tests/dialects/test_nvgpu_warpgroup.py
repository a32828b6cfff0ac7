import itertools

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import assert_agrees_with_mlir, function
from support.lowering import refusals


def matrix(shape):
    return f"!nvgpu.warpgroup.descriptor<tensor = memref<{shape}, 3>>"


def accumulator(shape):
    return f"!nvgpu.warpgroup.accumulator<fragmented = vector<{shape}>>"


def product(a="64x64xf16", b="64x8xf16", c="64x8xf32", flags="", d=None):
    a, b, c, d = matrix(a), matrix(b), accumulator(c), accumulator(d or c)
    return f"""
        func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {d} {{
          %d = nvgpu.warpgroup.mma %a, %b, %c {{{flags}}} : {a}, {b}, {c} -> {d}
          return %d : {d}
        }}
    """


def store(c, target):
    c, target = accumulator(c), f"memref<{target}>"
    return function(f"%c: {c}, %to: {target}", f"nvgpu.warpgroup.mma.store %c, %to : {c} to {target}")


def describe(box="32x64xf16", swizzle="swizzle_128b", tile="memref<32x64xf16, strided<[64, 1], offset: ?>, 3>"):
    options = f"swizzle = {swizzle}, l2promo = none, oob = zero, interleave = none"
    tensor_map, result = f"!nvgpu.tensormap.descriptor<tensor = memref<{box}, 3>, {options}>", matrix(box)
    return f"""
        func.func @f(%tile: {tile}, %map: {tensor_map}) -> {result} {{
          %d = nvgpu.warpgroup.generate.descriptor %tile, %map : {tile}, {tensor_map} -> {result}
          return %d : {result}
        }}
    """


def test_the_elements_of_a_product_are_judged_as_by_mlir():
    elements = ("f16", "bf16", "tf32", "f32", "f8E4M3FN", "f8E5M2", "f8E4M3", "i1", "i8", "i16")
    pairs = [*zip(elements, elements, strict=True), *itertools.pairwise(elements)]
    texts = [product(f"64x64x{a}", f"64x8x{b}", f"64x8x{c}") for a, b in pairs for c in ("f32", "f16", "i32")]
    assert assert_agrees_with_mlir(texts) == len(texts) - 8


def test_the_shapes_of_a_product_are_judged_as_by_mlir():
    texts = [product(b=f"64x{n}xf16", c=f"64x{n}xf32") for n in (4, 40, 256, 264)]
    texts += [product(a) for a in ("64xf16", "64x32xf16", "128x64xf16", "?x64xf16")]
    texts += [product("64x?xf16", "?x8xf16"), product("8x64xf16", c="8x8xf32"), product(c="64x16xf32")]
    texts += [product(d="64x8xf16"), *(product(flags=flags) for flags in ("transposeA", "transposeA, transposeB"))]
    assert assert_agrees_with_mlir(texts) == 9


def test_accumulators_stores_and_descriptors_are_judged_as_by_mlir():
    shapes = itertools.product(("64x8", "128x40", "32x8", "64x12", "64x8x2"), ("f32", "bf16", "f64", "i8", "i32"))
    texts = [function("", f"%c = nvgpu.warpgroup.mma.init.accumulator -> {accumulator(f'{s}x{e}')}") for s, e in shapes]
    texts += [store("64x8xf32", to) for to in ("64x8xf32", "64x8xf16", "64x8x2xf32", "64x16xf32", "?x8xf32")]
    texts += [store("64x8xf16", "64x8xf16"), describe(), describe("32x32xf16"), describe("32x32xf16", "swizzle_64b")]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_the_bits_of_a_matrix_descriptor():
    bits = Program(describe())("f", 0, 0x7_C400, 512, 32, 64, 64, 1, 0)
    fields = {"start": bits & 0xFFFF, "leading": bits >> 16 & 0xFFFF, "stride": bits >> 32 & 0xFFFF, "mode": bits >> 48}
    assert fields == {"start": 0x3_C800 // 16, "leading": 32 * 128 // 16, "stride": 1024 // 16, "mode": 0x4000}


def test_a_product_is_a_chain_of_instructions_for_each_64_rows():
    def add_one(name, arguments):
        return tuple(value + 1 for value in arguments[:4]) if "mma_async" in name else None

    program = Program(product("128x32xf16", "32x8xf16", "128x8xf32", "transposeB, waitGroup = 0"), add_one)
    assert program("f", 1000, 2000, ((10, 20, 30, 40), (50, 60, 70, 80))) == ((12, 22, 32, 42), (52, 62, 72, 82))
    fence, *products, commit, wait = program.calls
    assert [arguments[4:] for _, arguments in products] == [[1000, 2000], [1002, 2128], [1512, 2000], [1514, 2128]]
    assert [fence, commit, wait] == [
        ("llvm.nvvm.wgmma.fence.sync.aligned", []),
        ("llvm.nvvm.wgmma.commit_group.sync.aligned", []),
        ("llvm.nvvm.wgmma.wait_group.sync.aligned", [0]),
    ]


@pytest.mark.parametrize(("element", "k"), [("f16", 16), ("tf32", 8), ("f8E5M2", 32)])
def test_each_instruction_advances_32_bytes_along_k(element, k):
    program = Program(product(f"64x{3 * k}x{element}", f"{3 * k}x8x{element}"))
    program("f", 1000, 2000, ((0, 0, 0, 0),))
    assert [arguments[4:] for _, arguments in program.calls[1:-2]] == [[1000, 2000], [1002, 2002], [1004, 2004]]


@pytest.mark.parametrize("first_thread", [0, 128])
def test_the_threads_of_any_warpgroup_together_store_the_whole_matrix(first_thread):
    expected, found = np.arange(128 * 16, dtype=np.float32).reshape(128, 16), np.zeros((128, 16), np.float32)
    # The rows are band, warp, upper or lower half, and quad; the columns are group of 8, lane in the quad, and pair.
    registers = expected.reshape(2, 4, 2, 8, 2, 4, 2).transpose(1, 3, 5, 0, 4, 2, 6).reshape(128, 2, 8)
    threads = itertools.count(first_thread)
    program = Program(store("128x16xf32", "128x16xf32"), lambda name, arguments: next(threads))
    for own in registers.tolist():
        program("f", tuple(map(tuple, own)), *memref(found))
    assert np.array_equal(found, expected)


def test_a_new_accumulator_is_zero():
    result = accumulator("128x8xf16")
    text = f"func.func @f() -> {result} {{\n%c = nvgpu.warpgroup.mma.init.accumulator -> {result}\nreturn %c : {result}\n}}"
    assert Program(text)("f") == (([0, 0], [0, 0]),) * 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (product("64x24xf16", "24x8xf16"), "whole pieces of 64 x 16"),
        (product("64x?xf16", "?x8xf16"), "whole pieces of 64 x 16"),
        (product("64x64xbf16", "64x8xbf16", "64x8xf16"), "in f32, not in f16"),
        (product("64x64xf8E5M2", "64x8xf8E5M2", flags="transposeB"), "can transpose f16 and bf16"),
        (store("64x8xf32", "64x8xf16"), "2-D memref of f32"),
        (store("32x8xf32", "32x8xf32"), "multiple of 64 rows"),
        (describe(tile="memref<32x64xf16, 1>"), "from shared memory"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_valid_mlir_without_an_instruction_is_refused(text, reason):
    [refusal] = refusals(text)
    assert refusal.code.startswith("ptx/") and reason in refusal.message
