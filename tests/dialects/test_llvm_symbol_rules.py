"""Our verdict on functions, calls and globals is that of `mlir-opt`."""

from itertools import product

from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function

LINKAGES = ("", "private", "internal", "available_externally", "linkonce", "weak_odr", "common", "appending")
LINKAGES += ("extern_weak",)
SYMBOLS = """
llvm.func @plain(i32) -> f32
llvm.func @quiet()
llvm.func @print(!llvm.ptr, ...) -> i32
llvm.mlir.global internal @tile() {addr_space = 3 : i32} : f32
llvm.mlir.alias external @other : f32 {
  %p = llvm.mlir.addressof @tile : !llvm.ptr<3>
  llvm.return %p : !llvm.ptr<3>
}
func.func private @high()
"""


def some_rejected(texts):
    texts = list(texts)
    return 0 < assert_agrees_with_mlir(texts) < len(texts)


def using_symbols(text):
    return SYMBOLS + function("%n: i32, %x: f32, %p: !llvm.ptr", text, "llvm.func")


def test_calls():
    calls = (
        "%r = llvm.call @plain(%n) : (i32) -> f32",
        "%r = llvm.call fastcc tail @plain(%n) {no_inline} : (i32 {llvm.noundef}) -> (f32 {llvm.noundef})",
        "%r = llvm.call @plain(%x) : (f32) -> f32",
        "%r = llvm.call @plain(%n) : (i32) -> i32",
        "%r = llvm.call @plain(%n, %n) : (i32, i32) -> f32",
        "%r = llvm.call @plain() : () -> f32",
        "%r = llvm.call @plain(%n) : () -> f32",
        "llvm.call @plain(%n) : (i32) -> ()",
        "llvm.call @quiet() : ()",
        "%r = llvm.call @quiet() : () -> i32",
        "%r = llvm.call @quiet() : () -> !llvm.void",
        "%r:2 = llvm.call @quiet() : () -> (i32, i32)",
        'llvm.call @quiet() ["a"(%n, %x : i32, f32), "b"()] : () -> ()',
        'llvm.call @quiet() ["a"(%n, %x : i32)] : () -> ()',
        'llvm.call @quiet() ["a"] : () -> ()',
        "llvm.call @quiet() [] : () -> ()",
        "llvm.call @missing() : () -> ()",
        "llvm.call @high() : () -> ()",
        "llvm.call @tile() : () -> ()",
        "llvm.call @other() : () -> ()",
        "%r = llvm.call @print(%p, %x) : (!llvm.ptr, f32) -> i32",
        "%r = llvm.call @print(%p, %x) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, f32) -> i32",
        "%r = llvm.call @print(%p) vararg(!llvm.func<i32 (ptr)>) : (!llvm.ptr) -> i32",
        "%r = llvm.call @print(%p) vararg(!llvm.func<f32 (ptr, ...)>) : (!llvm.ptr) -> i32",
        "%r = llvm.call @print() vararg(!llvm.func<i32 (...)>) : () -> i32",
        "%r = llvm.call %p(%n) : !llvm.ptr, (i32) -> f32",
        "%r = llvm.call %p(%n) : (i32) -> f32",
        "%r = llvm.call %n(%n) : i32, (i32) -> f32",
        '%r = llvm.call_intrinsic "llvm.sqrt"(%x) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32',
        '%r = llvm.call_intrinsic "sqrt"(%x) : (f32) -> f32',
        'llvm.inline_asm tail_call_kind = <musttail> "exit;", "" : () -> ()',
        'llvm.inline_asm has_side_effects "exit;", "" : () -> ()',
        "%r = llvm.intr.sincos(%x) : (f32) -> !llvm.struct<(f32, f32)>",
        "%r = llvm.intr.sincos(%x) : (f32) -> f32",
    )
    assert some_rejected(map(using_symbols, calls))


def test_addresses():
    names, types = ("tile", "other", "plain", "high", "missing"), ("!llvm.ptr", "!llvm.ptr<3>")
    texts = [f"%a = llvm.mlir.addressof @{name} : {type_}" for name, type_ in product(names, types)]
    texts += [f"%a = llvm.dso_local_equivalent @{name} : !llvm.ptr" for name in ("plain", "tile")]
    assert some_rejected(map(using_symbols, texts))


def test_linkage():
    symbols = (
        "llvm.func {} @f()",
        "llvm.func {} @f() {{\nllvm.return\n}}",
        "llvm.mlir.global {} @g(1 : i32) : i32",
        "llvm.mlir.global {} @g(dense<[0.0, -0.0]> : tensor<2xf32>) : !llvm.array<2 x f32>",
        "llvm.mlir.global {} @g(dense<[0, 1]> : tensor<2xi8>) : !llvm.array<2 x i8>",
        "llvm.mlir.alias {} @a : i32 {{\n%p = llvm.mlir.zero : !llvm.ptr\nllvm.return %p : !llvm.ptr\n}}",
    )
    assert some_rejected(symbol.format(linkage) for symbol, linkage in product(symbols, LINKAGES))


def test_globals():
    zero = "%z = llvm.mlir.zero : i32\n"
    globals_ = (
        '@g("abc")',
        '@g("abc") : !llvm.array<3 x i8>',
        '@g("abc") : !llvm.array<4 x i8>',
        '@g("\\C3\\A9") : !llvm.array<2 x i8>',
        "@g(1)",
        "@g() : i32, i32",
        "@g() : tensor<2xi32>",
        "@g() : !llvm.void",
        "@g() {alignment = 24} : i32",
        "@g() {alignment = 0} : i32",
        "@g() {alignment = 32} : i32",
        "internal hidden thread_local unnamed_addr constant @g() : i32",
        "constant internal @g() : i32",
        "@g() comdat(@nowhere::@g) : i32",
        f"@g() : i32 {{\n{zero}llvm.return %z : i32\n}}",
        f"@g() : i64 {{\n{zero}llvm.return %z : i32\n}}",
        f"@g(1 : i32) : i32 {{\n{zero}llvm.return %z : i32\n}}",
        f"@g() : i32 {{\n{zero}llvm.return\n}}",
        f"@g() : i32 {{\n{zero}}}",
        "@g() : i32 {}",
        "@g() : i32 {\n%p = llvm.mlir.zero : !llvm.ptr\n%z = llvm.load %p : !llvm.ptr -> i32\nllvm.return %z : i32\n}",
    )
    texts = [f"llvm.mlir.global {text}" for text in globals_]
    texts.append(function("", "llvm.mlir.global @g() : i32", "llvm.func"))
    texts.append("llvm.comdat @c {\nllvm.comdat_selector @g any\n}\nllvm.mlir.global @g() comdat(@c::@g) : i32")
    assert some_rejected(texts)


def test_parameter_attributes():
    attributes = ("noalias", "noalias = 1", "readonly", "byval", "byval = i32", "align = 8", "align", "signext")
    attributes += ("noundef", "returned", "alignstack = 8", "allocptr", "elementtype = i8", "made_up = 3")
    places = ("llvm.func @f({})", "llvm.func @f() -> ({})", "func.func private @f({})")
    pairs = [*product(places, ("!llvm.ptr", "i32")), (places[2], "memref<4xf32>")]
    assert some_rejected(
        place.format(f"{type_} {{llvm.{attribute}}}") for (place, type_), attribute in product(pairs, attributes)
    )


def test_function_types_and_inlining():
    functions = ("@f(!llvm.void)", "@f() -> !llvm.void", "@f(!llvm.struct<(index)>)", "@f(vector<2xindex>)")
    functions += ("@f(vector<2x2xf32>)", "@f(si32)", "@f() -> !llvm.label", "@f(!llvm.func<void ()>)", "@f(i32, ...)")
    functions += tuple(
        f"@f() attributes {{{attributes}}}{body}"
        for attributes in ("no_inline, always_inline", "optimize_none", "optimize_none, no_inline")
        for body in ("", " {\nllvm.return\n}")
    )
    functions += ('@f() attributes {sym_visibility = "secret"}', "@f() {\nllvm.func @inner()\nllvm.return\n}")
    assert some_rejected(f"llvm.func {text}" for text in functions)


def test_exceptions():
    def text(personality="attributes {personality = @quiet}", first="", pad="cleanup"):
        return f"""{SYMBOLS}
            llvm.func @f(%p: !llvm.ptr) {personality} {{
              %null = llvm.mlir.zero : !llvm.ptr
              llvm.invoke @quiet() to ^done unwind ^failed : () -> ()
            ^done:
              llvm.return
            ^failed:
              {first}
              %caught = llvm.landingpad {pad} : i32
              llvm.resume %caught : i32
            }}"""

    pads = ("", "(catch %null : !llvm.ptr)", "cleanup (catch %p : !llvm.ptr)")
    texts = [text(), text(personality=""), text(first="llvm.fence acquire"), *(text(pad=pad) for pad in pads)]
    assert assert_agrees_with_mlir(texts) == 4


def test_ops_for_the_linker():
    resolver = "llvm.func @pick() -> !llvm.ptr {\n%p = llvm.mlir.zero : !llvm.ptr\nllvm.return %p : !llvm.ptr\n}\n"
    ops = (
        "llvm.mlir.global_ctors ctors = [@pick], priorities = [1 : i32], data = [#llvm.zero]",
        "llvm.mlir.global_ctors ctors = [@quiet], priorities = [1 : i32], data = [#llvm.zero]",
        "llvm.mlir.global_ctors ctors = [@missing], priorities = [1 : i32], data = [#llvm.zero]",
        "llvm.mlir.global_dtors dtors = [@pick], priorities = [1 : i32], data = [1]",
        "llvm.mlir.global_dtors dtors = [@pick], priorities = [], data = []",
        "llvm.mlir.ifunc external @i : !llvm.func<void ()>, !llvm.ptr @pick",
        "llvm.mlir.ifunc @i : !llvm.func<void ()>, !llvm.ptr @pick",
        "llvm.mlir.ifunc common @i : !llvm.func<void ()>, !llvm.ptr @pick",
        "llvm.mlir.ifunc external @i : !llvm.func<void ()>, !llvm.ptr<1> @pick",
        "llvm.mlir.ifunc external @i : !llvm.func<void ()>, !llvm.ptr @quiet",
        "llvm.comdat @c {\nllvm.func @g()\n}",
        "llvm.module_flags [4]",
        'llvm.module_flags [#llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 1 : i32>]',
        "module attributes {llvm.data_layout = 3} {}",
    )
    assert some_rejected(SYMBOLS + resolver + op for op in ops)


def test_a_wrong_argument_and_a_wrong_space_are_marked_on_their_types():
    assert_marks("""
        llvm.func @log(i32)
        llvm.mlir.global internal @tile() {addr_space = 3 : i32} : f32
        llvm.func @f(%x: f32) {
          llvm.call @log(%x) : (f32) -> ()
          //                    ^^^ mlir/llvm-call
          %p = llvm.mlir.addressof @tile : !llvm.ptr
          //                               ^^^^^^^^^ mlir/llvm-address-space
          llvm.return
        }
    """)


def test_a_call_of_a_broken_function_is_not_reported_too():
    caller = function("%x: f32", "llvm.call @log(%x) : (f32) -> ()", "llvm.func")
    assert codes(f"llvm.func @log(i32 i32)\n{caller}") == ["mlir/syntax"]
