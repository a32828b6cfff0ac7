import itertools

import pytest

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.dialects.nvvm.special_registers import REGISTERS
from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function, pinned
from support.lowering import llvm_ir, refusals

READ = "%r = nvvm.read.ptx.sreg"


def test_ranges_are_judged_as_by_mlir():
    bounds = itertools.product(("i8", "i32"), (0, 1, -1, 127), (0, 1, -1, 127))
    reads = [f"{READ}.tid.x range <{type_}, {lower}, {upper}> : i32" for type_, lower, upper in bounds]
    assert assert_agrees_with_mlir(function("", read) for read in reads) == 4


def test_a_range_is_judged_only_on_the_registers_that_have_one():
    reads = [f"{READ}.{name} {{range = #llvm.constant_range<i32, 5, 5>}} : i32" for name in REGISTERS]
    ranged = [name for name in REGISTERS if "range" in Catalog("22").op(f"nvvm.read.ptx.sreg.{name}").attributes]
    assert assert_agrees_with_mlir(function("", read) for read in reads) == len(ranged) == 33


@pytest.mark.parametrize(
    ("bounds", "call"),
    [
        ("0, 128", "call range(i32 0, 128) i32 @"),
        ("1, 2147483648", "call range(i32 1, -2147483648) i32 @"),
        ("-1, -1", "call i32 @"),
    ],
)
def test_a_range_becomes_a_promise_to_llvm(bounds, call):
    assert call in llvm_ir(function("", f"{READ}.ntid.x range <i32, {bounds}> : i32"))


def test_a_wider_result_is_zero_extended():
    program = Program(f"llvm.func @f() -> i64 {{\n{READ}.clock : i64\nllvm.return %r : i64\n}}", lambda *_: -1)
    assert program("f") == 0xFFFFFFFF


@pytest.mark.parametrize("rest", [": f32", "range <i64, 0, 8> : i32"])
def test_another_type_than_the_registers_is_refused(rest):
    (refusal,) = refusals(function("", f"{READ}.tid.x {rest}"))
    assert "this register holds an i32" in refusal.message


@pytest.mark.parametrize("release", [23, 24])
def test_from_mlir_23_on_each_register_has_one_type(release):
    reads = [f"{READ}.{name} : {type_}" for name in REGISTERS for type_ in ("i32", "i64")]
    assert assert_agrees_with_mlir(pinned(release, function("", read)) for read in reads) == len(REGISTERS)
