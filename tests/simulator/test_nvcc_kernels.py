"""The PTX of `nvcc` computes what Python and NumPy do."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nvvm_lsp import api
from support.compilers import nvcc_ptx

COUNT = 256


def run(file, function, *args, chip="sm_90a", on=api, **launch):
    return on.run(nvcc_ptx(file, chip), function=function, args=args, **launch)


def codes(ran):
    return {problem.code for problem in ran.problems}


def signed(number, bits=32):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def fields(number, bits, count):
    return [number >> bits * at & (1 << bits) - 1 for at in range(count)]


def words(a, b, c):
    x, y, both = signed(a), signed(b), b << 32 | a
    divisor = y >> 20 | 2
    return [
        *(a * b + c, a * b >> 32, x * y >> 32, a // (b | 1), a % (b | 1)),
        *(quotient(x, divisor), x - quotient(x, divisor) * divisor, x >> b % 32, min(x, y), max(a, b)),
        *(a.bit_count(), 32 - a.bit_length(), (a & -a).bit_length(), int(f"{a:032b}"[::-1], 2)),
        sum(fields(both, 8, 8)[choice % 8] << 8 * at for at, choice in enumerate(fields(c, 4, 4))),
        *(both << c % 32 >> 32, both >> min(c % 64, 32), abs(a - b) + c, signed(a, 24) * signed(b, 24)),
        sum(signed(p, 8) * signed(q, 8) for p, q in zip(fields(a, 8, 4), fields(b, 8, 4), strict=True)) + c,
        sum(p * q for p, q in zip(fields(a, 16, 2), fields(b, 8, 4)[2:], strict=True)) + c,
        *(signed(a << 9) >> 21, a & b ^ ~a & c, signed(a, 8) * signed(b, 16)),
    ]


def longs(a, b, c):
    x, y = signed(a, 64), signed(b, 64)
    divisor = y >> 20 | 2
    return [
        *(a * b + c, a * b >> 64, x * y >> 64, a // (b >> 20 | 1), x - quotient(x, divisor) * divisor, x >> b % 64),
        *(64 - a.bit_length(), int(f"{a:064b}"[::-1], 2)),
        *((a << 64 | b) + (c << 64 | a) >> 64, (a << 64 | b) - (c << 64 | a) >> 64),
    ]


@pytest.mark.parametrize(("reference", "dtype"), [(words, np.uint32), (longs, np.uint64)])
def test_integer_arithmetic(device, reference, dtype):
    random, top = np.random.default_rng(0), int(np.iinfo(dtype).max)
    given = random.integers(0, top, (3, COUNT), dtype)
    given[:, :64] = random.choice(np.array([0, 1, 32, top, top // 2, top // 2 + 1], dtype), (3, 64))
    wanted = np.array([[value & top for value in reference(*row)] for row in given.T.tolist()], dtype)
    out = np.zeros_like(wanted)
    run("scalars", reference.__name__, *given, out, on=device, block=COUNT)
    assert_array_equal(out, wanted)


@pytest.mark.parametrize(("function", "dtype"), [("library_floats", np.float32), ("library_doubles", np.float64)])
def test_libdevice_is_as_exact_as_on_a_gpu(device, function, dtype):
    random = np.random.default_rng(1)
    given = np.array(
        [random.normal(size=COUNT) * 10 ** random.uniform(-2, 11, COUNT), *random.normal(size=(2, COUNT))], dtype
    )
    a, b, _ = given.astype(float)
    size = np.abs(a)
    wanted = [np.sin(a), np.cos(a), np.tan(a), np.exp(b), np.exp2(b), np.expm1(b), np.log(size), np.log1p(size)]
    wanted += [np.tanh(b), np.arctan2(a, b), size**b, np.cbrt(a), list(map(math.erf, b)), np.fmod(a, b), np.hypot(a, b)]
    wanted += [np.sqrt(size), size**-0.5, np.copysign(np.floor(size + 0.5), a), a / b]
    out = np.zeros((COUNT, len(wanted)), dtype)
    run("scalars", function, *given, out, on=device, block=COUNT)
    assert_allclose(out.T, wanted, rtol=4 * np.finfo(dtype).eps)


def test_halves_and_small_floats(device):
    random = np.random.default_rng(2)
    a, b, c = given = (random.normal(size=(3, COUNT)) * 4.0 ** random.integers(-2, 4, (3, COUNT))).astype(np.float32)

    def as_(dtype, values):
        largest = float(ml_dtypes.finfo(dtype).max)
        return values.clip(-largest, largest).astype(dtype).astype(float)

    x, y, z = (as_(np.float16, values) for values in (a, b, c))
    p, q = (as_(ml_dtypes.bfloat16, values) for values in (a, b))
    wanted = [
        (x * y + z).astype(np.float16),
        as_(np.float16, x + y),
        as_(ml_dtypes.bfloat16, p * q),
        np.maximum(p, q),
        x < y,
    ]
    wanted += [as_(ml_dtypes.float8_e4m3fn, a), as_(ml_dtypes.float8_e5m2, b), as_(ml_dtypes.float4_e2m1fn, a)]
    wanted += [a.clip(0, 1), np.trunc(a), np.trunc(a).clip(0)]
    out = np.zeros((COUNT, len(wanted)), np.float32)
    run("scalars", "halves", *given, out, on=device, block=COUNT, chip="sm_100a")
    assert_array_equal(out.T, np.array(wanted, np.float32))


def small(count):
    return np.random.default_rng(3).integers(0, 8, count, np.int32)


def test_shuffles_votes_and_reductions():
    values, out = small(64), np.zeros((64, 12), np.int32)
    run("threads", "lanes", values, out, block=64)
    for thread, row in enumerate(out.tolist()):
        lane, warp = thread % 32, values[thread // 32 * 32 :][:32].tolist()
        large = signed(sum(1 << at for at, value in enumerate(warp) if value > 3))
        assert row == [
            *(warp[lane - 3 * (lane % 16 >= 3)], warp[lane + 5 * (lane < 27)], warp[lane ^ 6], warp[lane // 8 * 8 + 2]),
            *(large, signed(sum(1 << at for at, value in enumerate(warp) if value == warp[lane]))),
            *(sum(warp[lane % 2 :: 2]), max(warp) - 9, (values > 3).sum(), 3, large * (warp[lane] > 3)),
            warp[lane ^ 16] * (3 if lane < 16 else 2),
        ]


def test_atomics():
    values, counts, tickets = small(192), np.zeros(8, np.int32), np.zeros(192, np.int32)
    total, pair, others = np.zeros(1, np.float32), np.zeros(2, np.float16), np.zeros(4, np.uint32)
    run("threads", "atomics", values, counts, total, pair, others, tickets, grid=3, block=64)
    assert_array_equal(counts, np.bincount(values))
    assert (total[0], pair.tolist(), others.tolist()) == (values.sum(), [192, 96], [99, 192 % 10, 3 * 192, 192])
    assert sorted(tickets) == list(range(192))


def test_calls_and_every_state_space(device):
    values, out = small(32), np.zeros((32, 6), np.int32)
    run("threads", "spaces", values, out, on=device, block=32)
    for t, (own, row) in enumerate(zip(values.tolist(), out.tolist(), strict=True)):
        local = own * t + (own == 1 and t % 3 == 2)
        called = 2 * own if t % 2 else (0, 1, 1, 2, 3, 5, 8, 13)[own]
        assert row == [
            t + (t % 3 == 0),
            10101 * t + 100 ** (t % 3),
            local * 10 ** (own % 4) + 5,
            called,
            int(2.5 * own),
            own,
        ]


def test_printf_and_assert():
    lines = [f"{t}|{1.5 * t:5.2f}|ab  |-1099511627776|0xff|z|44|%\n" for t in range(3)]
    assert run("threads", "speaks", 3, block=3).output == "".join(lines)
    (problem,) = run("threads", "speaks", 2, block=3, check=False).problems
    assert (problem.code, problem.message) == ("run/trap", "an assertion fails in thread 2: threadIdx.x < limit")


@pytest.mark.parametrize("blocks", [5, 300])
def test_the_last_block_sees_the_others_only_through_a_fence(blocks):
    def total(fences):
        values, out = small(32 * blocks), np.zeros(1, np.int32)
        ran = run(
            "threads", "total", values, f"i32[{blocks}]", "u32[1]=0", out, fences, grid=blocks, block=32, check=False
        )
        assert out[0] == values.sum()
        return codes(ran)

    assert (total(1), total(0)) == (set(), {"run/race"})


def test_blocks_that_wait_for_each_other_are_not_deadlocked():
    def barrier(expected, **launch):
        return run(
            "threads", "grid_barrier", "i32[40]", "u32[1]=0", out, expected, grid=40, block=512, check=False, **launch
        )

    out = np.zeros(40, np.int32)
    assert barrier(40).problems == []
    assert_array_equal(out, 3 * np.roll(np.arange(40), -1))
    (problem,) = barrier(41).problems
    assert (problem.code, problem.message) == (
        "run/deadlock",
        "thread 0 of block 0 waits for a change of `grid_barrier_param_1[0]`",
    )
    assert codes(barrier(40, sample=4)) == {"run/limit"}
    assert codes(barrier(1)) == {"run/race"}


@pytest.mark.parametrize(
    ("function", "shape", "dtype", "sums", "layouts"),
    [
        ("f16", (16, 16, 16), np.float16, np.float32, "CC"),
        ("f16_tall", (32, 8, 16), np.float16, np.float16, "FF"),
        ("bf16_wide", (8, 32, 16), ml_dtypes.bfloat16, np.float32, "FC"),
        ("tf32", (16, 16, 8), np.float32, np.float32, "CF"),
        ("f64", (8, 8, 4), np.float64, np.float64, "CC"),
        ("s8", (32, 8, 16), np.int8, np.int32, "FC"),
        ("s4", (8, 8, 32), np.int8, np.int32, "CF"),
    ],
)
def test_wmma(device, function, shape, dtype, sums, layouts):
    (m, n, k), random = shape, np.random.default_rng(4)
    a, b, c = (random.integers(-4, 5, size) for size in ((m, k), (k, n), (m, n)))
    stored = [
        np.array(one if layout == "C" else one.T, dtype, order="C") for one, layout in zip((a, b), layouts, strict=True)
    ]
    strides, out = [one.shape[1] for one in stored], c.astype(sums)
    if function == "s4":
        stored = [one[:, ::2] & 15 | one[:, 1::2] << 4 for one in stored]
    run("fragments", function, *stored, out, *strides, on=device, block=32, chip="sm_80")
    assert_array_equal(out.reshape(n, m).T, 2 * (a @ b + c))


def test_multicast_fills_beyond_the_tensor_and_reaches_both_blocks():
    tensor, out = np.arange(96, dtype=np.float32).reshape(12, 8), np.zeros((16, 8), np.float32)
    run("clusters", "multicast", api.TensorMap(tensor, (8, 8)), out, 1, grid=2, block=32)
    assert_array_equal(out, 2 * np.pad(tensor[:, :4], ((0, 4), (4, 0))))
    run("clusters", "multicast", api.TensorMap(tensor, (8, 8), fill="nan"), out, 1, grid=2, block=32)
    assert np.isnan(out).sum() == 16 * 8 - 12 * 4
    early = run("clusters", "multicast", api.TensorMap(tensor, (8, 8)), out, 0, grid=2, block=32, check=False)
    assert codes(early) == {"run/absent-block"}


def test_blocks_of_a_cluster_reach_each_others_shared_memory(device):
    values, out = small((3, 2, 32)), np.zeros((3, 2, 32), np.int32)
    run("clusters", "exchange", values, out, grid=6, on=device, block=32)
    assert_array_equal(out, 111 * values[:, ::-1])
