import itertools

from nvvm_lsp.dialects.nvvm.warp_exchange import REDUX_TYPES
from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function, problems

STRUCTS = ("(i32, i1)", "(f32, i1)", "(i32, i32)", "(i64, i1)", "(i32)", "(i32, i1, i1)", "packed (i32, i1)", "()")
STRUCTS += ('"pair", (i32, i1)', "(si32, i1)", "(i32, ui1)")
RESULTS = ("i32", "f32", *(f"!llvm.struct<{body}>" for body in STRUCTS))


def test_shuffle_results_are_judged_as_by_mlir():
    texts = [
        function(f"%n: i32, %x: {type_}", f"%r = nvvm.shfl.sync up %n, %x, %n, %n {flag} : {type_} -> {result}")
        for type_, flag, result in itertools.product(("i32", "f32"), ("", "{return_value_and_is_valid}"), RESULTS)
    ]
    assert len(texts) - assert_agrees_with_mlir(texts) == 7


def test_match_results_are_judged_as_by_mlir():
    texts = [
        function("%n: i32", f"%r = nvvm.match.sync {kind} %n, %n : i32 -> {result}")
        for kind, result in itertools.product(("any", "all"), RESULTS)
    ]
    assert len(texts) - assert_agrees_with_mlir(texts) == 6


def test_reductions_are_judged_as_by_mlir():
    options = ("", "abs = true", "nan = true", "abs = false")
    texts = [
        function(f"%x: {type_}, %m: i32", f"%r = nvvm.redux.sync {kind} %x, %m {{{option}}} : {type_} -> {type_}")
        for kind, type_, option in itertools.product(REDUX_TYPES, ("i32", "f32"), options)
    ]
    assert len(texts) - assert_agrees_with_mlir(texts) == 8 * 2 + 2 * 4


def test_an_integer_reduction_of_floats_names_its_twin():
    (found,) = problems(function("%x: f32, %m: i32", "%r = nvvm.redux.sync max %x, %m : f32 -> f32"))
    assert found.message == "`max` reduces i32, not f32; use `fmax`"


def test_a_shuffle_fills_the_struct_that_is_written():
    pair = "!llvm.struct<packed (f32, i1)>"
    program = Program(
        f"""
        llvm.func @f(%mask: i32, %x: f32, %offset: i32, %clamp: i32) -> f32 {{
          %pair = nvvm.shfl.sync down %mask, %x, %offset, %clamp {{return_value_and_is_valid}} : f32 -> {pair}
          %y = llvm.extractvalue %pair[0] : {pair}
          llvm.return %y : f32
        }}
        """,
        gpu=lambda name, arguments: (2.5, 1),
    )
    assert program("f", -1, 1.5, 4, 31) == 2.5
    assert program.calls == [("llvm.nvvm.shfl.sync.down.f32p", [-1, 1.5, 4, 31])]


def test_an_election_is_among_the_whole_warp_and_gives_the_flag_not_the_lane():
    text = "llvm.func @f() -> i1 {\n%r = nvvm.elect.sync -> i1\nllvm.return %r : i1\n}"
    program = Program(text, gpu=lambda name, arguments: (0, 1))
    assert program("f") == 1
    assert program.calls == [("llvm.nvvm.elect.sync", [-1])]
