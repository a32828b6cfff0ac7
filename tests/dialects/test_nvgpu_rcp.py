import itertools

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function


def test_only_the_approximate_flushing_mode_is_accepted_as_by_mlir():
    modes = itertools.product(("approx", "rn", "rz", "rm", "rp"), ("", ", ftz"))
    ops = [f"%y = nvgpu.rcp %x {{rounding = {rounding}{ftz}}} : vector<4xf32>" for rounding, ftz in modes]
    ops.append('%y = "nvgpu.rcp"(%x) {ftz} : (vector<4xf32>) -> vector<4xf32>')
    assert assert_agrees_with_mlir(function("%x: vector<4xf32>", op) for op in ops) == 9


def test_each_element_keeps_its_place():
    program = Program(
        """
        func.func @f(%x: vector<2x1x2xf32>) -> vector<2x1x2xf32> {
          %y = nvgpu.rcp %x {rounding = approx, ftz} : vector<2x1x2xf32>
          return %y : vector<2x1x2xf32>
        }
        """,
        gpu=lambda name, arguments: 1 / arguments[0],
    )
    assert program("f", [[[1, 2]], [[4, 8]]]) == [[[1, 0.5]], [[0.25, 0.125]]]
