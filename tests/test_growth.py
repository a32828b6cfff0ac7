"""The work grows in step with the input, and a message does not grow with it. Work is counted in calls, not timed."""

import sys

import pytest
from shapes import SHAPES, doubling_aliases

from support.command import run
from support.fixtures import analysed, codes, function, problems
from support.lowering import refusals

_LONGEST_MESSAGE = 1000


def calls(command, text):
    count = 0

    def tally(_frame, event, _argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(tally)
    try:
        done = run(*command, "--isolated", "-", stdin=text)
    finally:
        sys.setprofile(None)
    assert done.status in (0, 1) and "[internal]" not in done.stdout + done.stderr, done.stderr
    return count


@pytest.mark.parametrize("name", SHAPES)
def test_four_times_the_input_costs_about_four_times_the_work(name):
    text, size, command = SHAPES[name]
    size = max(size // 4, min(size, 120))  # past the number of names up to which each is compared with all
    calls(command, text(2))  # loads the modules
    small, large = (calls(command, text(count)) for count in (size, 4 * size))
    assert large < 5 * small


def doubled(count, leaf="i32", stem="t"):
    steps = (f"!{stem}{n + 1} = !llvm.struct<(!{stem}{n}, !{stem}{n})>\n" for n in range(count))
    return f"!{stem}0 = {leaf}\n" + "".join(steps)


@pytest.mark.parametrize("count", [8, 14, 300])
def test_a_mismatch_with_a_huge_type_is_reported_in_a_short_message(count):
    (found,) = problems(doubling_aliases(count))
    assert found.code == "mlir/value-type"
    assert len(found.message) <= _LONGEST_MESSAGE


def test_large_types_that_differ_deep_inside_are_told_apart():
    def returned(leaf):
        return doubled(9) + doubled(9, leaf, "u") + "func.func @f(%x: !t9) -> !u9 {\n  return %x : !u9\n}\n"

    assert (codes(returned("i32")), codes(returned("f32"))) == ([], ["mlir/value-type"])


def test_a_type_past_the_limit_gets_a_hint_and_is_not_lowered():
    text = doubled(40) + function("%x: !t40", "", "llvm.func")
    assert {(found.severity, found.code) for found in analysed(text).diagnostics()} == {("hint", "mlir/nesting-limit")}
    (found,) = refusals(text)
    assert found.code == "ptx/no-lowering"
    assert len(found.message) <= _LONGEST_MESSAGE


@pytest.mark.parametrize(
    "body",
    [
        f"%x = arith.addi %{'n' * 50_000}, %n : i32",
        f"nvvm.{'x' * 50_000}",
        f"%x = arith.addi %n, %n : tuple<{', '.join(['i32'] * 20_000)}>",
        f"func.call @{'g' * 50_000}() : () -> ()",
    ],
    ids=["value", "op", "type", "symbol"],
)
def test_a_long_name_or_type_gives_a_short_message(body):
    assert 0 < max(len(found.message) for found in problems(function("%n: i32", body))) <= _LONGEST_MESSAGE
