"""What MLIR 23 and 24 added to the conversions."""

import itertools

import pytest

from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ide.manuals import op_manual
from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, pinned, problems

ARGUMENTS = "%x: f32, %h: vector<2xf16>, %b: vector<2xbf16>, %two: vector<2xi8>, %one: i8, %r: i32, %s: i16"


def use(release, op):
    return pinned(release, function(ARGUMENTS, f"%y = nvvm.convert.{op}"))


def accepted(release, ops):
    return len(ops) - assert_agrees_with_mlir(use(release, op) for op in ops)


@pytest.mark.parametrize(
    ("release", "nearest", "valid"),
    [
        (23, "{rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>}", 9),
        (24, "rnd = <rn> sat = <satfinite>", 14),
    ],
)
def test_each_op_takes_the_formats_that_mlir_takes(release, nearest, valid):
    ops = [
        f"bf16x2.to.f8x2 %b {nearest} : vector<2xbf16> -> i16 (TYPE)",
        "f16x2.to.f6x2 %h : vector<2xf16> -> i16 (TYPE)",
        "bf16x2.to.f6x2 %b : vector<2xbf16> -> vector<2xi8> (TYPE)",
        "f16x2.to.f4x2 %h : vector<2xf16> -> i8 (TYPE)",
        "bf16x2.to.f4x2 %b : vector<2xbf16> -> i8 (TYPE)",
        "f8x2.to.bf16x2 %two : vector<2xi8> (TYPE) -> vector<2xbf16>",
        "f6x2.to.bf16x2 %two : vector<2xi8> (TYPE) -> vector<2xbf16>",
        "f4x2.to.bf16x2 %one : i8 (TYPE) -> vector<2xbf16>",
    ]
    formats = ("f8E4M3FN", "f8E5M2", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN", "f16")
    assert accepted(release, [op.replace("TYPE", format_) for op in ops for format_ in formats]) == valid


def test_mlir_23_takes_a_scale_after_a_comma_and_no_rz():
    ops = [
        "f32x2.to.s2f6x2 %x, %x, %s {relu = true} : i16",
        "bf16x2.to.s2f6x2 %b, %s : vector<2xbf16> -> vector<2xi8>",
        "s2f6x2.to.bf16x2 %two, %s {sat = #nvvm.sat_mode<satfinite>} : vector<2xi8> -> vector<2xbf16>",
    ]
    assert (accepted(23, ops), accepted(24, ops)) == (3, 0)
    wrong = [
        "f32x2.to.s2f6x2 %x, %x, %r : i16",
        "f32x2.to.s2f6x2 %x, %x scale_factor = %s : i16",
        "s2f6x2.to.bf16x2 %s : i16 -> vector<2xbf16>",
        "f32x2.to.f8x2 %x, %x {rnd = #nvvm.fp_rnd_mode<rz>, sat = #nvvm.sat_mode<satfinite>} : i16 (f8E5M2)",
        "bf16x2.to.f8x2 %b {rnd = #nvvm.fp_rnd_mode<rn>} : vector<2xbf16> -> i16 (f8E5M2)",
        "bf16x2.to.f8x2 %b {rnd = #nvvm.fp_rnd_mode<rz>, relu = true} : vector<2xbf16> -> i16 (f8E8M0FNU)",
    ]
    assert accepted(23, wrong) == 0


def test_the_options_of_mlir_24_are_judged_as_by_it():
    roundings, flags = ("", "rnd = <rz>", "rnd = <rp>", "rnd = <rs>"), ("", "relu = true", "pzo = true")
    extras = ("", "sat = <satfinite>", "sat = <sat>", "scale_factor = %s")
    narrowing = [
        "f32x2.to.f16x2 %x, %x random_bits = %r OPTIONS : vector<2xf16>",
        "f32x2.to.f8x2 %x, %x OPTIONS sat = <satfinite> : i16 (f8E5M2)",
        "bf16x2.to.f8x2 %b OPTIONS : vector<2xbf16> -> i16 (f8E8M0FNU)",
        "f16x2.to.f4x2 %h OPTIONS : vector<2xf16> -> i8 (f4E2M1FN)",
    ]
    others = [
        "f8x2.to.bf16x2 %two OPTIONS : vector<2xi8> (f8E8M0FNU) -> vector<2xbf16>",
        "f4x2.to.bf16x2 %one OPTIONS : i8 (f4E2M1FN) -> vector<2xbf16>",
        "s2f6x2.to.bf16x2 %two OPTIONS : vector<2xi8> -> vector<2xbf16>",
        "bf16x2.to.s2f6x2 %b OPTIONS : vector<2xbf16> -> i16",
    ]
    for ops, options, valid in ((narrowing, roundings, 13), (others, extras, 19)):
        uses = itertools.product(ops, options, flags)
        assert accepted(24, [op.replace("OPTIONS", f"{option} {flag}") for op, option, flag in uses]) == valid


def test_findings_lie_on_what_is_wrong():
    assert_marks("""
        // nvvm-lsp: mlir-version=24
        llvm.func @f(%x: f32, %two: vector<2xi8>, %s: i16) {
          %a = nvvm.convert.f32x2.to.f4x2 %x, %x rnd = <rp> : i8 (f4E2M1FN)
          //                                           ^^^^ mlir/convert-rounding
          %b = nvvm.convert.f32x2.to.f8x2 %x, %x rnd = <rp> pzo = true : i16 (f8E8M0FNU)
          //                                                      ^^^^ mlir/convert-clamping
          %c = nvvm.convert.f8x2.to.bf16x2 %two scale_factor = %s : vector<2xi8> (f8E8M0FNU) -> vector<2xbf16>
          //                                                   ^^ mlir/convert-clamping
          llvm.return
        }
    """)


def test_advice_is_spelt_as_the_release_writes_it():
    (missing,) = problems(use(24, "f32x2.to.f8x2 %x, %x rnd = <rn> : i16 (f8E5M2)"))
    assert missing.message.endswith("`sat = <satfinite>`")
    (wrong,) = problems(use(24, "f32x2.to.f8x2 %x, %x rnd = <rn> sat = <none> : i16 (f8E5M2)"))
    assert wrong.fix == "<satfinite>"
    (early,) = problems(use(23, "f8x2.to.bf16x2 %two : vector<2xi8> (f8E5M2) -> vector<2xbf16>"))
    assert "needs MLIR 24" in early.message


@pytest.mark.parametrize(
    "op",
    [
        "float.to.tf32 %x rnd = <rn> sat = <sat>",
        "f32x2.to.f16x2 %x, %x rnd = <rn> sat = <sat> : vector<2xf16>",
        "s2f6x2.to.bf16x2 %two sat = <sat> : vector<2xi8> -> vector<2xbf16>",
    ],
)
def test_the_mode_sat_has_no_instruction(op):
    assert codes(use(24, op)) == ["ptx/no-instruction"]


def test_hover_lists_the_mode_sat_only_where_it_exists():
    name = "nvvm.convert.float.to.tf32"
    assert ["  - `sat`: " in op_manual(toolchain(release), name) for release in ("22", "23")] == [False, True]


def test_an_option_that_the_release_ignores_stays_out_of_the_code():
    text = use(23, "f32x2.to.f6x2 %x, %x {rnd = #nvvm.fp_rnd_mode<rz>, pzo = true} : i16 (f6E2M3FN)")
    assert set(codes(text, target="sm_100a")) == {"ptx/unknown-attribute"}


def test_inline_ptx_gets_its_operands_in_order_and_its_bytes_in_place():
    text = """
        llvm.func @narrow(%a: f32, %b: f32, %scale: i16) -> vector<2xi8> {
          %y = nvvm.convert.f32x2.to.s2f6x2 %a, %b scale_factor = %scale : vector<2xi8>
          llvm.return %y : vector<2xi8>
        }
        llvm.func @widen(%one: i8, %scale: i16) {
          %y = nvvm.convert.f4x2.to.bf16x2 %one scale_factor = %scale : i8 (f4E2M1FN) -> vector<2xbf16>
          llvm.return
        }
    """
    program = Program(pinned(24, text), gpu=lambda code, arguments: 0x1234)
    assert program("narrow", 1.0, 2.0, 0x7F80) == [0x34, 0x12]
    program("widen", -1, 0x7E7F)
    (narrowing, floats), (widening, bits) = program.calls
    assert (narrowing, floats) == ("cvt.rn.satfinite.scaled::n2::ue8m0.s2f6x2.f32 $0, $1, $2, $3;", [1.0, 2.0, 0x7F80])
    assert "nibbles, $1; cvt.rn.scaled::n2::ue8m0.bf16x2.e2m1x2 $0, nibbles, $2;" in widening
    assert bits == [0x00FF, 0x7E7F]
