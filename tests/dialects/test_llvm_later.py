"""The llvm dialect in MLIR 23 and 24: what is valid, and how earlier text is upgraded."""

import re

import pytest

from support.fixtures import assert_agrees_with_mlir, codes, function, pinned
from support.judges import mlir_errors, printed
from support.lowering import llvm_ir
from support.older import upgraded

ARGUMENTS = (
    "%p: !llvm.ptr, %n: i32, %x: f32, %v: vector<4xf32>, %ns: vector<4xi32>, %m: vector<4xi1>, %ps: vector<4x!llvm.ptr>"
)
CONSTRAINED = "llvm.intr.experimental.constrained"
# Each is valid or not in each release, as its judge decides.
STATEMENTS = f"""
    %0 = llvm.load %p <alignment = 4, nontemporal> : !llvm.ptr -> i32
    %0 = llvm.load %p {{alignment = 4}} : !llvm.ptr -> i32
    %0 = llvm.load %p <volatile_> : !llvm.ptr -> i32
    %0 = llvm.load %p atomic acquire : !llvm.ptr -> i32
    %0 = llvm.load %p range<i32, 0, 4> noundef invariant : !llvm.ptr -> vector<2xi32>
    %0 = llvm.load %p range<i64, 0, 4> : !llvm.ptr -> i32
    %0 = llvm.load %p range<i32, 0, 4> : !llvm.ptr -> f32
    %0 = llvm.load %p range<i32, 4, 4> : !llvm.ptr -> i32
    %0 = llvm.load %p : !llvm.ptr -> vector<2x!llvm.byte<8>>
    %0 = llvm.load %p : !llvm.ptr -> !llvm.struct<(byte<8>)>
    %0 = llvm.load %p : !llvm.ptr -> !llvm.byte<0>
    %0 = llvm.bitcast %p : !llvm.ptr to !llvm.byte<64>
    llvm.store %n, %p atomic release <alignment = 4> : i32, !llvm.ptr
    %0 = llvm.cmpxchg %p, %n, %n acq_rel monotonic <alignment = 4> : !llvm.ptr, i32
    %0 = llvm.atomicrmw fmaximumnum %p, %x monotonic : !llvm.ptr, f32
    %0 = llvm.atomicrmw fminimumnum %p, %n monotonic : !llvm.ptr, i32
    %0 = llvm.atomicrmw ignore_denormal_mode fadd %p, %x monotonic : !llvm.ptr, f32
    %0 = llvm.atomicrmw ignore_denormal_mode add %p, %n monotonic : !llvm.ptr, i32
    %0 = llvm.getelementptr inbounds inrange <i64, -8, 8> %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
    %0 = llvm.getelementptr inrange <i32, 0, 8> %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
    %0 = llvm.getelementptr inrange <i64, 8, 0> %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
    %0 = llvm.ptrtoaddr %p : !llvm.ptr to i64
    %0 = llvm.ptrtoaddr %p : !llvm.ptr to i32
    %0 = llvm.add %n, %n {{overflowFlags = 1 : i32}} : i32
    %0 = llvm.fadd %x, %x fastmath<nnan, contract> : f32
    %0 = llvm.fadd %x, %x {{fastmathFlags = #llvm.fastmath<fast>}} : f32
    %0 = llvm.fcmp "olt" %x, %x fastmath<nnan> : f32
    %0 = llvm.fcmp "olt" %x, %x {{fastmathFlags = #llvm.fastmath<nnan>}} : f32
    %0 = llvm.icmp slt %n, %n : i32
    %0 = llvm.fpext %x fastmath<fast> : f32 to f64
    %0 = llvm.mlir.constant(1 : index) : i64
    %0 = llvm.mlir.constant(1) : i32
    %0 = llvm.mlir.constant(dense<1> : vector<2xi64>) : vector<2xi32>
    %0 = llvm.mlir.constant(dense<1> : tensor<2x2xi32>) : !llvm.array<2 x vector<2xi32>>
    %0 = llvm.mlir.constant(dense<1.0> : vector<[2]xf16>) : vector<[2]xf32>
    %0 = llvm.mlir.constant([#llvm.zero, @f]) : !llvm.array<2 x ptr>
    %0 = llvm.mlir.constant([0, @f]) : !llvm.array<2 x ptr>
    %0 = llvm.mlir.none : token
    %0 = llvm.mlir.none : !llvm.token
    %0 = llvm.mlir.metadata_as_value #llvm.md_node<#llvm.md_string<"a">, #llvm.md_null<1>>
    %0 = llvm.mlir.metadata_as_value 1
    llvm.inline_asm has_side_effects convergent "bar.sync 0;", "" : () -> ()
    llvm.inline_asm convergent has_side_effects "bar.sync 0;", "" : () -> ()
    llvm.call %p() {{noreturn, cold}} : !llvm.ptr, () -> ()
    llvm.intr.fake.use %n, %x : i32, f32
    llvm.intr.ubsantrap failureKind = 3
    %0 = llvm.intr.ldexp(%v, %ns) : (vector<4xf32>, vector<4xi32>) -> vector<4xf32>
    %0 = llvm.intr.ldexp(%v, %n) : (vector<4xf32>, i32) -> vector<4xf32>
    %0 = llvm.intr.modf(%x) : (f32) -> !llvm.struct<(f32, f32)>
    %0 = llvm.intr.modf(%x) : (f32) -> !llvm.struct<(f32, i32)>
    %0 = llvm.intr.pext(%n, %n) : (i32, i32) -> i32
    %0 = llvm.intr.smulh(%x, %x) : (f32, f32) -> f32
    %0 = llvm.intr.vector.reduce.fadd(%x, %v) fastmath<reassoc> : (f32, vector<4xf32>) -> f32
    %0 = llvm.intr.masked.load(%p, %m) : (!llvm.ptr, vector<4xi1>) -> vector<4xf32>
    %0 = llvm.intr.coro.alloc %n : (i32) -> i1
    %0 = llvm.intr.strip.invariant.group %p : !llvm.ptr
    %0 = {CONSTRAINED}.fma %x, %x, %x upward strict : f32
    %0 = {CONSTRAINED}.fadd %x, %x invalid strict : f32
    %0 = {CONSTRAINED}.fcmps olt %v, %v maytrap fastmath<nnan> : vector<4xf32>
    %0 = {CONSTRAINED}.ceil %x tonearest strict : f32
    %0 = {CONSTRAINED}.powi %x, %n dynamic ignore : (f32, i32) -> f32
"""
ADDRESS = "{\n%0 = llvm.mlir.addressof @g : !llvm.ptr\nllvm.return %0 : !llvm.ptr\n}"
MODULES = [
    "llvm.mlir.global thread_local(localexec) @g() : i32",
    "llvm.mlir.global thread_local(fast) @g() : i32",
    "llvm.mlir.global @g() {associated = @g} : i32",
    "llvm.mlir.global @g() {absolute_symbol = [0, 16]} : i32",
    "llvm.mlir.global @g() {absolute_symbol = [0]} : i32",
    'llvm.comdat "private" @c {\nllvm.comdat_selector "nested" @s any\n}',
    'llvm.comdat @c {\nllvm.comdat_selector "secret" @s any\n}',
    f"llvm.func @g()\nllvm.mlir.alias external @a : i32 {ADDRESS}\n" + function("", "llvm.call @a() : () -> ()"),
    f"llvm.func @g() -> !llvm.ptr {ADDRESS}\nllvm.mlir.ifunc @i : !llvm.func<void ()>, !llvm.ptr @g dso_local",
    "llvm.func @g(i32 {llvm.nofreeobj})",
    "llvm.func @g() attributes {function_entry_count = #llvm.function_entry_count<entry_count = 1>}",
    'llvm.func @g() attributes {function_metadata = [#llvm.func_metadata<"type", <#llvm.md_const<1>>>]}',
    'llvm.func @g() attributes {function_metadata = [#llvm.func_metadata<"dbg", <>>]}',
    'llvm.named_metadata "a" [#llvm.md_node<#llvm.md_func<@g>>]',
    'llvm.named_metadata "a" [#llvm.md_string<"b">]',
    "module attributes {a.b = #llvm.di_compile_unit<sourceLanguage = DW_LANG_C, isDebugInfoForProfiling = true>} {}",
    "module attributes {a.b = #llvm.di_derived_type<line = 3, flags = Public, extraData = 1>} {}",
    "module attributes {a.b = #llvm.loop_annotation<align = 16>} {}",
    "module attributes {a.b = #llvm.denormal_fpenv<default_output_mode = ieee>} {}",
]


@pytest.mark.parametrize("release", [23, 24])
def test_verdicts_agree_with_mlir(release):
    texts = [function(ARGUMENTS, line) for line in STATEMENTS.strip().split("\n")] + MODULES
    rejected = assert_agrees_with_mlir(pinned(release, text) for text in texts)
    assert 20 < rejected < len(texts) - 20


def test_a_data_layout_may_narrow_an_address():
    body = function("%p: !llvm.ptr<3>", "%0 = llvm.ptrtoaddr %p : !llvm.ptr<3> to i32")
    layout = "dlti.dl_spec = #dlti.dl_spec<!llvm.ptr<3> = dense<32> : vector<4xi64>>"
    assert assert_agrees_with_mlir([pinned(23, f"module attributes {{{layout}}} {{\n{body}}}")]) == 0


OF_22 = f"""
    llvm.mlir.global internal thread_local @count(0 : i32) : i32
    llvm.comdat @group {{
      llvm.comdat_selector @one any {{sym_visibility = "private"}}
    }}
    llvm.func @f({ARGUMENTS}) attributes {{function_entry_count = 7 : i64, no_inline}} {{
      %0 = llvm.load volatile %p invariant {{alignment = 8 : i64, nontemporal, my.mark}} : !llvm.ptr -> f32
      llvm.store %n, %p atomic syncscope("block") release {{alignment = 4 : i64}} : i32, !llvm.ptr
      %1 = llvm.atomicrmw add %p, %n monotonic {{alignment = 4 : i64}} : !llvm.ptr, i32
      %2 = llvm.fmul %0, %x {{fastmathFlags = #llvm.fastmath<nnan, contract>}} : f32
      %3 = llvm.fcmp "olt" %2, %x {{fastmathFlags = #llvm.fastmath<nnan>}} : f32
      %4 = llvm.select %3, %2, %x {{fastmathFlags = #llvm.fastmath<fast>}} : i1, f32
      %5 = llvm.intr.sqrt(%4) {{fastmathFlags = #llvm.fastmath<afn>}} : (f32) -> f32
      %6 = llvm.mlir.constant(-3 : index) : i32
      %7 = llvm.mlir.constant(300 : i64) : i8
      %8 = llvm.mlir.constant(dense<[1, -2, 0x10, 4294967297]> : vector<4xi64>) : vector<4xi32>
      %9 = llvm.mlir.constant(dense<7> : vector<4xindex>) : vector<4xi32>
      %10 = llvm.add %8, %9 : vector<4xi32>
      llvm.store %7, %p : i8, !llvm.ptr
      %11 = llvm.intr.masked.gather %ps, %m, %v {{alignment = 8 : i32}}
          : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
      llvm.intr.masked.store %10, %p, %m {{alignment = 16 : i32}} : vector<4xi32>, vector<4xi1> into !llvm.ptr
      %12 = llvm.intr.matrix.transpose %v {{rows = 4 : i32, columns = 1 : i32}} : vector<4xf32> into vector<4xf32>
      llvm.intr.ubsantrap <{{failureKind = 3 : i8}}>
      llvm.switch %6 : i32, ^loop [1: ^end] {{branch_weights = array<i32: 1, 9>}}
    ^loop:
      llvm.cond_br %3, ^loop, ^end {{loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}}
    ^end:
      llvm.return
    }}
"""


def instructions(text):
    return re.sub(r"%[\w.]+", "%", llvm_ir(text))


@pytest.mark.parametrize("form", ["custom", "generic"])
def test_an_upgraded_file_is_valid_and_lowers_to_the_same_code(form):
    old = OF_22 if form == "custom" else printed([OF_22], "22", "--mlir-print-op-generic")[0]
    new = upgraded(old, "24")
    assert mlir_errors([new], "24") == [None]
    assert "entry_count = 7>" in new
    assert instructions(pinned(24, new)) == instructions(pinned(22, old))


@pytest.mark.parametrize(
    ("attributes", "modes"),
    [
        ('denormal_fp_math_f32 = "preserve-sign"', ["ieee", "ieee", "preservesign", "preservesign"]),
        ('denormal_fp_math = "positive-zero,ieee", no_nans_fp_math = true', ["positivezero", "ieee"] * 2),
    ],
)
def test_denormal_modes_survive_an_upgrade(attributes, modes):
    old = function("", "", "llvm.func", f"no_inline, {attributes}")
    assert set(codes(pinned(23, old))) == {"mlir/older-spelling"}
    new = upgraded(old, "24")
    assert re.findall(r"_mode = (\w+)", printed([new], "24")[0]) == modes
    assert "no_inline" in new and "fp_math" not in new


def test_the_token_type_is_upgraded():
    assert "none : token" in upgraded(function("", "%0 = llvm.mlir.none : !llvm.token"), "24")
