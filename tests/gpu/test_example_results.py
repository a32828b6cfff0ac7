"""The example kernels compute what their comments say, whether we lower them or upstream does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nvvm_lsp.api import TensorMap
from support.compilers import upstream_ptx
from support.execution import memref
from support.runs import example, faults, small_integers


@pytest.fixture(params=["ours", "upstream's"])
def launch(request, device):
    """Runs an example that has nvgpu ops. In PTX, each field of a memref is an argument of its own."""

    def run(name, chip, grid, block, *arguments):
        text = example(name)
        if request.param != "ours":
            text = upstream_ptx(text, chip)
            arguments = [
                field for one in arguments for field in (memref(one) if isinstance(one, np.ndarray) else [one])
            ]
        device.run(text, grid=grid, block=block, args=arguments)

    return run


def unwritten(*shape):
    return np.full(shape, np.nan, np.float32)


def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)


def test_block_reduce_sums_each_block_up_to_n(device):
    values, n, sums = small_integers(0, 512, dtype=np.float32) + 5, 300, unwritten(2)
    device.run(example("block_reduce"), grid=2, args=[values, sums, n])
    assert_array_equal(sums, [values[:256].sum(), values[256:n].sum()])


def test_count_positive(device):
    values, count = small_integers(0, 192, dtype=np.float32), np.zeros(1, np.int32)
    device.run(example("count_positive"), grid=3, block=64, args=[values, count])
    assert count[0] == (values > 0).sum()


def test_async_copy_reverses_each_tile_and_pads_the_last_with_zeros(launch):
    values, out = np.arange(1, 703, dtype=np.float32), unwritten(1024)
    launch("async_copy", "sm_80", 2, 128, values, out)
    assert_array_equal(out.reshape(2, 512), np.pad(values, (0, 1024 - len(values))).reshape(2, 512)[:, ::-1])


def test_mma_matmul(launch):
    a, b, c = small_integers(1, 32, 64), small_integers(2, 64, 48), unwritten(32, 48)
    launch("mma_matmul", "sm_80", (3, 2), 32, a, b, c)
    assert_array_equal(c, product(a, b))


def test_sparse_mma(launch):
    m, n, k = 32, 24, 48
    values, columns, c = small_integers(3, m, k // 2), small_integers(4, n, k), unwritten(m, n)
    places = np.sort(np.random.default_rng(5).permuted(np.tile(np.arange(4), (m, k // 4, 1)), axis=2)[..., :2])
    positions = (places.reshape(m, k // 16, 8) << 2 * np.arange(8)).sum(axis=2).astype(np.uint16)
    dense = np.zeros((m, k // 4, 4), np.float16)
    np.put_along_axis(dense, places, values.reshape(places.shape), axis=2)
    launch("sparse_mma", "sm_80", (n // 8, m // 16), 32, values, positions, columns, c)
    assert_array_equal(c, product(dense.reshape(m, k), columns.T))


def tiled_product(rows):
    a, b = small_integers(6, 2 * rows, 320), small_integers(7, 320, 128)
    return TensorMap(a, (rows, 64), 128), TensorMap(b, (64, 64), 128), unwritten(2 * rows, 128)


def test_warp_specialized(launch):
    a, b, c = tiled_product(64)
    launch("warp_specialized", "sm_90a", (2, 2), 160, a, b, c, 320)
    assert_array_equal(c, product(a.array, b.array))


def test_tma_wgmma_matmul(device):
    a, b, c = tiled_product(128)
    device.run(example("tma_wgmma_matmul"), grid=(2, 2), args=[a, b, c, 320])
    assert_array_equal(c, product(a.array, b.array))


def test_upstream_stores_the_second_half_of_128_by_64_sums_over_the_first():
    a, b, c = tiled_product(128)
    found = faults(upstream_ptx(example("tma_wgmma_matmul"), "sm_90a"), block=128, args=[a, b, *memref(c), 320])
    assert {problem.code for problem in found} == {"run/race"} and "[32, 0]" in found[0].message
