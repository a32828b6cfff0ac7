import itertools

import numpy as np
import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, problems
from support.lowering import refusals


def mma(a="4x2xf16", b="2x2xf16", c="2x2xf32", shape="16, 8, 16", options="", sparse=False, d=None):
    a, b, c, d = (f"vector<{type_}>" for type_ in (a, b, c, d or c))
    op = "mma.sp.sync(%a, %b, %c) metadata(%e)" if sparse else "mma.sync(%a, %b, %c)"
    return f"""
        func.func @f(%a: {a}, %b: {b}, %c: {c}, %e: vector<2xi16>) -> {d} {{
          %d = nvgpu.{op} {{mmaShape = [{shape}]{options}}} : ({a}, {b}, {c}) -> {d}
          return %d : {d}
        }}
    """


def words(values, dtype):
    """The 32-bit registers that hold these values, with the first in the lowest bits."""
    return np.array(values, dtype).view(np.int32).ravel().tolist()


@pytest.mark.parametrize("sparse", [False, True])
def test_shapes_and_elements_are_judged_as_by_mlir(sparse):
    rows = {"f16": 2, "bf16": 2, "f32": 1, "f64": 1, "ui8": 4, "i4": 8, "i16": 2, "f8E5M2": 4}
    texts = [
        mma(f"{a}x{row}x{element}", f"{b}x{row}x{element}", shape=f"16, 8, {8 * row}", sparse=sparse)
        for (element, row), (a, b) in itertools.product(rows.items(), ((4, 2), (2, 2), (4, 1)))
    ]
    texts += [mma(a, sparse=sparse) for a in ("8xf16", "2x4xf16", "1x4xf16", "1x4x2xf16")]
    a = "2x2xf16" if sparse else "4x2xf16"
    texts += [mma(a, c=c, sparse=sparse) for c in ("4x1xf32", "4xf32", "4x2xf32", "2x2xi1")]
    texts += [mma(a, shape=s, sparse=sparse) for s in ("16, 8, 16, 5", "0, 8, 16", "-16, -8, -16", "8, 16, 16")]
    texts += [mma(a, options=", tf32Enabled", sparse=sparse)]
    texts += [mma(a, options=f", sparsitySelector = {n} : i32", sparse=sparse) for n in (-1, 1, 2)]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_a_wrong_fragment_is_marked_on_its_type():
    assert_marks("""
        func.func @f(%a: vector<4x2xf16>, %c: vector<2x2xf16>) {
          %d = nvgpu.mma.sync(%a, %a, %c) {mmaShape = [16, 8, 16]}
            : (vector<4x2xf16>, vector<4x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
          //                    ^^^^^^^^^^^^^^^ mlir/nvgpu-mma-fragment
          return
        }
    """)


def test_the_message_for_a_sparse_a_gives_its_halved_count():
    [found] = problems(mma(sparse=True))
    assert "128 elements of A" in found.message and "holds vector<2x2xf16>" in found.message


@pytest.mark.parametrize("shape", ["", "16", "16, 8"])
def test_a_short_shape_is_an_ordinary_finding(shape):
    assert codes(mma(shape=shape)) == ["mlir/nvgpu-mma-shape"]


def run(text, a, b, c, answer):
    program = Program(text, gpu=lambda name, arguments: answer)
    result = program("f", a, b, c, [0x4E4E, 0x0D94])
    [(name, arguments)] = program.calls
    return name.removeprefix("llvm.nvvm."), arguments, result


def test_f16_fragments_keep_their_order():
    a, b, c = [[1, 2], [3, 4], [5, 6], [7, 8]], [[9, 10], [11, 12]], [[13, 14], [15, 16]]
    assert run(mma(), a, b, c, (21, 22, 23, 24)) == (
        "mma.m16n8k16.row.col.f32.f32",
        [*a, *b, 13, 14, 15, 16],
        [[21, 22], [23, 24]],
    )
    assert run(mma(c="2x2xf16"), a, b, c, ([21, 22], [23, 24])) == (
        "mma.m16n8k16.row.col.f16.f16",
        [*a, *b, *c],
        [[21, 22], [23, 24]],
    )


@pytest.mark.parametrize(
    ("element", "dtype", "total", "k", "name"),
    [
        ("bf16", np.uint16, "f32", 16, "bf16"),
        ("i8", np.int8, "i32", 32, "satfinite.s8"),
        ("ui8", np.uint8, "i32", 32, "satfinite.u8"),
        ("f32", np.float32, "f32", 8, "tf32"),
    ],
)
def test_each_row_is_packed_into_one_register(element, dtype, total, k, name):
    row = k // 8
    a, b = np.arange(1, 4 * row + 1).reshape(4, row), np.arange(51, 2 * row + 51).reshape(2, row)
    text = mma(f"4x{row}x{element}", f"2x{row}x{element}", f"2x2x{total}", f"16, 8, {k}", ", tf32Enabled" * (k == 8))
    assert run(text, a, b, [[5, 6], [7, 8]], (1, 2, 3, 4)) == (
        f"mma.m16n8k{k}.row.col.{name}",
        [*words(a, dtype), *words(b, dtype), 5, 6, 7, 8],
        [[1, 2], [3, 4]],
    )


def test_f64_fragments_are_scalars():
    text = mma("1x1xf64", "1x1xf64", "1x2xf64", "8, 8, 4")
    assert run(text, [[1.5]], [[2.5]], [[3, 4]], (5, 6)) == ("mma.m8n8k4.row.col.f64", [1.5, 2.5, 3, 4], [[5, 6]])


def test_sparse_metadata_is_one_word_and_comes_before_the_selector():
    a, b = np.arange(8).reshape(4, 2).tolist(), np.arange(10, 18).reshape(4, 2).tolist()
    text = mma(b="4x2xf16", shape="16, 8, 32", options=", sparsitySelector = 1 : i32", sparse=True)
    assert run(text, a, b, [[5, 6], [7, 8]], (1, 2, 3, 4)) == (
        "mma.sp.m16n8k32.row.col.f32.f32",
        [*a, *b, 5, 6, 7, 8, 0x0D944E4E, 1],
        [[1, 2], [3, 4]],
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (mma("4x1xf32", "2x1xf32", shape="16, 8, 8"), "`tf32Enabled`"),
        (mma(d="4x2xf32"), "shape of the accumulator"),
        (mma(c="2x2xf16", d="2x2xf32"), "cannot give an f32 result"),
        (mma(c="2x2xi32"), "add up in f16 or f32"),
        (mma(b="4x2xf16", c="4x2xf32", shape="16, 16, 16"), "not m16n16k16"),
        (mma("4x4xi8", "4x4xi8", "2x2xi32", "16, 8, 64", ", sparsitySelector = 1 : i32", sparse=True), "must be 0"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_valid_mlir_without_an_instruction_is_refused(text, reason):
    [refusal] = refusals(text)
    assert refusal.code.startswith("ptx/") and reason in refusal.message
