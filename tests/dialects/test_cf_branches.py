from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function
from support.judges import ptxas_errors
from support.lowering import llvm_ir, ptx, refusals


def switch(cases):
    return function("%k: i32, %x: f32", f"cf.switch %k : i32, [{cases}]\n^plain:\nreturn\n^taking(%y: f32):")


def test_switches_are_judged_as_by_mlir():
    valid = ["default: ^plain", "default: ^taking(%x : f32), 1: ^plain, -2: ^taking(%x : f32)"]
    invalid = ["1: ^plain", "default: ^taking", "default: ^plain, 1: ^taking(%k : i32)", "default: ^plain, 1: ^none"]
    assert assert_agrees_with_mlir(map(switch, valid + invalid)) == len(invalid)


def test_cases_that_share_a_block_pass_their_own_values():
    program = Program("""
        func.func @f(%k: i8, %a: i32, %b: i32, %c: i32) -> i32 {
          cf.switch %k : i8, [default: ^end(%a : i32), 1: ^end(%b : i32), 255: ^end(%c : i32), 9: ^never]
        ^end(%r: i32):
          return %r : i32
        ^never:
          ub.unreachable
        }
    """)
    assert [program("f", k, 10, 20, 30) for k in (0, 1, -1)] == [10, 20, 30]


def test_a_repeated_case_is_refused():
    (refusal,) = refusals(switch("default: ^plain, 1: ^plain, 1: ^plain"))
    assert "the case 1 is there more than once" in refusal.message


def test_an_assertion_calls_the_cuda_runtime_with_its_message():
    text = function("%c: i1", 'cf.assert %c, "größe \\"n\\""')
    ir = llvm_ir(text)
    assert '[12 x i8] c"gr\\C3\\B6\\C3\\9Fe \\22n\\22\\00"' in ir
    assert "br i1 %c, label %assertion_passed, label %assertion_failed" in ir
    assert "__assertfail" in (code := ptx(text))
    assert ptxas_errors(code) == ""
