import ctypes
import itertools
import math

import pytest

from nvvm_lsp.documents.document import Document
from support.execution import Program
from support.judges import ptxas_errors
from support.lowering import opcodes, ptx, refusals


def returning(name, arguments, op, result):
    return f"func.func @{name}({arguments}) -> {result} {{\n%r = {op}\nreturn %r : {result}\n}}\n"


def on_device(text):
    return f"gpu.module @kernels {{\n{text}\n}}"


@pytest.mark.parametrize(
    ("op", "type_", "function"),
    [
        ("math.exp %x", "f32", "__nv_expf"),
        ("math.exp %x", "f64", "__nv_exp"),
        ("math.exp %x fastmath<afn>", "f32", "__nv_fast_expf"),
        ("math.exp %x fastmath<fast>", "f64", "__nv_exp"),
        ("math.tanh %x fastmath<fast>", "f32", "__nv_tanhf"),
        ("math.roundeven %x", "f32", "__nv_rintf"),
        ("math.absi %x", "i32", "__nv_abs"),
    ],
)
def test_the_type_and_flags_pick_the_libdevice_function(op, type_, function):
    program = Program(on_device(returning("f", f"%x: {type_}", f"{op} : {type_}", type_)), lambda *_: 7)
    assert program("f", 2) == 7
    assert program.calls == [(function, [2])]


def test_halves_are_widened_and_vectors_unrolled():
    vector = "vector<2x2xf16>"
    text = returning("f", f"%a: {vector}, %b: {vector}", f"math.powf %a, %b : {vector}", vector)
    program = Program(text, lambda _, arguments: pow(*arguments))
    assert program("f", [[1, 2], [3, 4]], [[5, 3], [2, 0.5]]) == [[1, 8], [9, 2]]
    assert [name for name, _ in program.calls] == ["__nv_powf"] * 4


def test_outside_gpu_code_instructions_need_no_library():
    expected = {"absf": 2.5, "ceil": -2, "floor": -3, "round": -3, "roundeven": -2, "trunc": -2}
    program = Program("".join(returning(f"do_{n}", "%x: f32", f"math.{n} %x : f32", "f32") for n in expected))
    assert {name: program(f"do_{name}", -2.5) for name in expected} == expected
    assert program.calls == []


def test_sincos_gives_the_sine_first():
    def answer(_, arguments):
        angle, sine, cosine = arguments
        ctypes.c_float.from_address(sine).value, ctypes.c_float.from_address(cosine).value = angle + 1, angle + 2

    text = "func.func @f(%x: f32) -> (f32, f32) {\n%s, %c = math.sincos %x : f32\nreturn %s, %c : f32, f32\n}"
    assert Program(text, answer)("f", 10) == (11, 12)


def test_classes_of_floats():
    names = ("isnan", "isinf", "isfinite", "isnormal")
    program = Program("".join(returning(name, "%x: f32", f"math.{name} %x : f32", "i1") for name in names))
    found = [[program(name, x) for name in names] for x in (math.nan, -math.inf, 1e-40, -0.0, -1)]
    assert found == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 1, 1]]


def test_clamp():
    program = Program(returning("f", "%x: f32, %a: f32, %b: f32", "math.clampf %x to [%a, %b] : f32", "f32"))
    assert [program("f", x, -1, 2) for x in (-5, 0.5, 5)] == [-1, 0.5, 2]


def test_bit_counts_are_defined_for_zero():
    names = ("ctlz", "cttz", "ctpop", "absi")
    program = Program("".join(returning(name, "%x: i16", f"math.{name} %x : i16", "i16") for name in names))
    assert [[program(name, x) for name in names] for x in (0, 12, -4)] == [
        [16, 16, 0, 0],
        [12, 2, 2, 12],
        [0, 2, 14, 4],
    ]


def test_integer_powers_round_toward_zero():
    program = Program(returning("f", "%a: i32, %b: i32", "math.ipowi %a, %b : i32", "i32"))
    for base, exponent in itertools.product((-3, -1, 1, 2), (-3, -2, 0, 1, 5, 12)):
        assert program("f", base, exponent) == math.trunc(base**exponent), (base, exponent)


def test_an_exponent_that_libdevice_cannot_take_is_refused():
    (refusal,) = refusals(returning("f", "%x: f32, %n: i64", "math.fpowi %x, %n : f32, i64", "f32"))
    assert "truncate this i64 to i32" in refusal.message


@pytest.mark.parametrize("place", [str, on_device])
def test_every_float_function_assembles_for_every_type(place):
    catalog, functions = Document("").toolchain.catalog, []
    special = ("absi", "ctlz", "cttz", "ctpop", "ipowi", "fpowi", "sincos", "clampf")
    for name, type_ in itertools.product(catalog.op_names("math"), ("f16", "bf16", "f32", "f64")):
        if name.removeprefix("math.") not in special:
            operands, result = ", ".join(["%x"] * len(catalog.op(name).operands)), "i1" if ".is" in name else type_
            functions.append(returning(f"f{len(functions)}", f"%x: {type_}", f"{name} {operands} : {type_}", result))
    assert ptxas_errors(ptx(place("".join(functions)), level=0)) == ""


def test_gpu_code_takes_minnumf_and_maxnumf_from_libdevice():
    names = ("minnumf", "maxnumf", "maximumf")
    text = "".join(returning(name, "%a: f32, %b: f32", f"arith.{name} %a, %b : f32", "f32") for name in names)
    program = Program(on_device(text), lambda *_: 7)
    assert [program(name, 1, 2) for name in names] == [7, 7, 2]
    assert [name for name, _ in program.calls] == ["__nv_fminf", "__nv_fmaxf"]


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("module", ["module", "gpu.module @m"])
@pytest.mark.parametrize(
    ("type_", "flags", "instruction"),
    [
        ("f32", "", "sqrt.rn.f32"),
        ("f16", "", "sqrt.rn.f32"),
        ("vector<2xf32>", "fastmath<nnan>", "sqrt.rn.f32"),
        ("f64", "", "sqrt.rn.f64"),
        ("f32", "fastmath<afn>", "sqrt.approx.f32"),
    ],
)
def test_a_square_root_is_approximate_only_where_a_flag_allows_it(type_, flags, instruction, module, level):
    text = f"{module} {{\nfunc.func @f(%x: {type_}) -> {type_} {{\n%r = math.sqrt %x {flags} : {type_}\nreturn %r : {type_}\n}}\n}}"
    assert {opcode for opcode in opcodes(ptx(text, level=level)) if opcode.startswith("sqrt")} == {instruction}
