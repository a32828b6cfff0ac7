"""`nvgpu.warpgroup.mma` finds each piece of A and B where TMA has put it, whatever the shape and the layout."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.runs import small_integers

BOX_COLUMNS = 64


def operand(name, logical, stored):
    """The aliases, the global and the ops that bring one matrix into shared memory, box after box."""
    rows, columns = stored
    box, tile = f"memref<{rows}x{BOX_COLUMNS}xf16, 3>", f"memref<{logical[0]}x{logical[1]}xf16, 3>"
    room = f"memref<{2 * rows * columns}xi8, 3>"
    aliases = f"""
        !{name}_map = !nvgpu.tensormap.descriptor<tensor = {box}, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
        !{name} = !nvgpu.warpgroup.descriptor<tensor = {tile}>"""
    storage = f'memref.global "private" @{name}_room : {room} = uninitialized {{alignment = 1024 : i64}}'
    ops = f"""
        %{name}_room = memref.get_global @{name}_room : {room}
        %{name}_tile = memref.view %{name}_room[%c0][] : {room} to {tile}
        %{name} = nvgpu.warpgroup.generate.descriptor %{name}_tile, %{name}_map : {tile}, !{name}_map -> !{name}"""
    for column in range(0, columns, BOX_COLUMNS):
        ops += f"""
        scf.if %loads {{
          %column = arith.constant {column} : index
          %offset = arith.constant {2 * rows * column} : index
          %box = memref.view %{name}_room[%offset][] : {room} to {box}
          nvgpu.tma.fence.descriptor %{name}_map : !{name}_map
          nvgpu.tma.async.load %{name}_map[%column, %c0], %loaded[%c0] to %box : !{name}_map, !barriers -> {box}
        }}"""
    return aliases, storage, ops


def kernel(m, n, k, stored_a, stored_b, flags):
    aliases, storage, ops = map(
        "\n".join, zip(operand("a", (m, k), stored_a), operand("b", (k, n), stored_b), strict=True)
    )
    return f"""{aliases}
        !barriers = !nvgpu.mbarrier.group<memorySpace = 3>
        !sum = !nvgpu.warpgroup.accumulator<fragmented = vector<{m}x{n}xf32>>
        gpu.module @kernels {{
        {storage}
        gpu.func @multiply(%a_map: !a_map, %b_map: !b_map, %c: memref<{m}x{n}xf32>) kernel {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %bytes = arith.constant {2 * k * (m + n)} : index
        %even = arith.constant false
        %thread = gpu.thread_id x
        %loads = arith.cmpi eq, %thread, %c0 : index
        %loaded = nvgpu.mbarrier.create -> !barriers
        scf.if %loads {{
          nvgpu.mbarrier.init %loaded[%c0], %c1 : !barriers
          nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}}
          nvgpu.mbarrier.arrive.expect_tx %loaded[%c0], %bytes : !barriers
        }}
        gpu.barrier
        {ops}
        nvgpu.mbarrier.try_wait.parity %loaded[%c0], %even, %bytes : !barriers
        %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sum
        %sum = nvgpu.warpgroup.mma %a, %b, %zeros {{{", ".join(["waitGroup = 0", *flags])}}} : !a, !b, !sum -> !sum
        nvgpu.warpgroup.mma.store %sum, %c : !sum to memref<{m}x{n}xf32>
        gpu.return
        }}
        }}"""


@pytest.mark.parametrize(
    ("m", "n", "k", "flags"),
    [
        (128, 24, 128, ()),
        (64, 128, 64, ("transposeB",)),
        (64, 64, 128, ("transposeB",)),
        (128, 128, 32, ("transposeA", "transposeB")),
    ],
    ids=str,
)
def test_the_product_is_right(device, m, n, k, flags):
    a, b, c = small_integers(0, m, k), small_integers(1, k, n), np.full((m, n), np.nan, np.float32)
    stored_a = np.ascontiguousarray(a.T if "transposeA" in flags else a)
    stored_b = np.ascontiguousarray(b if "transposeB" in flags else b.T)
    device.run(kernel(m, n, k, stored_a.shape, stored_b.shape, flags), block=128, args=[stored_a, stored_b, c])
    assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))
