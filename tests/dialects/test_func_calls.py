import numpy as np

from support.execution import Program, memref
from support.fixtures import assert_agrees_with_mlir, assert_marks, function
from support.lowering import llvm_ir, refusals

CALLEE = "func.func private @g(i32) -> f32\n"


def test_calls_are_judged_as_by_mlir():
    valid = ["%r = call @g(%k) : (i32) -> f32", "%p = func.constant @g : (i32) -> f32"]
    invalid = [
        "%r = call @h(%k) : (i32) -> f32",
        "%r = call @g() : () -> f32",
        "%r = call @g(%x) : (f32) -> f32",
        "%r = call @g(%k) : (i32) -> i32",
        "call @g(%k) : (i32) -> ()",
        "%p = func.constant @g : (i32) -> i32",
        "%p = func.constant @h : (i32) -> f32",
    ]
    texts = [CALLEE + function("%k: i32, %x: f32", body) for body in valid + invalid]
    assert assert_agrees_with_mlir(texts) == len(invalid)


def test_a_name_leaves_out_its_dialect_only_where_mlir_lets_it():
    call = "call @g(%k) : (i32) -> f32"
    valid = [
        f"scf.if %c {{\nfunc.{call}\n}}",
        f'"scf.if"(%c) ({{\n{call}\nscf.yield\n}}, {{}}) : (i1) -> ()',
        "builtin.module {\nmodule {}\n}",
    ]
    invalid = [f"scf.if %c {{\n{call}\n}}", "module {}", "%i = unrealized_conversion_cast %k : i32 to index"]
    texts = [CALLEE + function("%k: i32, %c: i1", body) for body in valid + invalid]
    assert assert_agrees_with_mlir(texts) == len(invalid)
    assert_marks(CALLEE + function("%k: i32", f"tile.loop {{\n{call}\n}}"))  # it may have a default dialect


def test_symbols_are_judged_as_by_mlir():
    valid = [
        "func.func nested @f()",
        "func.func public @f() {\nreturn\n}",
        'module attributes {sym_visibility = "x"} {}',
    ]
    invalid = [
        "func.func public @f()",
        'func.func @f() attributes {sym_visibility = "private"}',
        'module @m attributes {sym_visibility = "hidden"} {}',
        "module attributes {target} {}",
        function("", "builtin.module @inner {}"),
        "llvm.func @g()\n" + function("", "call @g() : () -> ()"),
    ]
    assert assert_agrees_with_mlir(valid + invalid) == len(invalid)


def test_a_wrong_argument_is_marked_on_its_type():
    assert_marks("""
        func.func private @g(i32, i32)
        func.func @f(%k: i32, %x: f32) {
          call @g(%k, %x) : (i32, f32) -> ()
          //                      ^^^ mlir/func-callee-type
          return
        }
    """)


def test_memrefs_and_several_results_cross_direct_and_indirect_calls():
    program = Program("""
        !view = memref<?x?xf32, strided<[?, ?], offset: ?>>
        func.func private @pick(%m: !view, %i: index, %j: index) -> (f32, !view) {
          %x = memref.load %m[%i, %j] : !view
          return %x, %m : f32, !view
        }
        func.func @f(%m: !view, %i: index, %j: index) -> (f32, f32) {
          %x, %same = call @pick(%m, %i, %j) : (!view, index, index) -> (f32, !view)
          %pick = func.constant @pick : (!view, index, index) -> (f32, !view)
          %y:2 = func.call_indirect %pick(%same, %j, %i) : (!view, index, index) -> (f32, !view)
          return %x, %y#0 : f32, f32
        }
    """)
    table = np.arange(24, dtype=np.float32).reshape(4, 6)[:, ::2]
    assert program("f", *memref(table), 1, 2) == (10, 14)


def test_llvm_attributes_reach_the_definition():
    ir = llvm_ir("""
        func.func @f(%p: !llvm.ptr {llvm.noalias}, %m: memref<f32> {llvm.noalias})
            attributes {llvm.linkage = #llvm.linkage<internal>, no_inline} {
          return
        }
    """)
    assert "define internal void @f(ptr noalias %p, ptr %m_allocated, ptr %m_aligned, i64 %m_offset)" in ir
    assert "noinline" in ir


def cast(source, target):
    body = f"%y = builtin.unrealized_conversion_cast %x : {source} to {target}\nreturn %y : {target}"
    return f"func.func @f(%x: {source}) -> {target} {{\n{body}\n}}"


def test_an_unrealized_cast_lowers_only_between_equal_llvm_types():
    assert Program(cast("index", "i64"))("f", -5) == -5
    (refusal,) = refusals(cast("index", "i32"))
    assert "different types in LLVM IR" in refusal.message
