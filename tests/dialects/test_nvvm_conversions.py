import itertools

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, problems
from support.judges import ptxas_errors
from support.lowering import ptx, refusals

ARGUMENTS = "%x: f32, %h: vector<2xf16>, %b: vector<2xbf16>, %v: vector<4xf32>, %two: vector<2xi8>, %one: i8, %r: i32"
FORMATS = ("f8E4M3FN", "f8E5M2", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN", "f8E4M3", "f16", "i8")
NEAREST = "{rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>}"
OPTIONS = [
    f"{{rnd = #nvvm.fp_rnd_mode<{rounding}>, sat = #nvvm.sat_mode<{saturation}>, relu = {relu}}}"
    for rounding, saturation, relu in itertools.product(
        ("none", "rn", "rm", "rp", "rz", "rna", "rs"), ("none", "satfinite"), ("false", "true")
    )
]


def accepted(ops):
    return len(ops) - assert_agrees_with_mlir(function(ARGUMENTS, f"%y = nvvm.convert.{op}") for op in ops)


def test_each_op_takes_the_formats_that_mlir_takes():
    ops = [
        f"f32x2.to.f8x2 %x, %x {NEAREST} : i16 (TYPE)",
        "f32x2.to.f6x2 %x, %x : i16 (TYPE)",
        "f32x2.to.f4x2 %x, %x : i8 (TYPE)",
        "f16x2.to.f8x2 %h : vector<2xf16> -> i16 (TYPE)",
        "bf16x2.to.f8x2 %b {rnd = #nvvm.fp_rnd_mode<rz>} : vector<2xbf16> -> i16 (TYPE)",
        "f32x4.to.f8x4 %v, %r : vector<4xf32> -> vector<4xi8> (TYPE)",
        "f32x4.to.f6x4 %v, %r : vector<4xf32> -> vector<4xi8> (TYPE)",
        "f32x4.to.f4x4 %v, %r : vector<4xf32> -> i16 (TYPE)",
        "f8x2.to.f16x2 %two : vector<2xi8> (TYPE) -> vector<2xf16>",
        "f8x2.to.bf16x2 %two : vector<2xi8> (TYPE) -> vector<2xbf16>",
        "f6x2.to.f16x2 %two : vector<2xi8> (TYPE) -> vector<2xf16>",
        "f4x2.to.f16x2 %one : i8 (TYPE) -> vector<2xf16>",
    ]
    assert accepted([op.replace("TYPE", format_) for op in ops for format_ in FORMATS]) == 19


@pytest.mark.parametrize(
    ("op", "valid"),
    [
        ("float.to.tf32 %x OPTIONS", 10),
        ("f32x2.to.f16x2 %x, %x OPTIONS : vector<2xf16>", 8),
        ("f32x2.to.bf16x2 %x, %x, %r OPTIONS : vector<2xbf16>", 4),
        ("f32x2.to.f8x2 %x, %x OPTIONS : i16 (f8E5M2)", 2),
        ("f32x2.to.f8x2 %x, %x OPTIONS : i16 (f8E8M0FNU)", 4),
        ("bf16x2.to.f8x2 %b OPTIONS : vector<2xbf16> -> i16 (f8E8M0FNU)", 8),
    ],
)
def test_rounding_saturation_and_relu_are_judged_as_by_mlir(op, valid):
    assert accepted([op.replace("OPTIONS", options) for options in ["", *OPTIONS]]) == valid


def test_findings_lie_on_what_is_wrong():
    assert_marks("""
        llvm.func @f(%x: f32, %r: i32) {
          %a = nvvm.convert.f32x2.to.f4x2 %x, %x : i8 (f8E5M2)
          //                                           ^^^^^^ mlir/convert-format
          %b = nvvm.convert.f32x2.to.f16x2 %x, %x, %r {rnd = #nvvm.fp_rnd_mode<rn>} : vector<2xf16>
          //                                       ^^ mlir/convert-rounding
          llvm.return
        }
    """)


@pytest.mark.parametrize("types", ["i16 (!broken)", "!broken (f16)"])
def test_a_broken_alias_is_the_only_finding(types):
    text = "!broken = vector<>\n" + function(ARGUMENTS, f"%y = nvvm.convert.f32x2.to.f8x2 %x, %x : {types}")
    assert len(problems(text, target="sm_100a")) == 1


def test_packed_values_keep_their_bytes():
    program = Program(
        """
        llvm.func @bytes(%a: f32, %b: f32) -> vector<2xi8> {
          %y = nvvm.convert.f32x2.to.f6x2 %a, %b {relu = true} : vector<2xi8> (f6E3M2FN)
          llvm.return %y : vector<2xi8>
        }
        llvm.func @nibbles(%a: f32, %b: f32) -> i8 {
          %y = nvvm.convert.f32x2.to.f4x2 %a, %b : i8 (f4E2M1FN)
          llvm.return %y : i8
        }
        llvm.func @widen(%one: i8, %two: vector<2xi8>) {
          %y = nvvm.convert.f4x2.to.f16x2 %one : i8 (f4E2M1FN) -> vector<2xf16>
          %z = nvvm.convert.f8x2.to.bf16x2 %two {relu = true} : vector<2xi8> (f8E8M0FNU) -> vector<2xbf16>
          llvm.return
        }
        """,
        gpu=lambda name, arguments: 0x1234 if ".ff." in name else None,
    )
    assert program("bytes", 1.0, 2.0) == [0x34, 0x12]
    assert program("nibbles", 3.0, 4.0) == 0x34
    program("widen", -1, [0x56, 0x78])
    assert program.calls == [
        ("llvm.nvvm.ff.to.e3m2x2.rn.relu.satfinite", [1.0, 2.0]),
        ("llvm.nvvm.ff.to.e2m1x2.rn.satfinite", [3.0, 4.0]),
        ("llvm.nvvm.e2m1x2.to.f16x2.rn", [0x00FF]),
        ("llvm.nvvm.ue8m0x2.to.bf16x2", [0x7856]),
    ]


def test_fp8_came_to_hopper_in_an_older_ptx_version_than_to_ada():
    text = f"""
        llvm.func @f(%x: f32) -> i16 {{
          %y = nvvm.convert.f32x2.to.f8x2 %x, %x {NEAREST} : i16 (f8E5M2)
          llvm.return %y : i16
        }}
    """
    assert codes(text, target="sm_89", ptx="8.0") == ["ptx/version"]
    assert ptxas_errors(ptx(text, target="sm_90", ptx="7.8")) == ""
    assert ".version 8.1\n.target sm_89" in ptx(text)
    assert ".version 8.0\n.target sm_90" in ptx(text, ptx="8.0")


def test_a_vector_that_only_has_the_right_count_is_refused():
    text = function("%x: f32", "%y = nvvm.convert.f32x2.to.f6x2 %x, %x : vector<1x2xi8> (f6E2M3FN)")
    assert assert_agrees_with_mlir([text]) == 0
    assert "vector<2xi8>, not vector<1x2xi8>" in refusals(text)[0].message
