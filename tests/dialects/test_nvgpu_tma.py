import itertools
import re

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, codes, function
from support.lowering import ptx, refusals

GROUP = "!nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 2>"
BOX = "memref<2x4x8xf32, 3>"


def tensor_map(box=BOX, swizzle="none", interleave="none"):
    return f"!nvgpu.tensormap.descriptor<tensor = {box}, swizzle = {swizzle}, l2promo = none, oob = zero, interleave = {interleave}>"


def copy(op, box=BOX, tile=None, coordinates=None, options="", **map_options):
    tile, descriptor = tile or box, tensor_map(box, **map_options)
    coordinates = ", ".join(["%x"] * box.count("x")) if coordinates is None else coordinates
    body = {
        "load": f"nvgpu.tma.async.load %map[{coordinates}], %g[%i] to %tile {options} : {descriptor}, {GROUP} -> {tile}",
        "store": f"nvgpu.tma.async.store %tile to %map[{coordinates}] {options} : {tile} -> {descriptor}",
    }[op]
    indices = "%i: index, %x: index, %y: index, %z: index"
    return function(f"%map: {descriptor}, %tile: {tile}, %g: {GROUP}, {indices}, %mask: i16, %p: i1", body)


def create(box=BOX, sizes=3, **map_options):
    op = f"%map = nvgpu.tma.create.descriptor %t box[{', '.join(['%n'] * sizes)}]"
    return function("%t: memref<*xf32>, %n: index", f"{op} : memref<*xf32> -> {tensor_map(box, **map_options)}")


def test_boxes_and_swizzles_are_judged_as_by_mlir():
    shapes = (
        "3xf32",
        "4xf32",
        "8x3xf32",
        "8x8xf32",
        "8x16xf32",
        "8x64xf16",
        "8x256xi4",
        "257x8xf32",
        "0x8xf32",
        "?x8xf32",
    )
    variants = list(itertools.product(shapes, ("none", "swizzle_32b", "swizzle_64b", "swizzle_128b")))
    texts = [copy("store", f"memref<{shape}, 3>", swizzle=swizzle) for shape, swizzle in variants]
    texts += [create(f"memref<{shape}, 3>", swizzle=swizzle) for shape, swizzle in variants]
    texts += [create("memref<8x8xf32>"), create(interleave="interleave_32b"), create(sizes=6), create(sizes=0)]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


@pytest.mark.parametrize("op", ["load", "store"])
def test_tiles_and_coordinates_are_judged_as_by_mlir(op):
    tiles = ("2x4x8xf32", "2x4x8xi32, 3", "8x8xf32, 3", "2x?x8xf32, 3", "4x2x8xf32, 3")
    texts = [copy(op, tile=f"memref<{tile}>") for tile in tiles]
    texts += [copy(op, coordinates=""), copy(op, coordinates="%x, %y"), copy(op, "memref<1x1x1x1x1x4xf32, 3>")]
    texts += [copy(op, tile="memref<2x4x8xf32, strided<[64, 8, 1], offset: ?>, #gpu.address_space<workgroup>>")]
    assert assert_agrees_with_mlir(texts) == len(texts) - 1


@pytest.mark.parametrize("box", ["memref<f32, 3>", "memref<4x4xvector<2xf32>, 3>"])
def test_a_box_that_crashes_mlir_is_an_ordinary_finding(box):
    assert codes(copy("load", box)) == ["mlir/tensor-map-box"]


def called(op, options=""):
    """With the map at 512, the tile at 4096 + 32 elements, and barrier 1 of a group at 64."""
    tile = "memref<2x4x8xf32, strided<[32, 8, 1], offset: ?>, 3>"
    program = Program(copy(op, tile=tile, coordinates="%x, %y, %z", options=options))
    program("f", 512, 0, 4096, 32, 2, 4, 8, 32, 8, 1, 64, 1, 10, -20, 30, 0b101, 1)
    [(name, arguments)] = program.calls
    return name, arguments


def test_a_load_keeps_the_order_of_its_coordinates():
    name = "llvm.nvvm.cp.async.bulk.tensor.g2s.tile.3d"
    assert called("load") == (name, [4224, 72, 512, 10, -20, 30, 0, 0, 0, 0, 0])
    assert called("load", "multicast_mask = %mask") == (name, [4224, 72, 512, 10, -20, 30, 0b101, 0, 1, 0, 0])


def test_a_store_keeps_the_order_of_its_coordinates():
    assert called("store") == ("llvm.nvvm.cp.async.bulk.tensor.s2g.tile.3d", [4224, 512, 10, -20, 30, 0, 0])


@pytest.mark.parametrize(
    ("op", "operands"),
    [("load", "[4224], [512, {10, -20, 30}], [72];"), ("store", "[512, {10, -20, 30}], [4224];")],
)
def test_a_predicated_copy_has_each_value_in_its_place(op, operands):
    code, arguments = called(op, ", predicate = %p")
    predicate, _, found = re.sub(r"\$(\d+)", lambda operand: str(arguments[int(operand[1])]), code).split(" ", 2)
    assert (predicate, found) == ("@1", operands)


def test_a_kernel_takes_a_tensor_map_as_one_pointer():
    code = ptx(f"""
        gpu.module @m {{
          gpu.func @k(%map: {tensor_map()}) kernel {{
            nvgpu.tma.prefetch.descriptor %map : {tensor_map()}
            gpu.return
          }}
        }}
    """)
    assert re.findall(r"\.param \.(\w+) .*k_param", code) == ["u64"]


def test_creating_a_tensor_map_on_the_device_is_refused():
    [refusal] = refusals("gpu.module @m {\n" + create() + "}")
    assert "only run on the host" in refusal.message
