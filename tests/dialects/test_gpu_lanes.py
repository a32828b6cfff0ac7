"""Shuffles and reductions, run with one Python thread for each GPU thread."""

import operator
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce

import pytest

from support.execution import Program
from support.judges import ptxas_errors
from support.lowering import opcodes, ptx, refusals

REDUX = {"add": operator.add, "min": min, "max": max, "xor": operator.xor}


def returning(type_, body):
    return f"gpu.module @m {{\ngpu.func @f(%x: {type_}) -> {type_} {{\n{body}\ngpu.return %r : {type_}\n}}\n}}\n"


def lanes_in(mask):
    return [lane for lane in range(32) if mask >> lane & 1]


def run_block(text, values, width=None, **options):
    """Calls `@f` in each thread whose value is not None. A block is `width` threads wide."""
    own, posted, lock, width = threading.local(), {}, threading.Lock(), width or len(values)
    active = [thread for thread, value in enumerate(values) if value is not None]
    block = threading.Barrier(len(active), timeout=60)
    meeting = cache(lambda _warp, mask: threading.Barrier(len(lanes_in(mask)), timeout=60))

    def gather(mask, value):
        warp, lane = divmod(own.thread, 32)
        assert lane in lanes_in(mask)
        with lock:
            barrier = meeting(warp, mask)
        posted[own.thread] = value
        barrier.wait()
        seen = {other: posted[warp * 32 + other] for other in lanes_in(mask)}
        barrier.wait()
        return seen

    def shuffle(kind, flagged, mask, value, offset, clamp):
        lane = own.thread % 32
        source = {"idx": offset, "bfly": lane ^ offset, "up": lane - offset, "down": lane + offset}[kind]
        valid = source >= clamp if kind == "up" else source <= clamp
        result = gather(mask, value).get(source if valid else lane, 12345)
        return (result, valid) if flagged else result

    def gpu(name, arguments):
        match name.removeprefix("llvm.nvvm.").removeprefix("read.ptx.sreg.").split("."):
            case ["shfl", _, kind, type_]:
                return shuffle(kind, type_.endswith("p"), *arguments)
            case ["redux", _, kind]:
                return reduce(REDUX[kind], gather(arguments[1], arguments[0]).values())
            case ["barrier", *_]:
                block.wait()
            case ["activemask"]:
                return sum(1 << thread % 32 for thread in active if thread // 32 == own.thread // 32) - (1 << 32) * (
                    own.thread | 31 in active
                )
            case ["laneid"]:
                return own.thread % 32
            case ["tid", axis]:
                return {"x": own.thread % width, "y": own.thread // width, "z": 0}[axis]
            case ["ntid", axis]:
                return {"x": width, "y": len(values) // width, "z": 1}[axis]

    def run(thread):
        own.thread = thread
        return program("f", values[thread])

    program = Program(text, gpu, **options)
    with ThreadPoolExecutor(len(active)) as pool:
        return list(pool.map(run, active))


def shuffled(kind, type_, offset, width):
    return f"""
        %offset = arith.constant {offset} : i32
        %width = arith.constant {width} : i32
        %moved, %valid = gpu.shuffle {kind} %x, %offset, %width : {type_}
    """


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("xor", [12, 13, 10, 11, -1]), ("up", [-1, -1, 10, 11, 12]), ("down", [12, 13, 14, -1, -1]), ("idx", [12] * 5)],
)
def test_a_shuffle_is_valid_within_its_width(kind, expected):
    body = (
        shuffled(kind, "i32", 2, 5) + "%none = arith.constant -1 : i32\n%r = arith.select %valid, %moved, %none : i32"
    )
    assert run_block(returning("i32", body), [10, 11, 12, 13, 14]) == expected


@pytest.mark.parametrize(
    ("type_", "values"),
    [("f64", [0.1, -7e200]), ("i8", [-3, 5]), ("f16", [1.5, -2.0]), ("vector<4xi16>", [[1, 2, 3, 4], [5, -6, 7, -8]])],
)
def test_a_shuffle_moves_values_of_any_size(type_, values):
    text = returning(type_, shuffled("xor", type_, 1, 2).replace("%moved", "%r"))
    assert run_block(text, values) == values[::-1]
    assert ptxas_errors(ptx(text)) == ""


def test_a_rotation_wraps_around_its_width():
    text = returning("i32", "%r, %valid = gpu.rotate %x, 3, 4 : i32")
    assert run_block(text, list(range(6)))[:4] == [3, 0, 1, 2]


def test_a_broadcast_takes_the_first_active_lane():
    text = returning("i64", "%r = gpu.subgroup_broadcast %x, first_active_lane : i64")
    assert run_block(text, [None, None, 1 << 40, None, 9]) == [1 << 40] * 2
    assert ptxas_errors(ptx(text)) == ""


@pytest.mark.parametrize("target", ["sm_75", "sm_80"])
def test_a_warp_reduction_covers_a_last_warp_that_is_not_full(target):
    text = returning("i32", "%r = gpu.subgroup_reduce add %x uniform : (i32) -> i32")
    assert run_block(text, list(range(36)), target=target) == [sum(range(32))] * 32 + [32 + 33 + 34 + 35] * 4
    code = ptx(text, target=target)
    assert ("redux.sync.add.s32" in opcodes(code), ptxas_errors(code)) == (target == "sm_80", "")


def test_a_warp_reduction_leaves_out_inactive_lanes():
    text = returning("f32", "%r = gpu.subgroup_reduce mul %x : (f32) -> f32")
    assert run_block(text, [None, 2.0, None, None, 3.0, 7.0]) == [42.0] * 3


@pytest.mark.parametrize("lanes", [32, 10])
def test_a_cluster_reduces_lanes_that_are_a_stride_apart(lanes):
    text = returning("i32", "%r = gpu.subgroup_reduce add %x cluster(size = 4, stride = 2) : (i32) -> i32")
    expected = [
        sum(other for other in range(lanes) if (other // 8, other % 2) == (lane // 8, lane % 2))
        for lane in range(lanes)
    ]
    assert run_block(text, list(range(lanes))) == expected


def test_a_cluster_must_fit_in_a_warp():
    text = returning("i32", "%r = gpu.subgroup_reduce add %x cluster(size = 16, stride = 4) : (i32) -> i32")
    assert [found.code for found in refusals(text)] == ["ptx/no-lowering"]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("minsi %x uniform {}", -20),
        ("%x {\n^bb0(%a: i32, %b: i32):\n%c = arith.addi %a, %b : i32\ngpu.yield %c : i32\n}", sum(range(-20, 16))),
    ],
)
def test_a_block_reduction_reaches_every_thread(op, expected):
    text = returning("i32", f"%r = gpu.all_reduce {op} : (i32) -> i32")
    assert run_block(text, list(range(15, -21, -1)), width=12) == [expected] * 36
    assert ptxas_errors(ptx(text)) == ""
