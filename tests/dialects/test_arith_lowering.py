import itertools
import math

import numpy as np
import pytest

from nvvm_lsp.dialects.arith.small_floats import FORMATS, SCALE
from support.execution import Program
from support.fixtures import codes
from support.judges import ptxas_errors, run
from support.lowering import llvm_ir, opcodes, ptx, refusals


def returning(name, arguments, op, result):
    return f"func.func @{name}({arguments}) -> {result} {{\n%r = {op}\nreturn %r : {result}\n}}\n"


def signed(number, width=32):
    return (number + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def unsigned(number, width=32):
    return number % (1 << width)


# Each takes the operands as signed numbers, and then as unsigned ones.
INTEGER_OPS = {
    "add": lambda a, b, u, v: a + b,
    "sub": lambda a, b, u, v: a - b,
    "mul": lambda a, b, u, v: a * b,
    "and": lambda a, b, u, v: a & b,
    "or": lambda a, b, u, v: a | b,
    "xor": lambda a, b, u, v: a ^ b,
    "divs": lambda a, b, u, v: math.trunc(a / b),
    "divu": lambda a, b, u, v: u // v,
    "rems": lambda a, b, u, v: int(math.fmod(a, b)),
    "remu": lambda a, b, u, v: u % v,
    "floordivs": lambda a, b, u, v: a // b,
    "ceildivs": lambda a, b, u, v: -(-a // b),
    "ceildivu": lambda a, b, u, v: -(-u // v),
    "maxs": lambda a, b, u, v: max(a, b),
    "maxu": lambda a, b, u, v: max(u, v),
    "mins": lambda a, b, u, v: min(a, b),
    "minu": lambda a, b, u, v: min(u, v),
    "shl": lambda a, b, u, v: a << b,
    "shrs": lambda a, b, u, v: a >> b,
    "shru": lambda a, b, u, v: u >> b,
}


@pytest.mark.parametrize(
    ("spelling", "type_", "width"), [("arith.{}i %a, %b : i32", "i32", 32), ("index.{} %a, %b", "index", 64)]
)
def test_integer_ops_compute_what_python_does(spelling, type_, width):
    program = Program(
        "".join(returning(n, f"%a: {type_}, %b: {type_}", spelling.format(n), type_) for n in INTEGER_OPS)
    )
    for (name, wanted), a, b in itertools.product(
        INTEGER_OPS.items(), (-(2**31), -7, -6, 0, 6, 7, 2**31 - 1), (-3, 1, 3)
    ):
        if b > 0 or not name.startswith("sh"):
            expected = signed(wanted(a, b, unsigned(a, width), unsigned(b, width)), width)
            assert program(name, a, b) == expected, (name, a, b)


def test_extended_ops_give_both_halves():
    program = Program("""
        func.func @f(%a: i32, %b: i32) -> (i32, i32, i32, i32, i32) {
          %low, %signed = arith.mulsi_extended %a, %b : i32
          %_, %unsigned = arith.mului_extended %a, %b : i32
          %sum, %carry = arith.addui_extended %a, %b : i32, i1
          %wide = arith.extui %carry : i1 to i32
          return %low, %signed, %unsigned, %sum, %wide : i32, i32, i32, i32, i32
        }
    """)
    assert program("f", -2, 3) == (-6, -1, 2, 1, 1)
    assert program("f", 1 << 20, 1 << 14) == (0, 4, 4, (1 << 20) + (1 << 14), 0)


def test_comparisons_heed_signs_and_nans():
    integers = {"slt": 1, "ult": 0, "sge": 0, "ugt": 1, "ne": 1}
    floats = {"oeq": 0, "one": 0, "une": 1, "ult": 1, "ord": 0, "uno": 1, "true": 1, "false": 0}
    program = Program(
        "".join(returning(f"i{p}", "%a: i32, %b: i32", f"arith.cmpi {p}, %a, %b : i32", "i1") for p in integers)
        + "".join(returning(f"x{p}", "%a: index, %b: index", f"index.cmp {p}(%a, %b)", "i1") for p in integers)
        + "".join(returning(f"f{p}", "%a: f32, %b: f32", f"arith.cmpf {p}, %a, %b : f32", "i1") for p in floats)
    )
    assert {p: program(f"i{p}", -1, 1) for p in integers} == {p: program(f"x{p}", -1, 1) for p in integers} == integers
    assert {p: program(f"f{p}", math.nan, 1) for p in floats} == floats


def test_only_maximumf_passes_a_nan_on():
    names = ("maximumf", "maxnumf", "minimumf", "minnumf")
    program = Program("".join(returning(n, "%a: f32, %b: f32", f"arith.{n} %a, %b : f32", "f32") for n in names))
    assert [program(name, 1, 2) for name in names] == [2, 2, 1, 1]
    assert [math.isnan(program(name, math.nan, 2)) for name in names] == [True, False, True, False]


@pytest.mark.parametrize(
    ("op", "source", "target", "value", "expected"),
    [
        ("arith.extsi", "i8", "i32", -3, -3),
        ("arith.extui", "i8", "i32", -3, 253),
        ("arith.trunci", "i32", "i8", 0x1FE, -2),
        ("arith.sitofp", "i8", "f32", -3, -3.0),
        ("arith.uitofp", "i8", "f32", -3, 253.0),
        ("arith.fptosi", "f32", "i32", -2.75, -2),
        ("arith.bitcast", "f32", "i32", 1.0, 0x3F800000),
        ("arith.truncf", "f64", "f32", 0.1, float(np.float32(0.1))),
        ("arith.index_cast", "i32", "index", -1, -1),
        ("arith.index_castui", "i32", "index", -1, 2**32 - 1),
        ("index.casts", "i16", "index", -1, -1),
        ("index.castu", "i16", "index", -1, 2**16 - 1),
    ],
)
def test_casts(op, source, target, value, expected):
    assert Program(returning("f", f"%x: {source}", f"{op} %x : {source} to {target}", target))("f", value) == expected


def test_vectors_of_any_rank_are_computed_element_by_element():
    program = Program("""
        func.func @f(%a: vector<2x1x2xi32>) -> vector<2x1x2xf32> {
          %limits = arith.constant dense<[[[1, 2]], [[3, 4]]]> : vector<2x1x2xi32>
          %below = arith.cmpi slt, %a, %limits : vector<2x1x2xi32>
          %ratio = arith.floordivsi %a, %limits : vector<2x1x2xi32>
          %chosen = arith.select %below, %ratio, %limits : vector<2x1x2xi1>, vector<2x1x2xi32>
          %real = arith.sitofp %chosen : vector<2x1x2xi32> to vector<2x1x2xf32>
          %negated = arith.negf %real : vector<2x1x2xf32>
          return %negated : vector<2x1x2xf32>
        }
    """)
    assert program("f", [[[9, -5]], [[-7, 9]]]) == [[[-1, 3]], [[3, -4]]]


def test_flags_reach_llvm():
    ir = llvm_ir("""
        func.func @f(%a: i32, %x: f32) -> (i32, f32) {
          %sum = arith.addi %a, %a overflow<nsw, nuw> : i32
          %half = arith.divsi %sum, %a exact : i32
          %square = arith.mulf %x, %x fastmath<contract> : f32
          return %half, %square : i32, f32
        }
    """)
    assert all(text in ir for text in ("add nuw nsw i32", "sdiv exact i32", "fmul contract float"))


def test_the_float_remainder_comes_from_libdevice():
    program = Program(returning("f", "%a: f32, %b: f32", "arith.remf %a, %b : f32", "f32"), lambda _, x: math.fmod(*x))
    assert program("f", 7.5, 2) == 1.5
    assert program.calls == [("__nv_fmodf", [7.5, 2])]


@pytest.mark.parametrize(
    ("chip", "casts"),
    [
        ("sm_75", {"downward : f32 to f16": "rm.f16.f32", "upward : f64 to f32": "rp.f32.f64"}),
        ("sm_80", {"toward_zero : f32 to bf16": "rz.bf16.f32"}),
        ("sm_90", {"upward : f32 to bf16": "rp.bf16.f32", "toward_zero : f64 to bf16": "rz.bf16.f64"}),
    ],
)
def test_a_rounding_mode_picks_the_instruction_and_the_chip(chip, casts):
    for cast, suffix in casts.items():
        *_, source, _, target = cast.split()
        code = ptx(returning("f", f"%x: {source}", f"arith.truncf %x {cast}", target))
        assert f".target {chip}\n" in code.replace(", debug", "")
        assert f"cvt.{suffix}" in opcodes(code)
        assert ptxas_errors(code) == ""


def test_a_chip_without_the_rounding_is_a_finding():
    text = returning("f", "%x: f32", "arith.truncf %x upward : f32 to bf16", "bf16")
    assert codes(text, target="sm_80") == ["ptx/chip"]


@pytest.mark.parametrize(
    ("op", "type_", "reason"),
    [("arith.addf %x, %x : f8E5M2", "f8E5M2", "compute in f16"), ("arith.addf %x, %x : f80", "f80", "f80")],
)
def test_arithmetic_that_nvptx_lacks_is_refused(op, type_, reason):
    assert reason in refusals(returning("f", f"%x: {type_}", op, type_))[0].message


def folded_by_mlir(type_, values):
    """The bits of each value as a constant of the type, which MLIR rounds to nearest."""
    width, elements = FORMATS[type_].width, ", ".join(f"{value:.17e}" for value in values)
    real, bits = (f"vector<{len(values)}x{element}>" for element in (type_, f"i{width}"))
    text = returning("f", "", f"arith.bitcast %c : {real} to {bits}", bits)
    text = text.replace("%r =", f"%c = arith.constant dense<[{elements}]> : {real}\n%r =")
    folded = run("mlir-opt-22", "--canonicalize", "--mlir-print-elementsattrs-with-hex-if-larger=-1", text=text).stdout
    return [unsigned(int(number), width) for number in folded.split("dense<[")[1].split("]")[0].split(",")]


@pytest.mark.parametrize("type_", [type_ for type_ in FORMATS if type_ != SCALE], ids=str)
def test_small_floats_round_as_mlirs_constants_do(type_):
    width = FORMATS[type_].width
    to_bits = f"arith.extui %bits : i{width} to i32"
    narrow = "".join(
        returning(f"from_{source}", f"%x: {source}", to_bits, "i32").replace(
            "%r =", f"%y = arith.truncf %x : {source} to {type_}\n%bits = arith.bitcast %y : {type_} to i{width}\n%r ="
        )
        for source in ("f32", "f64")
    )
    widen = returning("widen", "%code: i32", f"arith.extf %y : {type_} to f32", "f32").replace(
        "%r =", f"%bits = arith.trunci %code : i32 to i{width}\n%y = arith.bitcast %bits : i{width} to {type_}\n%r ="
    )
    program = Program(narrow + widen)
    decoded = {code: program("widen", code) for code in range(1 << width)}
    exact = {code: value for code, value in decoded.items() if math.isfinite(value)}
    ladder = np.array(sorted(exact.values()))
    ladder = np.array([2 * ladder[0] - ladder[1], *ladder, 2 * ladder[-1] - ladder[-2]])
    ties = ((ladder[1:] + ladder[:-1]) / 2).astype(np.float32)
    values = [*exact.values(), *ties, *np.nextafter(ties, np.float32(1e9)), *np.nextafter(ties, np.float32(-1e9))]
    expected = folded_by_mlir(type_, [float(value) for value in values])
    assert expected[: len(exact)] == list(exact)
    assert [program("from_f32", value) for value in values] == expected
    assert [program("from_f64", value) for value in values] == expected
    if FORMATS[type_].nan:
        assert math.isnan(decoded[program("from_f32", math.nan)])


def test_a_scale_counts_by_its_exponent_alone():
    program = Program("""
        func.func @f(%x: f32, %scale: f32) -> (f32, f32) {
          %small = arith.scaling_truncf %x, %scale : f32, f32 to f4E2M1FN
          %scaled = arith.extf %small : f4E2M1FN to f32
          %back = arith.scaling_extf %small, %scale : f4E2M1FN, f32 to f32
          return %scaled, %back : f32, f32
        }
    """)
    assert program("f", 25, 8) == program("f", 25, 9) == (3, 24)


def test_the_oldest_chip_has_every_op_for_every_type():
    floats, integers = ("f16", "bf16", "f32", "f64"), ("i1", "i8", "i64")
    float_ops = [f"{name}f" for name in ("add", "sub", "mul", "div", "maximum", "minimum", "maxnum", "minnum")]
    binary = [*itertools.product(float_ops, floats), *itertools.product((f"{n}i" for n in INTEGER_OPS), integers)]
    casts = [
        *(("sitofp", *pair) for pair in itertools.product(integers, floats)),
        *(("fptoui", *pair) for pair in itertools.product(floats, integers)),
        *(("truncf", "f64", narrow) for narrow in floats[:3]),
        *(("extf", narrow, "f64") for narrow in floats[:3]),
    ]
    ops = [(f"vector<2x{t}>", f"arith.{name} %a, %b : vector<2x{t}>", f"vector<2x{t}>") for name, t in binary]
    ops += [(source, f"arith.{name} %a : {source} to {target}", target) for name, source, target in casts]
    text = "".join(returning(f"f{n}", f"%a: {source}, %b: {source}", *rest) for n, (source, *rest) in enumerate(ops))
    assert ptxas_errors(ptx(text, target="sm_75")) == ""
