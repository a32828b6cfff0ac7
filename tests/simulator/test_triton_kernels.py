"""The PTX of Triton computes what NumPy does, with no finding. That is the evidence for each layout and swizzle."""

import re

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy import float16, float32, float64, int8, int32
from numpy.testing import assert_allclose, assert_array_equal

from nvvm_lsp import api
from support.compilers import triton_launch
from support.runs import small_integers


@pytest.fixture
def run_triton(device):
    def run(*arguments, **constants):
        ptx, launch = triton_launch(*arguments, **constants)
        device.run(ptx, **launch)
        return ptx

    return run


def product(a, b):
    return a.astype(float) @ b.astype(float)


# With each, a piece of the PTX that shows that Triton chose the instruction which the case is for.
@pytest.mark.parametrize(
    ("chip", "dtype", "sums", "tile", "along_k", "blocks", "instruction"),
    [
        (80, float16, float16, (32, 32, 32), (False, False), 1, r"m16n8k16.row.col.f16"),
        (80, float32, float32, (32, 16, 16), (True, False), 1, r"m16n8k8.row.col.f32.tf32"),
        (80, int8, int32, (32, 32, 32), (True, True), 1, r"m16n8k32.row.col.satfinite.s32.s8"),
        (80, float64, float64, (16, 16, 16), (True, True), 1, r"row.col.f64"),
        (120, float8_e5m2, float32, (32, 32, 32), (False, False), 1, r"m16n8k32.row.col.*e5m2"),
        (100, float8_e4m3fn, float32, (32, 16, 64), (False, False), 2, r"ldmatrix.sync.aligned.m16n16"),
        (100, int8, int32, (64, 16, 64), (True, False), 1, r"kind::i8"),
        (90, bfloat16, float32, (64, 32, 32), (False, False), 1, r"wgmma.*bf16.*1, 1;"),
        (90, float16, float16, (64, 16, 16), (True, True), 1, r"m64n16k16.f16.f16.f16"),
        (90, float8_e4m3fn, float32, (64, 32, 64), (True, True), 1, r"m64n32k32.f32.e4m3"),
        (90, int8, int32, (128, 32, 32), (True, True), 2, r"m64n\d+k32.s32.s8"),
        (100, float16, float32, (64, 64, 32), (False, False), 1, r"tcgen05.ld.sync.aligned.16x"),
        (100, float32, float32, (128, 32, 32), (True, False), 1, r"kind::tf32"),
        (100, int8, int32, (128, 32, 64), (False, True), 1, r"kind::i8"),
        (100, float16, float16, (128, 32, 16), (True, True), 1, r"pack::16b"),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_products(run_triton, chip, dtype, sums, tile, along_k, blocks, instruction):
    m, n, k = 2 * tile[0], tile[1], 4 * tile[2] + 16
    a, b, c = small_integers(0, m, k, dtype=dtype), small_integers(1, k, n, dtype=dtype), np.zeros((m, n), sums)
    stored = a if along_k[0] else a.T.copy(), b.T.copy() if along_k[1] else b
    constants = dict(zip(("BM", "BN", "BK", "A_K", "B_K"), (*tile, *along_k), strict=True))
    ptx = run_triton("product", chip, (2, 1), [*stored, c, m, n, k], {"num_ctas": blocks}, **constants)
    assert re.search(instruction, ptx)
    assert_array_equal(c, product(a, b))


def persistent(chip, roles, blocks=1):
    a, b, c = small_integers(2, 176, 144), small_integers(3, 144, 64), np.zeros((176, 64), float32)
    constants = {"BM": 64 * blocks, "BN": 64, "BK": 32, "ROLES": roles}
    ptx, launch = triton_launch(
        "persistent_product", chip, (2,), [a, b, c, 176, 64, 144], {"num_ctas": blocks}, **constants
    )
    return ptx, launch, lambda: assert_array_equal(c, product(a, b))


@pytest.mark.parametrize(("chip", "roles", "blocks"), [(90, False, 1), (90, False, 2), (100, True, 1)])
def test_persistent_products_with_tensor_maps_made_on_the_device(chip, roles, blocks):
    ptx, launch, check = persistent(chip, roles, blocks)
    assert "tensormap.replace" in ptx and ("setmaxnreg" in ptx) == roles
    api.run(ptx, **launch)
    check()


@pytest.mark.parametrize(
    ("chip", "removed", "code"),
    [
        (90, r"fence.proxy.async", "run/missing-proxy-fence"),
        (90, r"fence.proxy.tensormap", "run/missing-proxy-fence"),
        (90, r"wgmma.fence", "run/wgmma"),
        (90, r"wgmma.wait_group", "run/wgmma"),
        (90, r"cp.async.bulk.wait_group", "run/copy-in-flight"),
        (90, r"bar.sync", "run/race"),
        (100, r"tcgen05.commit", "run/deadlock"),
        (100, r"tcgen05.dealloc", "run/tensor-memory"),
    ],
)
def test_a_kernel_without_one_kind_of_its_synchronization_is_reported(chip, removed, code):
    ptx, launch, _ = persistent(chip, roles=chip == 100)
    broken, count = re.subn(rf"(@%p\d+ )?{removed}[^;]*;", "", ptx)
    assert count and code in {problem.code for problem in api.run(broken, **launch, check=False).problems}


@pytest.mark.parametrize(
    ("chip", "instruction"), [(90, r"wgmma.mma_async\S+ \{[^}]*\}, \{"), (100, r"tcgen05.mma\S+ \[[^]]*\], \[")]
)
def test_a_product_takes_its_a_from_registers_or_tensor_memory(run_triton, chip, instruction):
    x, first, second = small_integers(4, 128, 32), small_integers(5, 32, 96), small_integers(6, 96, 32)
    out = np.zeros((128, 32), float32)
    assert re.search(
        instruction, run_triton("chained_products", chip, (1,), [x, first, second, out, 96], BM=128, BH=32, D=32)
    )
    assert_array_equal(out, product(product(x, first).clip(0), second))


def test_reducing_stores_of_tiles_that_overhang_their_tensor(run_triton):
    x, total = small_integers(7, 3, 48, 48), np.zeros((48, 48), float16)
    assert "cp.reduce.async.bulk.tensor" in run_triton("add_tiles", 90, (3,), [x, total, 48, 48], BM=64, BN=64)
    assert_array_equal(total, x.sum(axis=0))


def test_gather_and_scatter(run_triton):
    x, out = small_integers(8, 64, 64), np.zeros((64, 64), float16)
    sources, targets = (np.random.default_rng(seed).permutation(64)[:32].astype(int32) for seed in (0, 1))
    assert "gather4" in run_triton("move_rows", 100, (1,), [x, sources, targets, out, 64], COUNT=32, BN=64)
    assert_array_equal(out[targets], x[sources])


def test_a_transpose_of_bytes(run_triton):
    x, out = np.random.default_rng(9).integers(-128, 128, (64, 64), int8), np.zeros((64, 64), int8)
    run_triton("transpose", 100, (1,), [x, out], M=64, N=64)
    assert_array_equal(out, x.T)


def test_reductions_scans_and_sorting(run_triton):
    x = 3 * np.random.default_rng(10).normal(size=(2, 112)).astype(float32)
    (normalized, in_order, running), best, counts = (
        np.zeros((3, *x.shape), float32),
        np.zeros(2, int32),
        np.zeros(16, int32),
    )
    run_triton("statistics", 90, (2,), [x, normalized, in_order, running, best, counts, 112], BLOCK=128)
    assert_allclose(normalized, (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True), atol=1e-5)
    assert_allclose(running, x.cumsum(axis=1), atol=1e-4)
    assert_array_equal(in_order, np.sort(x))
    assert_array_equal(best, x.argmax(axis=1))
    assert_array_equal(counts, np.bincount(np.abs(x).astype(int).ravel(), minlength=16))


def test_blocks_take_turns_under_a_lock(run_triton):
    x, total = small_integers(11, 12, 128, dtype=float32), np.zeros(128, float32)
    run_triton("add_under_lock", 80, (12,), [x, total, np.zeros(1, int32)], BLOCK=128)
    assert_array_equal(total, x.sum(axis=0))


@pytest.mark.parametrize("shape", ["16x64b", "16x128b", "16x256b"])
def test_each_shape_of_a_load_from_tensor_memory_finds_what_a_copy_put_there(run_triton, shape):
    x, out = np.arange(128 * 32, dtype=float32).reshape(128, 32), np.zeros((128, 32), float32)
    ptx = run_triton("through_tensor_memory", 100, (1,), [x, out], SHAPE=shape)
    assert "tcgen05.cp" in ptx and f"tcgen05.ld.sync.aligned.{shape}" in ptx
    assert_array_equal(out, x)
