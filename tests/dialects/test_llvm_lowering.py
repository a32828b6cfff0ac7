"""What the llvm dialect's ops compute, and what reaches LLVM and PTX."""

import re

import numpy as np
import pytest

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.dialects.registry import Registry
from support.execution import Program
from support.fixtures import function
from support.judges import ptxas_errors
from support.lowering import llvm_ir, lowered, opcodes, ptx, refusals


def body(arguments, text):
    return function(arguments, text, "llvm.func")


def test_every_op_has_a_lowering():
    registry = Registry()
    assert [
        name for name in Catalog("22").op_names("llvm") if not (registry.op(name) and registry.op(name).lowering)
    ] == []


def test_arithmetic_keeps_its_operands_in_order():
    expected = {
        "sub": -9,
        "sdiv": -3,
        "udiv": 2**31 - 4,
        "srem": -1,
        "urem": 1,
        "shl": -28,
        "ashr": -2,
        "lshr": 2**30 - 2,
    }
    program = Program(
        "".join(
            f"llvm.func @do_{name}(%a: i32, %b: i32) -> i32 {{\n%r = llvm.{name} %a, %b : i32\nllvm.return %r : i32\n}}\n"
            for name in expected
        )
    )
    assert {name: program(f"do_{name}", -7, 2) for name in expected} == expected


def test_a_switch_passes_each_case_its_own_values():
    program = Program("""
        llvm.func @pick(%key: i8, %a: i32, %b: i32, %c: i32) -> i32 {
          llvm.switch %key : i8, ^end(%a : i32) [255: ^end(%b : i32), 3: ^end(%c : i32), 4: ^sum(%b, %c : i32, i32)]
        ^sum(%x: i32, %y: i32):
          %sum = llvm.add %x, %y : i32
          llvm.return %sum : i32
        ^end(%r: i32):
          llvm.return %r : i32
        }
    """)
    assert [program("pick", key, 10, 20, 30) for key in (0, -1, 3, 4)] == [10, 20, 30, 50]


def test_addresses_aggregates_and_shuffles():
    program = Program("""
        !row = !llvm.struct<(i32, array<3 x i32>)>
        llvm.func @gather(%rows: !llvm.ptr, %i: i64, %j: i32) -> vector<3xi32> {
          %p = llvm.getelementptr inbounds %rows[%i, 1, %j] : (!llvm.ptr, i64, i32) -> !llvm.ptr, !row
          %x = llvm.load %p : !llvm.ptr -> i32
          %first = llvm.load %rows : !llvm.ptr -> !row
          %y = llvm.extractvalue %first[1, 0] : !row
          %base = llvm.mlir.constant(dense<[100, 200]> : vector<2xi32>) : vector<2xi32>
          %zero = llvm.mlir.constant(0 : i32) : i32
          %v = llvm.insertelement %x, %base[%zero : i32] : vector<2xi32>
          %w = llvm.insertelement %y, %base[%zero : i32] : vector<2xi32>
          %r = llvm.shufflevector %v, %w [2, 1, 0] : vector<2xi32>
          llvm.return %r : vector<3xi32>
        }
    """)
    assert program("gather", np.arange(12, dtype=np.int32), 2, 1) == [1, 200, 10]


def test_atomics_update_memory_and_return_the_old_value():
    program = Program("""
        llvm.func @swap_if(%p: !llvm.ptr, %expected: i32, %new: i32) -> i1 {
          %r = llvm.cmpxchg %p, %expected, %new acq_rel monotonic : !llvm.ptr, i32
          %done = llvm.extractvalue %r[1] : !llvm.struct<(i32, i1)>
          llvm.return %done : i1
        }
        llvm.func @flip(%p: !llvm.ptr, %bits: i32) -> i32 {
          %old = llvm.atomicrmw _xor %p, %bits monotonic : !llvm.ptr, i32
          llvm.return %old : i32
        }
    """)
    cell = np.array([5], np.int32)
    assert [program("swap_if", cell, 4, 9), program("swap_if", cell, 5, 6), program("flip", cell, 3)] == [0, 1, 6]
    assert cell[0] == 5


def test_calls_direct_indirect_and_by_invoke():
    program = Program("""
        llvm.func internal fastcc @less(%a: i32, %b: i32) -> i32 {
          %r = llvm.sub %a, %b : i32
          llvm.return %r : i32
        }
        llvm.func @thrice(%a: i32, %b: i32) -> i32 attributes {personality = @less} {
          %less = llvm.mlir.addressof @less : !llvm.ptr
          %0 = llvm.call fastcc @less(%a, %b) : (i32, i32) -> i32
          %1 = llvm.call fastcc %less(%0, %b) : !llvm.ptr, (i32, i32) -> i32
          %2 = llvm.invoke fastcc @less(%1, %b) to ^done unwind ^failed : (i32, i32) -> i32
        ^done:
          llvm.return %2 : i32
        ^failed:
          %caught = llvm.landingpad cleanup : i32
          llvm.resume %caught : i32
        }
    """)
    assert program("thrice", 100, 7) == 79


def test_intrinsics_take_their_attributes_as_arguments():
    program = Program("""
        llvm.func @leading(%x: i32) -> i32 {
          %r = "llvm.intr.ctlz"(%x) <{is_zero_poison = false}> : (i32) -> i32
          llvm.return %r : i32
        }
        llvm.func @is_nan(%x: f32) -> i1 {
          %r = "llvm.intr.is.fpclass"(%x) <{bit = 3 : i32}> : (f32) -> i1
          llvm.return %r : i1
        }
        llvm.func @copy_some(%from: !llvm.ptr, %to: !llvm.ptr) {
          %mask = llvm.mlir.constant(dense<[true, false, true, false]> : vector<4xi1>) : vector<4xi1>
          %v = llvm.intr.masked.load %from, %mask {alignment = 4 : i32} : (!llvm.ptr, vector<4xi1>) -> vector<4xi32>
          llvm.intr.masked.store %v, %to, %mask {alignment = 4 : i32} : vector<4xi32>, vector<4xi1> into !llvm.ptr
          llvm.return
        }
    """)
    assert [program("leading", 0), program("leading", 5), program("is_nan", np.nan), program("is_nan", 1)] == [
        32,
        29,
        1,
        0,
    ]
    out = np.zeros(4, np.int32)
    program("copy_some", np.array([1, 2, 3, 4], np.int32), out)
    assert out.tolist() == [1, 0, 3, 0]


def test_flags_and_hints_reach_llvm():
    lines = {
        "%0 = llvm.add %n, %n overflow<nsw, nuw> : i32": "add nuw nsw i32",
        "%1 = llvm.udiv exact %n, %n : i32": "udiv exact i32",
        "%2 = llvm.or disjoint %n, %n : i32": "or disjoint i32",
        "%3 = llvm.zext nneg %n : i32 to i64": "zext nneg i32",
        "%4 = llvm.trunc %n overflow<nsw> : i32 to i8": "trunc nsw i32",
        "%5 = llvm.fmul %x, %x {fastmathFlags = #llvm.fastmath<contract, afn>} : f32": "fmul contract afn float",
        '%6 = llvm.fcmp "_true" %x, %x {fastmathFlags = #llvm.fastmath<nnan>} : f32': "fcmp nnan true float",
        "%7 = llvm.select %6, %n, %0 {fastmathFlags = #llvm.fastmath<fast>} : i1, i32": "select i1",
        "%8 = llvm.intr.sqrt(%x) {fastmathFlags = #llvm.fastmath<fast>} : (f32) -> f32": "call fast float @llvm.sqrt",
        "%9 = llvm.getelementptr inbounds|nuw %p[1] : (!llvm.ptr) -> !llvm.ptr, i8": "getelementptr inbounds nuw i8",
        "%10 = llvm.load %p invariant {alignment = 16} : !llvm.ptr -> i32": "align 16, !invariant.load",
        "llvm.store volatile %n, %p {nontemporal} : i32, !llvm.ptr": "store volatile i32 %n, ptr %p, align 4, !nontemp",
        "%11 = llvm.alloca %n x f16 {alignment = 32} : (i32) -> !llvm.ptr": "alloca half, i32 %n, align 32",
        "%true = llvm.mlir.constant(true) : i1": "assume(i1 true)",
        'llvm.intr.assume %true ["align"(%p, %n : !llvm.ptr, i32)] : i1': '[ "align"(ptr %p, i32 %n) ]',
    }
    ir = llvm_ir(body("%n: i32, %x: f32, %p: !llvm.ptr", "\n".join(lines)))
    assert [wanted for wanted in lines.values() if wanted not in ir] == []


def test_attributes_of_functions_and_parameters_reach_llvm():
    ir = llvm_ir("""
        llvm.func extern_weak @hook(i8 {llvm.signext}) -> (i32 {llvm.range = #llvm.constant_range<i32, 0, 32>})
        llvm.func weak_odr hidden @f(
          %a: !llvm.ptr {llvm.noalias, llvm.align = 16, llvm.nocapture}, %b: !llvm.ptr {llvm.byval = !llvm.array<4 x f32>}
        ) attributes {always_inline, convergent, passthrough = ["cold", ["tuning", "fast"], "plain"]} {
          llvm.return
        }
    """)
    assert "declare extern_weak range(i32 0, 32) i32 @hook(i8 signext)" in ir
    assert "define weak_odr hidden void @f(ptr noalias align 16 captures(none) %a, ptr byval([4 x float]) %b)" in ir
    assert '{ alwaysinline cold convergent "plain" "tuning"="fast" }' in ir


def test_a_users_strings_stay_text():
    text = "x\\22 } \\0A@extra = global i32 0 ;"
    ir = llvm_ir(f"""
        llvm.mlir.global internal @"{text}"("{text}") {{section = "{text}"}}
        llvm.func @f() attributes {{passthrough = [["key", "{text}"]]}} {{
          llvm.inline_asm has_side_effects "{text}", "" : () -> ()
          llvm.fence syncscope("{text}") acquire
          llvm.return
        }}
    """)
    assert ir.count(text) == 6
    assert not re.search("^@extra", ir, re.MULTILINE)
    (refusal,) = refusals(f'llvm.func @f() attributes {{passthrough = ["{text}"]}}')
    assert "printable ASCII" in refusal.message


def test_a_module_flag_for_nvvm_is_kept():
    ir = llvm_ir('llvm.module_flags [#llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 1 : i32>]\nllvm.func @f()')
    node = re.search(r"^!llvm.module.flags = !{(!\d+)}$", ir, re.MULTILINE)[1]
    assert f'{node} = !{{i32 4, !"nvvm-reflect-ftz", i32 1}}' in ir


def test_scopes_orderings_and_inline_assembly_become_ptx():
    kernel = """
        %old = llvm.atomicrmw fadd %p, %x monotonic : !llvm.ptr<1>, f32
        llvm.fence syncscope("block") acq_rel
        %seen = llvm.load %p atomic syncscope("device") acquire {alignment = 4} : !llvm.ptr<1> -> f32
        %y = llvm.inline_asm "ex2.approx.f32 $0, $1;", "=f,f" %seen : (f32) -> f32
        llvm.store %y, %p : f32, !llvm.ptr<1>
    """
    text = ptx(body("%p: !llvm.ptr<1>, %x: f32", kernel), target="sm_80")
    wanted = ["atom.relaxed.sys.global.add.f32", "fence.acq_rel.cta", "ld.acquire.gpu.global.b32", "ex2.approx.f32"]
    assert [opcode for opcode in opcodes(text) if opcode in wanted] == wanted
    assert not ptxas_errors(text)


@pytest.mark.parametrize(("unroll", "copies"), [("disable = true", 1), ("count = 4 : i32", 4), ("full = true", 32)])
def test_a_loop_is_unrolled_as_annotated(unroll, copies):
    loop = f"""
        %zero = llvm.mlir.constant(0 : i32) : i32
        %one = llvm.mlir.constant(1 : i32) : i32
        %end = llvm.mlir.constant(32 : i32) : i32
        llvm.br ^loop(%zero : i32)
        ^loop(%i: i32):
        llvm.store volatile %i, %p : i32, !llvm.ptr<1>
        %next = llvm.add %i, %one : i32
        %more = llvm.icmp "slt" %next, %end : i32
        llvm.cond_br %more, ^loop(%next : i32), ^done {{loop_annotation = #llvm.loop_annotation<unroll = <{unroll}>>}}
        ^done:
    """
    assert opcodes(ptx(body("%p: !llvm.ptr<1>", loop))).count("st.volatile.global.b32") == copies


def test_a_structured_loop_takes_the_annotation_too():
    loop = """
        scf.for %i = %from to %to step %by : i32 {
          llvm.store volatile %i, %p : i32, !llvm.ptr<1>
        } {llvm.loop_annotation = #llvm.loop_annotation<unroll = <count = 4 : i32>>}
    """
    ir = llvm_ir(function("%p: !llvm.ptr<1>, %from: i32, %to: i32, %by: i32", loop))
    assert re.search(r"br label %for, !llvm.loop", ir)
    assert '!{!"llvm.loop.unroll.count", i32 4}' in ir


@pytest.mark.parametrize(
    ("text", "chip", "version"),
    [
        ("%r = llvm.alloca %one x f32 : (i32) -> !llvm.ptr", "sm_75", 63),
        ("%r = llvm.alloca %n x f32 : (i32) -> !llvm.ptr", "sm_75", 73),
        ("%r = llvm.intr.stacksave : !llvm.ptr", "sm_75", 73),
        ('%r = llvm.load %p atomic syncscope("cluster") acquire {alignment = 8} : !llvm.ptr -> !llvm.ptr', "sm_90", 78),
        (
            "%c = llvm.addrspacecast %p : !llvm.ptr to !llvm.ptr<7>\n%r = llvm.load %c : !llvm.ptr<7> -> !llvm.ptr",
            "sm_90",
            78,
        ),
        (
            "%w = llvm.atomicrmw xchg %p, %wide monotonic : !llvm.ptr, i128\n%r = llvm.freeze %p : !llvm.ptr",
            "sm_90",
            84,
        ),
        (
            '%w = llvm.cmpxchg %p, %wide, %wide syncscope("device") monotonic monotonic : !llvm.ptr, i128\n'
            "%r = llvm.freeze %p : !llvm.ptr",
            "sm_90",
            83,
        ),
    ],
)
def test_the_inferred_target_has_what_a_memory_op_needs(text, chip, version):
    kernel = f"%one = llvm.mlir.constant(1 : i32) : i32\n{text}\nllvm.store %r, %p : !llvm.ptr, !llvm.ptr"
    result = lowered(body("%n: i32, %wide: i128, %p: !llvm.ptr", kernel))
    assert (result.target.chip, result.target.ptx) == (chip, version)
    assert not ptxas_errors(result.text)


def test_debug_intrinsics_leave_nothing():
    ir = llvm_ir("""
        #scope = #llvm.di_subprogram<name = "f">
        #variable = #llvm.di_local_variable<scope = #scope, name = "n">
        llvm.func @f(%n: i32) {
          llvm.intr.dbg.value #variable = %n : i32
          llvm.return
        }
    """)
    assert re.search(r"entry:\s+ret void", ir)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("%r = llvm.trunc %n : i32 to i64", "use `llvm.zext` or `llvm.sext`"),
        ("%r = llvm.bitcast %n : i32 to f64", "i32 has 32 bits and f64 64"),
        ("%r = llvm.shufflevector %v, %v [4] : vector<2xf32>", "only lanes 0 to 3"),
        ("%r = llvm.getelementptr %p[1] : (!llvm.ptr<3>) -> !llvm.ptr, i8", "the address is !llvm.ptr<3>"),
        ("llvm.switch %n : i32, ^end [1: ^end, 1: ^end]\n^end:", "the case 1 is there more than once"),
        ("llvm.indirectbr %p : !llvm.ptr<3>, [^end]\n^end:", "use `llvm.switch`"),
    ],
)
def test_what_mlir_accepts_and_llvm_does_not_is_refused_with_a_reason(text, reason):
    (refusal,) = refusals(body("%n: i32, %v: vector<2xf32>, %p: !llvm.ptr<3>", text))
    assert reason in refusal.message
