import itertools
import math
import random
import re

import numpy as np
import pytest

from nvvm_lsp.ir.small_floats import encoded
from nvvm_lsp.ir.types import FloatType
from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, pinned, problems
from support.lowering import llvm_ir, refusals

NARROW = {"e4m3": "f8E4M3FN", "e5m2": "f8E5M2", "e2m3": "f6E2M3FN", "e3m2": "f6E3M2FN", "e2m1": "f4E2M1FN"}
LARGEST_F32 = float(np.finfo(np.float32).max)
EXACT = [0.5, -1.0, 1.5, 2.0, -3.0, 4.0, 6.0, -0.5, 1.0]  # in every format but f8E8M0FNU


def cast(op, source, result, options=""):
    return pinned(24, function(f"%x: {source}, %bits: i32", f"%y = nvgpu.{op} %x{options} : {source} to {result}"))


def accepted(texts):
    return len(texts) - assert_agrees_with_mlir(texts)


def test_each_op_takes_the_types_that_mlir_takes():
    elements = ("f80", "f64", "f32", "tf32", "f16", "bf16", "f8E4M3", "f8E8M0FNU", "f4E2M1FN")
    shapes = ("{}", "vector<{}>", "vector<4x{}>", "vector<[4]x{}>", "vector<2x2x{}>", "tensor<4x{}>")
    types = list(itertools.product(elements, repeat=2))
    types += [(one.format("f32"), other.format("f16")) for one, other in itertools.product(shapes, repeat=2)]
    assert accepted([cast("truncf", *pair) for pair in types]) == 21
    assert accepted([cast("extf", *reversed(pair)) for pair in types]) == 23


def test_rounding_saturation_and_relu_are_judged_as_by_mlir():
    modes = [f" <rnd = {mode}>" for mode in ("none", "rn", "rz", "rp", "rs")] + [" <relu = true>"]
    options = [*modes, " <sat = none>", " <sat = sat>", ", %bits", ", %bits <rnd = rs>"]
    pairs = [("f64", "f16"), ("f32", "bf16"), ("f32", "f8E5M2"), ("bf16", "f8E8M0FNU"), ("f16", "f4E2M1FN")]
    assert accepted([cast("truncf", *pair, option) for pair in pairs for option in options]) == 16
    assert accepted([cast("extf", *reversed(pair), option) for pair in pairs for option in modes]) == 9


def test_findings_lie_on_what_is_wrong():
    assert_marks("""
        // nvvm-lsp: mlir-version=24
        func.func @f(%x: f32, %y: f8E5M2, %bits: i32) {
          %a = nvgpu.truncf %x : f32 to f64
          //                            ^^^ mlir/convert-format
          %b = nvgpu.truncf %y : f8E5M2 to f4E2M1FN
          //                     ^^^^^^ mlir/convert-format
          %c = nvgpu.truncf %x <rnd = rz> : f32 to f8E5M2
          //                          ^^ mlir/convert-rounding
          %d = nvgpu.truncf %x, %bits : f32 to f16
          //                    ^^^^^ mlir/convert-rounding
          %e = nvgpu.extf %y <relu = true> : f8E5M2 to bf16
          //                         ^^^^ mlir/convert-clamping
          return
        }
    """)


@pytest.mark.parametrize(
    ("options", "fix"), [(" <rnd = rz>", "rn"), (" <{rnd = #nvvm.fp_rnd_mode<rz>}>", "#nvvm.fp_rnd_mode<rn>")]
)
def test_a_fix_is_spelt_for_its_place(options, fix):
    assert [found.fix for found in problems(cast("extf", "f16", "f32", options))] == [fix]


@pytest.mark.parametrize(
    "use",
    [
        ("truncf", "f32", "tf32"),
        ("truncf", "f32", "f8E4M3FNUZ"),
        ("extf", "f8E3M4", "f16"),
        ("truncf", "f16", "f8E5M2", " <sat = none>"),
        ("truncf", "f32", "f8E8M0FNU", " <rnd = rz, relu = true>"),
    ],
)
def test_a_variant_that_only_mlir_has_is_reported(use):
    assert codes(cast(*use)) == ["ptx/no-instruction"]


def test_a_scalable_vector_is_refused():
    assert "scalable" in refusals(cast("truncf", "vector<2xf32>", "vector<[2]xf16>"))[0].message


def halves(format_, bits):
    """The two numbers in a register, the lower first."""
    words = np.array([bits], np.int32).view(np.uint16)
    return (words.view(np.float16) if format_ == "f16" else (words.astype(np.uint32) << 16).view(np.float32)).tolist()


def half_bits(format_, numbers):
    singles = np.array(numbers, np.float32)
    return (
        singles.astype(np.float16).view(np.uint16)
        if format_ == "f16"
        else (singles.view(np.uint32) >> 16).astype(np.uint16)
    )


def hardware(name, arguments):
    """`cvt` as the PTX ISA lays out its registers, for values that it need not clamp."""
    if name == "llvm.nvvm.d2f.rz":
        near = np.float32(arguments[0])
        return np.nextafter(near, np.float32(0)) if abs(float(near)) > abs(arguments[0]) else near
    inline = not name.startswith("llvm.")
    formats = re.findall(r"(?:\.|ff2)(ff(?!2)|f32|b?f16(?=x2)|u?e\dm\d)", name.replace(".ff2", ".ff.ff2"))
    source, result = reversed(formats) if inline else formats
    if source in ("ff", "f32"):
        numbers = [arguments[1], arguments[0]]
    elif source == "ue8m0":
        numbers = [2.0 ** ((arguments[0] >> shift & 0xFF) - 127) for shift in (0, 8)]
    elif source in NARROW:
        width, by_code = 4 if source == "e2m1" else 8, {encoded(x, FloatType(NARROW[source])): x for x in (0.0, *EXACT)}
        numbers = [by_code[arguments[0] >> shift & (1 << width) - 1] for shift in (0, width)]
    else:
        numbers = halves(source, arguments[0]) if inline else arguments[0]
    if result in NARROW:
        lower, upper = (encoded(number, FloatType(NARROW[result])) for number in numbers)
        return np.uint16(upper << (4 if result == "e2m1" else 8) | lower).view(np.int16)
    bits = half_bits(result, numbers)
    return bits.view(np.int32)[0] if inline else bits.view(np.float16) if result == "f16" else bits


def between_floats(name, op, source, result, shape, options=""):
    """A function that takes and gives f32, or f64 where the op does. `arith` converts to and from those in software."""
    given, returned = (shape.format("f64" if element == "f64" else "f32") for element in (source, result))
    source, result = shape.format(source), shape.format(result)
    return f"""func.func @{name}(%given: {given}) -> {returned} {{
      %x = arith.{"bitcast" if given == source else "truncf"} %given : {given} to {source}
      %y = nvgpu.{op} %x{options} : {source} to {result}
      %z = arith.{"bitcast" if returned == result else "extf"} %y : {result} to {returned}
      return %z : {returned}
    }}\n"""


def program_of(*use):
    return Program(pinned(24, between_floats("f", *use)), gpu=hardware)


def test_each_element_keeps_its_value_and_its_place():
    pairs = [("f32", "f16"), ("f32", "bf16"), ("f64", "f8E4M3FN"), ("f64", "f32")]
    pairs += itertools.product(("f32", "f16", "bf16"), ("f8E5M2", "f6E2M3FN", "f4E2M1FN"))
    shapes = {"{}": (), "vector<4x{}>": (4,), "vector<3x1x{}>": (3, 1)}
    uses = [
        use
        for (wide, narrow), shape in zip(pairs * 2, itertools.cycle(shapes), strict=False)
        for use in (("truncf", wide, narrow, shape), ("extf", narrow, wide, shape))
    ]
    program = Program(pinned(24, "".join(between_floats(f"f{n}", *use) for n, use in enumerate(uses))), gpu=hardware)
    draw = random.Random(0)
    for number, use in enumerate(uses):
        shape = shapes[use[-1]]
        given = np.reshape(draw.sample(EXACT, math.prod(shape)), shape).tolist()
        assert program(f"f{number}", given) == given, use


def test_scales_widen_by_way_of_bf16_whose_range_they_need():
    assert program_of("extf", "f8E8M0FNU", "f32", "vector<2x{}>")("f", [2.0**100, 2.0**-90]) == [2.0**100, 2.0**-90]


def test_an_f64_is_rounded_once():
    tie, nudge = 1.0625, 2.0**-40  # half way between 1 and 1.125; an f32 cannot hold the nudge
    given = [tie + nudge, tie, tie - nudge, -tie - nudge]
    assert program_of("truncf", "f64", "f8E4M3FN", "vector<4x{}>")("f", given) == [1.125, 1.0, 1.0, -1.125]


@pytest.mark.parametrize(
    ("use", "options", "expected"),
    [
        (("truncf", "f64", "f32"), "", [LARGEST_F32, -LARGEST_F32, -2.0]),
        (("truncf", "f64", "f32"), " <sat = none>", [math.inf, -math.inf, -2.0]),
        (("truncf", "f64", "f32"), " <relu = true>", [LARGEST_F32, 0.0, 0.0]),
        (("extf", "f16", "f32"), " <relu = true>", [math.inf, 0.0, 0.0]),
    ],
)
def test_a_cast_between_wide_floats_clamps_as_it_says_and_keeps_a_nan(use, options, expected):
    *numbers, last = program_of(*use, "vector<4x{}>", options)("f", [math.inf, -math.inf, -2.0, math.nan])
    assert numbers == expected
    assert math.isnan(last)


@pytest.mark.parametrize(("half", "code"), [("f16", 0x7BFF), ("bf16", 0x7F7F)])
def test_an_f64_saturates_at_the_largest_half(half, code):
    bounds = re.findall(r"fcmp ogt double %\S+, (\S+?),?\s", llvm_ir(cast("truncf", "f64", half)))
    numbers = [np.uint64(int(text, 16)).view(np.float64) if text.startswith("0x") else float(text) for text in bounds]
    assert numbers == halves(half, code)[:1]


def test_random_bits_go_with_each_pair_of_the_flattened_vector():
    text = """func.func @f(%x: vector<3x1xf32>, %bits: i32) {
      %y = nvgpu.truncf %x, %bits <rnd = rs> : vector<3x1xf32> to vector<3x1xf16>
      return
    }"""
    program = Program(pinned(24, text))
    program("f", [[1.0], [2.0], [3.0]], 7)
    assert [arguments for _, arguments in program.calls] == [[2.0, 1.0, 7], [0.0, 3.0, 7]]
