import itertools

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function

MODES = ("default", "f4e", "b4e", "rc8", "ecl", "ecr", "rc16")


def test_each_permute_mode_takes_as_many_words_as_in_mlir():
    ops = [
        f"%r = nvvm.prmt #nvvm.permute_mode<{mode}> %n, {words} : i32"
        for mode, words in itertools.product(MODES, ("%n", "%n, %n"))
    ]
    assert assert_agrees_with_mlir(function("%n: i32", op) for op in ops) == 7


def test_the_selector_is_written_first_and_passed_last():
    body = "%r = nvvm.prmt #nvvm.permute_mode<default> %selector, %lo, %hi : i32"
    program = Program(function("%selector: i32, %lo: i32, %hi: i32", body, "llvm.func"))
    program("f", 0x3210, 1, 2)
    assert program.calls == [("llvm.nvvm.prmt", [1, 2, 0x3210])]


def test_a_dot_product_packs_its_first_elements_lowest():
    body = "%r = nvvm.dot.accumulate.2way %a <signed>, %b <unsigned>, %c {b_hi = true} : vector<2xi16>, vector<4xi8>"
    program = Program(function("%a: vector<2xi16>, %b: vector<4xi8>, %c: i32", body, "llvm.func"))
    program("f", [1, 2], [3, 4, 5, 6], 7)
    assert program.calls == [("llvm.nvvm.idp2a.s.u", [0x00020001, 0x06050403, 1, 7])]
