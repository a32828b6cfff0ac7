"""The example kernels compute what their comments say."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

from gpu.arguments import TensorMap, small_integers
from support.execution import memref

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return (EXAMPLES / f"{name}.mlir").read_text()


def unwritten(*shape):
    return np.full(shape, np.nan, np.float32)


def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)


def test_block_reduce_sums_each_block_up_to_n(device):
    values, n, sums = small_integers(0, 512, dtype=np.float32) + 5, 300, unwritten(2)
    device.launch(example("block_reduce"), "block_reduce", (2, 1), 256, [values, sums, np.int32(n)])
    assert_array_equal(sums, [values[:256].sum(), values[256:n].sum()])


def test_async_copy_reverses_each_tile_and_pads_the_last_with_zeros(device):
    values, out = np.arange(1, 703, dtype=np.float32), unwritten(1024)
    device.launch(example("async_copy"), "reverse_tiles", (2, 1), 128, [*memref(values), *memref(out)])
    assert_array_equal(out.reshape(2, 512), np.pad(values, (0, 1024 - len(values))).reshape(2, 512)[:, ::-1])


def test_mma_matmul(device):
    a, b, c = small_integers(1, 32, 64), small_integers(2, 64, 48), unwritten(32, 48)
    device.launch(example("mma_matmul"), "mma_matmul", (3, 2), 32, [*memref(a), *memref(b), *memref(c)])
    assert_array_equal(c, product(a, b))


def test_sparse_mma(device):
    m, n, k = 32, 24, 48
    values, columns, c = small_integers(3, m, k // 2), small_integers(4, n, k), unwritten(m, n)
    places = np.sort(np.random.default_rng(5).permuted(np.tile(np.arange(4), (m, k // 4, 1)), axis=2)[..., :2])
    positions = (places.reshape(m, k // 16, 8) << 2 * np.arange(8)).sum(axis=2).astype(np.uint16)
    dense = np.zeros((m, k // 4, 4), np.float16)
    np.put_along_axis(dense, places, values.reshape(places.shape), axis=2)
    arguments = [*memref(values), *memref(positions), *memref(columns), *memref(c)]
    device.launch(example("sparse_mma"), "sparse_mma", (n // 8, m // 16), 32, arguments)
    assert_array_equal(c, product(dense.reshape(m, k), columns.T))


def test_tma_wgmma_matmul(device):
    a, b, c = small_integers(6, 256, 128), small_integers(7, 128, 128), unwritten(256, 128)
    arguments = [TensorMap(a, (128, 64)), TensorMap(b, (64, 64)), *memref(c), 128]
    device.launch(example("tma_wgmma_matmul"), "tma_wgmma_matmul", (2, 2), 128, arguments)
    assert_array_equal(c, product(a, b))
