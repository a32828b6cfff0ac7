import itertools

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import assert_agrees_with_mlir, codes, problems
from support.lowering import refusals


def ldmatrix(element="f16", shape="4x2", tiles=4, transpose="false", space=3, indices="%i, %j"):
    source, result = f"memref<16x32x{element}, {space}>", f"vector<{shape}x{element}>"
    return f"""
        func.func @f(%tile: {source}, %i: index, %j: index) -> {result} {{
          %m = nvgpu.ldmatrix %tile[{indices}] {{numTiles = {tiles} : i32, transpose = {transpose}}} : {source} -> {result}
          return %m : {result}
        }}
    """


def test_elements_and_results_are_judged_as_by_mlir():
    variants = itertools.product(
        ("i8", "f16", "tf32", "f32", "f64"), ("4x1", "4x2", "4x4", "2x2", "8"), ("true", "false")
    )
    texts = [ldmatrix(element, shape, transpose=transpose) for element, shape, transpose in variants]
    texts += [ldmatrix(space=1), ldmatrix(tiles=0), ldmatrix(shape="3x2", tiles=3), ldmatrix(indices="%i")]
    assert assert_agrees_with_mlir(texts) == len(texts) - 7


def test_only_a_result_with_the_right_elements_is_reshaped_by_a_fix():
    assert [found.fix for found in problems(ldmatrix(shape="8"))] == ["vector<4x2xf16>"]
    assert [found.fix for found in problems(ldmatrix(shape="2x2"))] == [None]


def test_an_element_that_crashes_mlir_is_an_ordinary_finding():
    assert codes(ldmatrix("index")) == ["mlir/nvgpu-ldmatrix-element-type"]


@pytest.mark.parametrize(
    ("element", "dtype", "tiles", "transpose", "variant"),
    [
        ("f16", np.float16, 4, "true", "x4.trans"),
        ("i8", np.int8, 2, "false", "x2"),
        ("f32", np.float32, 1, "false", "x1"),
    ],
)
def test_each_register_becomes_one_row(element, dtype, tiles, transpose, variant):
    tile, rows = (
        np.zeros((16, 32), dtype),
        np.arange(1, 17).astype(dtype).reshape(-1, 4 // np.dtype(dtype).itemsize)[:tiles],
    )
    registers = tuple(rows.view(np.int32).ravel())
    text = ldmatrix(element, f"{tiles}x{rows.shape[1]}", tiles, transpose)
    program = Program(text, gpu=lambda name, arguments: registers if tiles > 1 else registers[0])
    assert program("f", *memref(tile), 5, 16) == rows.tolist()
    assert program.calls == [(f"llvm.nvvm.ldmatrix.sync.aligned.m8n8.{variant}.b16.p3", [tile[5, 16:].ctypes.data])]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"shape": "3x2", "tiles": 3}, "1, 2 or 4"),
        ({"indices": "%i, %j, %j"}, "takes 2 indices, not 3"),
        ({"element": "i24", "shape": "4x1"}, "do not fill a 32-bit register"),
    ],
)
def test_valid_mlir_without_an_instruction_is_refused(options, reason):
    [refusal] = refusals(ldmatrix(**options))
    assert refusal.code.startswith("ptx/") and reason in refusal.message
