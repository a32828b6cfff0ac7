"""What the llvm dialect's ops and attributes from after MLIR 22 compute, and what of them reaches PTX."""

import math
import random

import pytest

from nvvm_lsp.catalog.catalog import catalog_of
from nvvm_lsp.dialects.registry import Registry
from support.execution import Program
from support.fixtures import codes, function, pinned
from support.judges import ptxas_errors
from support.lowering import llvm_ir, opcodes, ptx, refusals

CONSTRAINED = "llvm.intr.experimental.constrained"
ARGUMENTS = "%p: !llvm.ptr, %n: i32, %k: i32, %x: f32, %y: f32, %d: f64, %h: f16, %v: vector<2xf32>"


def kernel(op, attributes=""):
    """It stores the op's result, whose type ends the op."""
    type_ = op.replace(" to ", " : ").replace(" -> ", " : ").rpartition(" : ")[2].removeprefix("!llvm.ptr, ")
    body = f"%r = {op}\nllvm.store %r, %p : {type_}, !llvm.ptr"
    return pinned(24, function(ARGUMENTS, body, "llvm.func", ", ".join(filter(None, ["nvvm.kernel", attributes]))))


def program(result, parameters, body):
    return Program(pinned(24, f"llvm.func @f({parameters}) -> {result} {{\n{body}\nllvm.return %r : {result}\n}}"))


@pytest.mark.parametrize("release", ["23", "24"])
def test_every_op_has_a_lowering_and_new_ones_have_effects(release):
    registry, names = Registry(), catalog_of(release).op_names("llvm")
    assert [name for name in names if not (registry.op(name) and registry.op(name).lowering)] == []
    assert [name for name in names if not catalog_of("22").op(name) and not registry.op(name).declares_effects] == []


def _signed(number):
    return (number + 2**15) % 2**16 - 2**15


def _set_bits(mask):
    return enumerate(bit for bit in range(16) if mask >> bit & 1)


def _carryless(a, b):
    return 0 if not b else _carryless(a << 1, b >> 1) ^ a * (b & 1)


MODELS = {
    "smulh": lambda a, b: _signed(a) * _signed(b) >> 16,
    "umulh": lambda a, b: a * b >> 16,
    "clmul": _carryless,
    "pdep": lambda a, b: sum((a >> low & 1) << bit for low, bit in _set_bits(b)),
    "pext": lambda a, b: sum((a >> bit & 1) << low for low, bit in _set_bits(b)),
}


@pytest.mark.parametrize("name", MODELS)
def test_integer_intrinsics_that_llvm_22_lacks(name):
    lanes, draw = "vector<4xi16>", random.Random(1)
    run = program(lanes, f"%a: {lanes}, %b: {lanes}", f"%r = llvm.intr.{name}(%a, %b) : ({lanes}, {lanes}) -> {lanes}")
    for _ in range(20):
        a, b = ([draw.getrandbits(16) for _ in range(3)] + [0xFFFF] for _ in range(2))
        found = run("f", list(map(_signed, a)), list(map(_signed, b)))
        assert found == [_signed(MODELS[name](*pair)) for pair in zip(a, b, strict=True)]


def test_modf_keeps_signs_and_splits_an_infinity():
    pair = "!llvm.struct<(f64, f64)>"
    run = program(pair, "%x: f64", f"%r = llvm.intr.modf(%x) : (f64) -> {pair}")
    for number in (2.75, -2.75, -3.0, -0.0, 0.5, math.inf, -math.inf, math.nan):
        assert repr(run("f", number)) == repr(math.modf(number))


def test_vectors_are_repeated_and_reduced():
    repeat = "%r = llvm.intr.vector.repeat(%v) : (vector<2xi32>) -> vector<4xi32>"
    assert program("vector<4xi32>", "%v: vector<2xi32>", repeat)("f", [1, 2]) == [1, 2, 1, 2]
    for name, expected in (("fmaximumnum", 3.0), ("fminimumnum", -1.0)):
        reduce = f"%r = llvm.intr.vector.reduce.{name}(%v) : (vector<4xf32>) -> f32"
        assert program("f32", "%v: vector<4xf32>", reduce)("f", [math.nan, 3.0, -1.0, 2.0]) == expected


def test_a_directed_subtraction_negates_its_second_operand():
    run = program("f32", "%x: f32, %y: f32", f"%r = {CONSTRAINED}.fsub %x, %y downward ignore : f32")
    run("f", 1.0, 2.0)
    assert run.calls == [("llvm.nvvm.add.rm.f", [1.0, -2.0])]


INSTRUCTIONS = {
    f"{CONSTRAINED}.fadd %x, %y tonearest strict : f32": "add.rn.f32",
    f"{CONSTRAINED}.fmul %v, %v towardzero strict : vector<2xf32>": "mul.rz.f32",
    f"{CONSTRAINED}.fdiv %d, %d upward ignore : f64": "div.rp.f64",
    f"{CONSTRAINED}.fmuladd %x, %y, %x downward ignore : f32": "fma.rm.f32",
    f"{CONSTRAINED}.sqrt %d towardzero ignore : f64": "sqrt.rz.f64",
    f"{CONSTRAINED}.rint %x upward ignore : f32": "cvt.rpi.f32.f32",
    f"{CONSTRAINED}.round %x ignore : f32": "cvt.rzi.f32.f32",
    f"{CONSTRAINED}.maximum %x, %y ignore : f32": "max.NaN.f32",
    f"{CONSTRAINED}.fptoui %x ignore : f32 to i32": "cvt.rzi.u32.f32",
    f"{CONSTRAINED}.ldexp %x, %n tonearest ignore : (f32, i32) -> f32": "mul.rn.f32",
    f"{CONSTRAINED}.sin %x dynamic ignore fastmath<afn> : f32": "sin.approx.f32",
    "llvm.intr.maximumnum(%x, %y) : (f32, f32) -> f32": "max.f32",
    "llvm.intr.vector.reduce.fminimumnum(%v) : (vector<2xf32>) -> f32": "min.f32",
    "llvm.intr.smulh(%n, %k) : (i32, i32) -> i32": "mul.hi.s32",
    "llvm.intr.pdep(%n, %k) : (i32, i32) -> i32": "shl.b32",
    "llvm.intr.modf(%x) : (f32) -> !llvm.struct<(f32, f32)>": "cvt.rzi.f32.f32",
    "llvm.intr.arithmetic.fence(%x) : (f32) -> f32": "st.global.b32",
    "llvm.atomicrmw fmaximumnum %p, %x monotonic : !llvm.ptr, f32": "max.f32",
    "llvm.atomicrmw ignore_denormal_mode fadd %p, %x monotonic : !llvm.ptr, f32": "atom.relaxed.sys.global.add.f32",
    "llvm.ptrtoaddr %p : !llvm.ptr to i64": "st.global.b64",
    "llvm.bitcast %p : !llvm.ptr to !llvm.byte<64>": "st.global.b64",
    "llvm.bitcast %v : vector<2xf32> to vector<4x!llvm.byte<16>>": "st.global.v2.b32",
}


@pytest.mark.parametrize("op", INSTRUCTIONS)
def test_it_becomes_this_instruction_and_assembles(op):
    code = ptx(kernel(op), target="sm_90")
    assert INSTRUCTIONS[op] in opcodes(code)
    assert not ptxas_errors(code)


def test_a_constrained_comparison_keeps_its_predicate():
    run = program("i1", "%x: f32, %y: f32", f"%r = {CONSTRAINED}.fcmps ult %x, %y strict : f32")
    assert [bool(run("f", x, 2.0)) for x in (1.0, 2.0, math.nan)] == [True, False, True]


@pytest.mark.parametrize("op", ["fadd %h, %h upward strict : f16", "fadd %x, %y tonearestaway strict : f32"])
def test_a_rounding_that_ptx_lacks_is_refused(op):
    assert "PTX cannot round" in refusals(kernel(f"{CONSTRAINED}.{op}"), target="sm_90")[0].message


def test_a_constrained_intrinsic_that_needs_a_library_is_reported():
    assert codes(kernel(f"{CONSTRAINED}.log %x tonearest strict : f32"), target="sm_90") == ["ptx/math-intrinsic"]


def test_the_denormal_environment_flushes():
    modes = "default_output_mode = ieee, default_input_mode = ieee, float_output_mode = {0}, float_input_mode = {0}"
    for mode, opcode in (("preservesign", "mul.rn.ftz.f32"), ("ieee", "mul.rn.f32")):
        text = kernel("llvm.fmul %x, %y : f32", f"denormal_fpenv = #llvm.denormal_fpenv<{modes.format(mode)}>")
        assert opcode in opcodes(ptx(text, target="sm_90"))


def test_promises_and_function_attributes_reach_llvm():
    attributes = 'cold, optsize, nobuiltins = ["sin"], default_func_attrs = {a = "b"}, disable_tail_calls = true'
    text = kernel("llvm.load %p noundef range<i32, -1, 32> : !llvm.ptr -> i32", attributes)
    ir = llvm_ir(text)
    expected = ("!noundef", "!{i32 -1, i32 32}", "cold", "optsize", '"no-builtin-sin"', '"a"="b"', '-calls"="true"')
    assert [part for part in expected if part not in ir] == []
    assert not ptxas_errors(ptx(text, target="sm_90"))


def test_annotations_in_named_metadata_reach_ptx():
    node = '#llvm.md_node<#llvm.md_global_value<@f>, #llvm.md_string<"maxntidx">, #llvm.md_const<96 : i32>>'
    text = kernel("llvm.add %n, %k : i32") + f'llvm.named_metadata "nvvm.annotations" [{node}]\n'
    assert ".maxntid 96" in ptx(text, target="sm_90")


def test_metadata_is_an_intrinsics_argument():
    body = """
        %e = llvm.mlir.metadata_as_value #llvm.md_string<"fpexcept.ignore">
        %r = llvm.call_intrinsic "llvm.experimental.constrained.floor"(%x, %e) : (f32, !llvm.metadata) -> f32
        llvm.intr.fake.use %r : f32
    """
    assert '(float %x, metadata !"fpexcept.ignore")' in llvm_ir(pinned(24, function("%x: f32", body, "llvm.func")))


def test_a_call_of_an_alias_reaches_its_function():
    text = """
        llvm.func @work() attributes {no_inline} {
          llvm.intr.debugtrap
          llvm.return
        }
        llvm.mlir.alias external @other : !llvm.func<void ()> {
          %0 = llvm.mlir.addressof @work : !llvm.ptr
          llvm.return %0 : !llvm.ptr
        }
        llvm.func @f() attributes {nvvm.kernel} {
          llvm.call @other() : () -> ()
          llvm.return
        }
    """
    code = ptx(pinned(23, text), target="sm_90")
    assert "call.uni" in opcodes(code)
    assert not ptxas_errors(code)
