"""The work of the analyses grows in step with a function. It is counted in calls, not timed."""

import sys

import pytest

from support.fixtures import analysed
from support.kernels import kernel

UNITS = [
    "COPY(%own) | COMMIT | WAIT(1) | READ(%spare) | WRITE(%upper) | READ(%upper)",
    "scf.if %first { | INIT(%bar, %c1) | } | nvvm.barrier | ARRIVE(%bar) | AWAIT(%bar, %c0)",
    "LOOP(%n) { | scf.if %flag { | COPY(%own) | COMMIT | } | WAIT(1) | nvvm.barrier | READ(%mirror) | }",
]


def calls(text):
    document, count = analysed(text), 0
    document.diagnostics(of_functions=[])

    def tally(_frame, event, _argument):
        nonlocal count
        count += event == "call"

    sys.setprofile(tally)
    try:
        document.function_diagnostics()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("unit", UNITS)
def test_four_times_the_ops_cost_about_four_times_the_work(unit):
    small, large = (calls(kernel((unit.replace(" | ", "\n") + "\n") * copies, 32)) for copies in (30, 120))
    assert large < 5 * small
