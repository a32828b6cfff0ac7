import itertools

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, problems


def copy(source="memref<8x16xf32>", target="memref<16xf32, 3>", size="4", indices=("%i, %j", "%j")):
    op = f"%t = nvgpu.device_async_copy %from[{indices[0]}], %to[{indices[1]}], {size} : {source} to {target}"
    return function(f"%from: {source}, %to: {target}, %i: index, %j: index, %n: index", op)


def test_each_size_of_each_element_is_judged_as_by_mlir():
    variants = itertools.product(
        ("i4", "i8", "f16", "tf32", "f64", "i128"), (-4, 0, 1, 2, 4, 8, 9, 16, 32), ("", "{bypassL1}")
    )
    texts = [copy(f"memref<8x16x{e}>", f"memref<16x{e}, 3>", f"{count} {flag}") for e, count, flag in variants]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_layouts_spaces_and_indices_are_judged_as_by_mlir():
    layouts = ["strided<[?, 1], offset: ?>", "strided<[1, 8]>", "strided<[16, ?]>"]
    layouts += [
        f"affine_map<(a, b)[s] -> ({result})>" for result in ("a * s + b", "a + b * 8", "b, a", "a * 16 + b + s")
    ]
    spaces = [
        "3 : i32",
        "1",
        "#gpu.address_space<workgroup>",
        "#gpu.address_space<global>",
        "#nvvm.memory_space<shared>",
    ]
    texts = [copy(f"memref<8x16xf32, {layout}>") for layout in layouts]
    texts += [copy(target=f"memref<16xf32, {space}>") for space in spaces]
    texts += [copy(indices=indices) for indices in (("%i", "%i"), ("%i, %i", ""), ("%i, %i", "%i, %i"))]
    texts += [copy("memref<f32>", "memref<f32, 3>", "1", ("", "")), copy("memref<8x16xi32>")]
    assert assert_agrees_with_mlir(texts) == 11


def test_a_wrong_size_is_marked_and_the_right_counts_are_named():
    text = """
        func.func @f(%from: memref<64xf16>, %to: memref<64xf16, 3>, %i: index) {
          %t = nvgpu.device_async_copy %from[%i], %to[%i], 16 : memref<64xf16> to memref<64xf16, 3>
          //                                               ^^ mlir/async-copy-size
          return
        }
    """
    assert_marks(text)
    assert "2, 4 or 8" in problems(text)[0].message


@pytest.mark.parametrize("element", ["index", "vector<2xf32>", "complex<f32>"])
def test_an_element_that_crashes_mlir_is_an_ordinary_finding(element):
    assert codes(copy(f"memref<8x16x{element}>", f"memref<16x{element}, 3>")) == ["mlir/async-copy-element-type"]


def test_both_addresses_follow_the_strides_and_the_offset():
    source, target = np.zeros((8, 40), np.float32), np.zeros(16, np.float32)
    program = Program(copy("memref<8x16xf32, strided<[?, 1], offset: ?>>", size="2"))
    program("f", source, source, 6, 8, 16, 40, 1, *memref(target), 3, 4, 0)
    addresses = [target[4:].ctypes.data, source[3, 6 + 4 :].ctypes.data]
    assert program.calls == [("llvm.nvvm.cp.async.ca.shared.global.8", addresses)]


@pytest.mark.parametrize(("element", "count", "read", "size"), [("f32", 4, 3, 12), ("f16", 8, 3, 6), ("i4", 32, 6, 3)])
def test_the_source_size_is_in_bytes(element, count, read, size):
    program = Program(copy(f"memref<8x16x{element}>", f"memref<16x{element}, 3>", f"{count}, %n {{bypassL1}}"))
    program("f", 4096, 4096, 0, 8, 16, 16, 1, 256, 256, 0, 16, 1, 0, 0, read)
    assert program.calls == [("llvm.nvvm.cp.async.cg.shared.global.16.s", [256, 4096, size])]


def test_a_wait_leaves_as_many_groups_pending_as_it_says():
    body = """
        %group = nvgpu.device_async_create_group
        nvgpu.device_async_wait %group {numGroups = 2 : i32}
        nvgpu.device_async_wait %group
    """
    program = Program(function("", body))
    program("f")
    wait = "llvm.nvvm.cp.async.wait.group"
    assert program.calls == [("llvm.nvvm.cp.async.commit.group", []), (wait, [2]), (wait, [0])]


@pytest.mark.parametrize("space", ["3", "4", "#gpu.address_space<private>"])
def test_a_source_outside_global_memory_is_a_warning(space):
    [found] = problems(copy(f"memref<8x16xf32, {space}>"))
    assert (found.code, found.severity) == ("ptx/async-copy-source", "warning")


@pytest.mark.parametrize("space", ["0", "1", "#gpu.address_space<global>", "#acme.far"])
def test_a_source_that_may_be_global_is_clean(space):
    assert codes(copy(f"memref<8x16xf32, {space}>")) == []
