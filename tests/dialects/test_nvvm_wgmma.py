import re
from itertools import product

import numpy as np
import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function, problems
from support.lowering import ptx, refusals
from support.matrices import HALVES, wgmma

DEPTHS = {"f16": 16, "bf16": 16, "tf32": 8, "e4m3": 32, "e5m2": 32, "s8": 32, "u8": 32, "b1": 256, "f32": 8, "s32": 8}
KINDS = (
    ("f32", "f16"),
    ("f16", "f16"),
    ("f32", "bf16"),
    ("f32", "tf32"),
    ("f16", "e4m3"),
    ("s32", "u8"),
    ("s32", "b1"),
)


def plausible(d, a, b=None, m=64, n=8, k=None, **options):
    registers = (n // 4, HALVES) if d == "f16" else (n // 2, "i32" if d == "s32" else "f32")
    return wgmma((m, n, k or DEPTHS[a]), (d, a, b or a), registers, **options)


def accepted(samples):
    return len(samples) - assert_agrees_with_mlir(sample.text() for sample in samples)


def test_each_combination_of_types_is_judged_as_by_mlir():
    samples = [plausible(d, a) for d, a in product(("f32", "f16", "s32", "bf16"), DEPTHS)]
    samples += [plausible(d, a, b) for (d, a), b in product(KINDS, DEPTHS) if a != b]
    assert accepted(samples) == 14


def test_each_shape_is_judged_as_by_mlir():
    samples = [plausible(d, a, n=n) for d, a in KINDS for n in (4, 12, 24, 40, 48, 264)]
    samples += [plausible(d, a, k=k) for d, a in KINDS for k in (8, 16, 32, 256)]
    assert accepted([*samples, plausible("f32", "f16", m=128)]) == 26


def test_each_modifier_is_judged_as_by_mlir():
    modifiers = [{"layouts": layouts} for layouts in (("col", "col"), ("row", "row"))]
    modifiers += [
        {"scales": scales} for scales in (("zero", "one", "one"), ("one", "neg", "one"), ("one", "one", "neg"))
    ]
    modifiers += [{"overflow": overflow} for overflow in ("wrapped", "satfinite")]
    assert accepted([plausible(d, a, **options) for d, a in KINDS for options in modifiers]) == 32


def test_mlir_counts_the_accumulators_members_but_does_not_check_their_type():
    texts = [wgmma((64, 8, 16), ("f32", "f16", "f16"), d).text() for d in ((4, "i8"), (2, "f32"), (0, "f32"))]
    texts.append(plausible("f32", "f16").text().replace("(f32, f32, f32, f32)", "(f32, f32, f32, i32)"))
    assert assert_agrees_with_mlir(texts) == 3
    assert "takes the accumulator as 4 x f32, not 4 x i8" in refusals(texts[0])[0].message


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (plausible("f16", "bf16"), "products of bf16 in f32, not in f16"),
        (plausible("s32", "b1", overflow="satfinite"), "`satfinite` is for 8-bit integers"),
    ],
)
def test_a_variant_without_an_instruction_says_why(sample, reason):
    assert [found.code for found in problems(sample.text())] == ["ptx/no-instruction"]
    assert [reason in found.message for found in refusals(sample.text())] == [True]


def test_a_negative_number_of_groups_is_refused():
    [found] = refusals(function("", "nvvm.wgmma.wait.group.sync.aligned -1"))
    assert "cannot be -1" in found.message


@pytest.mark.parametrize(
    ("sample", "immediates"),
    [
        (plausible("f32", "f16"), "1, 1, 1, 0, 0"),
        (plausible("f32", "f16", scales=("zero", "neg", "one"), layouts=("col", "col")), "0, -1, 1, 1, 0"),
        (plausible("f32", "bf16", scales=("one", "one", "neg"), layouts=("row", "row")), "1, 1, -1, 0, 1"),
        (plausible("f32", "tf32", scales=("one", "neg", "one")), "1, -1, 1"),
        (plausible("s32", "s8", scales=("zero", "one", "one")), "0"),
    ],
)
def test_the_inline_ptx_gets_the_accumulator_the_descriptors_and_the_immediates(sample, immediates):
    program = Program(sample.text(), gpu=lambda code, arguments: (5, 6, 7, 8))
    assert program("f", 0xA, 0xB, (1, 2, 3, 4)) == (5, 6, 7, 8)
    [(code, arguments)] = program.calls
    assert code.partition(" ")[2] == f"{{$0, $1, $2, $3}}, $8, $9, {immediates};"
    assert arguments == [1, 2, 3, 4, 0xA, 0xB]  # `$4` to `$9`, since the four results come first


def test_pairs_of_halves_keep_their_order():
    def packed(*halves):
        return np.array(halves, np.float16).view(np.int32).tolist()

    program = Program(plausible("f16", "f16").text(), gpu=lambda code, arguments: tuple(packed(5, 6, 7, 8)))
    assert program("f", 0xA, 0xB, ([1, 2], [3, 4])) == ([5, 6], [7, 8])
    assert program.calls[0][1] == [*packed(1, 2, 3, 4), 0xA, 0xB]


def test_in_the_ptx_each_register_is_both_read_and_written():
    code = ptx(plausible("f32", "f16").text())
    registers, a, b = re.search(r"mma_async\S+ \{(.*?)\}, (%\w+), (%\w+),", code).groups()
    origins = dict(re.findall(r"ld\.param\.\w+\s+(%\w+), \[(\S+)\];", code))
    stored = dict(re.findall(r"st\.param\.\w+\s+\[(\S+)\], (%\w+);", code))
    offsets = ["", "+4", "+8", "+12"]
    assert [origins[a], origins[b]] == ["f_param_0", "f_param_1"]
    assert [origins[register] for register in registers.split(", ")] == [f"f_param_2{at}" for at in offsets]
    assert registers.split(", ") == [stored[f"func_retval0{at}"] for at in offsets]
