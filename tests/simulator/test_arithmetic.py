"""Single instructions against exact arithmetic, and lowered ops against the same LLVM IR on the CPU."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nvvm_lsp import api
from nvvm_lsp.lowering import cuda
from nvvm_lsp.simulator.numbers.formats import FORMATS
from support.execution import Program
from support.runs import ptx_kernel

COUNT = 256
_REGISTERS = {2: "h", 4: "r", 8: "d"}


def computed(instruction, dtype, *operands):
    """Each thread runs the instruction on its own operands."""
    data = np.zeros((len(operands[0]), 4), np.uint64)
    body, names = "mad.wide.u32 %result, %t, 32, %out;", []
    for at, values in enumerate(operands, 1):
        data[:, at] = values.view(f"u{values.itemsize}")
        names.append(f"%{_REGISTERS[values.itemsize]}{at}")
        body += f"ld.global.b{8 * values.itemsize} {names[-1]}, [%result + {8 * at}];"
    size = np.dtype(dtype).itemsize
    body += f"{instruction} %{_REGISTERS[size]}0, {', '.join(names)}; st.global.b{8 * size} [%result], %{_REGISTERS[size]}0;"
    api.run(ptx_kernel(body), block=len(data), args=[data])
    return data[:, 0].astype(f"u{size}").view(dtype)


def exactly_rounded(value, name, mode):
    _, fraction_bits, least, largest = FORMATS[name]
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent - (Fraction(2) ** exponent > size), least) - fraction_bits)
    result = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode](value / unit) * unit
    if abs(result) <= largest:
        return float(result)
    return (largest if mode in ("rz", "rm" if value > 0 else "rp") else math.inf) * (1 if value > 0 else -1)


def hard_floats(name, seed):
    """Finite numbers of every size, many of them with few bits, so that results fall halfway between two numbers."""
    dtype, random = FORMATS[name].dtype, np.random.default_rng(seed)
    anything = random.integers(0, 256, (COUNT, dtype.itemsize), np.uint8).view(dtype)[:, 0]
    bits = FORMATS[name].fraction_bits
    near_one = random.choice([-1, 1], COUNT) * (1 + 2.0 ** -random.integers(bits // 2 - 1, bits // 2 + 3, COUNT))
    few_bits = (near_one * 2.0 ** random.choice([0, 0, -bits - 1, -bits // 2, -2 * bits], COUNT)).astype(dtype)
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(anything) & (random.random(COUNT) < 0.4), anything, few_bits)


FORMULAS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
FORMULAS["fma"] = lambda a, b, c: a * b + c


@pytest.mark.parametrize(
    ("opcode", "mode", "name"),
    [(opcode, mode, name) for opcode in FORMULAS for mode in ("rn", "rz", "rm", "rp") for name in ("f32", "f64")]
    + [(opcode, "rn", name) for opcode in ("add", "mul", "fma") for name in ("f16", "bf16")],
)
def test_arithmetic_is_rounded_once_in_each_direction(opcode, mode, name):
    operands = [hard_floats(name, seed) for seed in range(2 + (opcode == "fma"))]
    operands[1][operands[1] == 0] = 1
    exact = [FORMULAS[opcode](*(Fraction(float(x)) for x in row)) for row in zip(*operands, strict=True)]
    got = computed(f"{opcode}.{mode}.{name}", FORMATS[name].dtype, *operands)
    assert_array_equal(got.astype(float), [exactly_rounded(value, name, mode) for value in exact])


@pytest.mark.parametrize("mode", ["rn", "rz", "rm", "rp"])
@pytest.mark.parametrize(
    ("result", "source"), [("f32", "f64"), ("f16", "f32"), ("bf16", "f64"), ("f32", "s64"), ("f64", "u64")]
)
def test_conversions_are_rounded_once_in_each_direction(result, source, mode):
    if source in FORMATS:
        values = hard_floats(source, 0)
    else:
        places = np.random.default_rng(0).integers(0, 64, (3, COUNT), np.uint64)
        values = np.bitwise_or.reduce(np.uint64(1) << places).view(np.int64 if source == "s64" else np.uint64)
    got = computed(f"cvt.{mode}.{result}.{source}", FORMATS[result].dtype, values)
    assert_array_equal(got.astype(float), [exactly_rounded(Fraction(value), result, mode) for value in values.tolist()])


@pytest.mark.parametrize("name", ["f32", "f64"])
def test_square_roots_rounded_down_and_up_enclose_the_root(name):
    values = np.abs(hard_floats(name, 0))
    low, high = (computed(f"sqrt.{mode}.{name}", values.dtype, values) for mode in ("rm", "rp"))
    assert ((high == low) | (high == np.nextafter(low, np.inf, dtype=values.dtype))).all()
    for value, below, above in zip(values.tolist(), low.tolist(), high.tolist(), strict=True):
        assert Fraction(below) ** 2 <= value <= Fraction(above) ** 2


F, U, NAN = np.float32, np.uint32, math.nan


@pytest.mark.parametrize(
    ("instruction", "operands", "wanted"),
    [
        ("add.rm.f32", (F(1), F(-1)), F(-0.0)),
        ("add.f32", (F(math.inf), F(-math.inf)), U(0x7FFFFFFF)),
        ("mul.ftz.f32", (F(2.0**-126), F(-0.5)), F(-0.0)),
        ("add.sat.f32", (F(NAN), F(1)), F(0)),
        ("min.f32", (F(0), F(-0.0)), F(-0.0)),
        ("max.f32", (F(NAN), F(-3), F(-5)), F(-3)),
        ("max.NaN.f32", (F(NAN), F(-3)), U(0x7FFFFFFF)),
        ("min.xorsign.abs.f32", (F(-2), F(3)), F(-2)),
        ("fma.rn.relu.f16", (np.float16(2), np.float16(-3), np.float16(1)), np.float16(0)),
        ("fma.rn.oob.f16", (np.uint16(0x7FF7), np.float16(1), np.float16(1)), np.float16(0)),
        ("add.rn.f32x2", (np.uint64(0x3F80000040000000),) * 2, np.uint64(0x4000000040800000)),
        ("cvt.rni.s32.f32", (F(2.5),), np.int32(2)),
        ("cvt.rzi.s32.f32", (F(3e9),), np.int32(2**31 - 1)),
        ("cvt.rzi.u64.f32", (F(1e30),), np.uint64(2**64 - 1)),
        ("cvt.rzi.s32.f32", (F(NAN),), np.int32(0)),
        ("cvt.sat.s8.s32", (np.int32(-300),), np.int16(-128)),
        ("cvt.rna.tf32.f32", (F(1 + 2.0**-11),), F(1 + 2.0**-10)),
        ("cvt.rn.satfinite.f16x2.f32", (F(1e9), F(-1)), U(0x7BFFBC00)),
        ("cvt.rs.bf16x2.f32", (F(1 + 2.0**-8), F(1 + 2.0**-8), U(0x80007FFF)), U(0x3F813F80)),
        ("cvt.rn.satfinite.e4m3x2.f32", (F(1000), F(NAN)), np.uint16(0x7E7F)),
        ("cvt.rn.satfinite.relu.e3m2x2.f32", (F(-1), F(100)), np.uint16(0x001F)),
        ("cvt.rp.ue8m0x2.f32", (F(3), F(0.5)), np.uint16(0x817E)),
        ("cvt.rn.bf16x2.ue8m0x2", (np.uint16(0x807E),), U(0x40003F00)),
        ("cvt.rn.satfinite.s2f6x2.f32", (F(-3), F(0.5)), np.uint16(0x8020)),
        ("cvt.pack.sat.s8.s32.b32", (np.int32(-200), np.int32(5), U(0xABCD)), U(0xABCD8005)),
        ("shl.b32", (U(1), U(32)), U(0)),
        ("shr.s32", (np.int32(-8), U(99)), np.int32(-1)),
        ("bfe.s32", (U(0x00000F00), U(8), U(4)), np.int32(-1)),
        ("bfind.u32", (U(0),), U(0xFFFFFFFF)),
        ("bfind.shiftamt.s32", (np.int32(-16),), U(28)),
        ("prmt.b32", (U(0x80402010), U(0), U(0x00B3)), U(0x1010FF80)),
        ("prmt.b32.b4e", (U(0x03020100), U(0x07060504), U(1)), U(0x06070001)),
        ("fns.b32", (U(0xAAAAAAAA), U(2), np.int32(2)), U(5)),
        ("szext.clamp.s32", (U(0xF0), U(8)), np.int32(-16)),
        ("bmsk.clamp.b32", (U(4), U(8)), U(0xFF0)),
        ("add.sat.s32", (np.int32(2**31 - 1), np.int32(1)), np.int32(2**31 - 1)),
        ("set.ltu.f32.f32", (F(NAN), F(0)), F(1)),
        ("slct.u32.s32", (U(1), U(2), np.int32(-1)), U(2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_corners(instruction, operands, wanted):
    assert computed(instruction, wanted.dtype, *map(np.atleast_1d, operands)).tobytes() == wanted.tobytes()


def elementwise(element, ops, index):
    """Applies each op to `%a` and `%b`, the element at `%i` of two arrays, and stores the results side by side."""
    lines = [index, f"%count = arith.constant {len(ops)} : i32", "%row = arith.muli %i, %count : i32"]
    for name, array, at in (("a", "as", "i"), ("b", "bs", "i"), ("out", "outs", "row")):
        lines.append(f"%{name}_at = llvm.getelementptr %{array}[%{at}] : (!llvm.ptr, i32) -> !llvm.ptr, {element}")
    lines += [f"%{name} = llvm.load %{name}_at : !llvm.ptr -> {element}" for name in "ab"]
    for at, op in enumerate(ops):
        lines.append(op.replace("%r", f"%r{at}").replace("%x", f"%x{at}").replace("T", element))
        lines.append(f"%at{at} = llvm.getelementptr %out_at[{at}] : (!llvm.ptr) -> !llvm.ptr, {element}")
        lines.append(f"llvm.store %r{at}, %at{at} : {element}, !llvm.ptr")
    attributes = "attributes {nvvm.kernel}" * ("tid" in index)
    arguments = "%as: !llvm.ptr, %bs: !llvm.ptr, %outs: !llvm.ptr" + ", %i: i32" * (not index)
    return f"llvm.func @f({arguments}) {attributes} {{\n" + "\n".join(lines) + "\nllvm.return\n}"


THREAD = "%i = nvvm.read.ptx.sreg.tid.x : i32"
INTEGER_OPS = [
    *(f"%r = arith.{name} %a, %b : T" for name in ("addi", "subi", "muli", "divsi", "divui", "remsi", "remui")),
    *(f"%r = arith.{name} %a, %b : T" for name in ("floordivsi", "ceildivui", "maxsi", "minui", "xori")),
    *(f"%x, %r = arith.{name}_extended %a, %b : T" for name in ("mulsi", "mului")),
    *(f"%r = math.{name} %a : T" for name in ("absi", "ctlz", "cttz", "ctpop")),
    *(f"%r = llvm.intr.{name}(%a, %b) : (T, T) -> T" for name in ("sadd.sat", "usub.sat")),
    *(f"%r = llvm.intr.{name}(%a, %b, %b) : (T, T, T) -> T" for name in ("fshl", "fshr")),
    "%r = llvm.intr.bitreverse(%a) : (T) -> T",
]
FLOAT_OPS = [
    *(f"%r = arith.{name} %a, %b : T" for name in ("addf", "subf", "mulf", "divf", "maximumf", "minnumf")),
    *(
        f"%r = llvm.intr.{name}(%a) : (T) -> T"
        for name in ("fabs", "sqrt", "floor", "ceil", "trunc", "roundeven", "round")
    ),
    "%r = llvm.intr.copysign(%a, %b) : (T, T) -> T",
]


@pytest.mark.parametrize(
    ("element", "dtype", "lanes"),
    [
        *((f"i{bits}", f"i{bits // 8}", 1) for bits in (8, 16, 32, 64)),
        ("i128", "i8", 2),
        ("vector<4xi8>", "i1", 4),
        ("vector<2xi16>", "i2", 2),
        *((f"f{bits}", f"f{bits // 8}", 1) for bits in (16, 32, 64)),
        ("vector<2xf16>", "f2", 2),
        ("vector<2xf32>", "f4", 2),
    ],
)
def test_lowered_ops_give_what_the_cpu_does(element, dtype, lanes):
    random, ops = np.random.default_rng(0), FLOAT_OPS if "f" in dtype else INTEGER_OPS
    if element == "i128":  # the CPU would need a library to divide these
        ops = [op for op in ops if "div" not in op and "rem" not in op]
    if "f" in dtype:
        a, b = (random.normal(size=(2, 64, lanes)) * 8).astype(dtype)
    else:
        a, b = random.integers(-127, 128, (2, 64, lanes * np.dtype(dtype).itemsize), np.int8).view(dtype)
        b = b >> random.integers(0, 8 * b.itemsize - 2, b.shape).astype(dtype) & ~1 | 2  # neither 0 nor -1
    simulated, on_cpu = np.zeros((2, 64, len(ops), lanes), dtype)
    api.run(elementwise(element, ops, THREAD), block=64, args=[a, b, simulated], target="sm_100")
    program = Program(elementwise(element, ops, ""))
    for at in range(64):
        program("f", a, b, on_cpu, np.int32(at))
    assert_array_equal(simulated, on_cpu)


@pytest.mark.parametrize(("element", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_numpy_stands_in_for_a_missing_libdevice(element, dtype, monkeypatch):
    names = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "tanh", "sinh", "cosh"]
    names += ["asin", "acos", "atan", "erf", "sqrt", "rsqrt", "cbrt", "floor", "ceil", "round", "roundeven", "absf"]
    ops = [f"%r = math.{name} %a : T" for name in names] + [
        f"%r = math.{name} %a, %b : T" for name in ("powf", "atan2")
    ]
    ops += ["%r = math.fma %a, %b, %a : T", "%r = arith.remf %a, %b : T"]
    (a, b), (linked, stood_in) = (
        np.random.default_rng(0).random((2, 32)).astype(dtype),
        np.zeros((2, 32, len(ops)), dtype),
    )
    if cuda.find_libdevice() is None:
        pytest.skip("libdevice is not installed")
    api.run(elementwise(element, ops, THREAD), block=32, args=[a, b, linked])
    monkeypatch.setattr(cuda, "find_libdevice", lambda: None)
    api.run(elementwise(element, ops, THREAD), block=32, args=[a, b, stood_in])
    assert_allclose(stood_in, linked, rtol=4 * np.finfo(dtype).eps)
