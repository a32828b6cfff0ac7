"""Constants and the initial values of globals: which are valid, and what they come to."""

import re
import struct
from itertools import product

import numpy as np
import pytest

from nvvm_lsp.ir.llvm_text import float_bits
from nvvm_lsp.ir.small_floats import FORMATS, SCALE
from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, codes, function, problems
from support.judges import run
from support.lowering import llvm_ir, refusals

# Around the smallest and the largest values of each small float.
POWERS = (-127, -17, -15, -10, -7, -2, 0, 2, 4, 7, 8, 15, 127)


def test_values_are_judged_against_types_as_by_mlir():
    values = ("1", "1 : index", "true", "1.0", "1.0 : f32", "1.0 : f8E5M2", '"ab"', "unit", "#llvm.zero", "@f")
    values += ("dense<1> : vector<2xi32>", "dense<[1.0, 2.0]> : tensor<2xf32>", "dense<1> : vector<2x2xi8>")
    values += ("dense<1> : vector<2xindex>", "[1 : i32, 2.0 : f32]", "[1, 2.0]", "[[1, 2], #llvm.zero]", "[@f, @f]")
    types = (
        "i8",
        "i32",
        "f32",
        "!llvm.ptr",
        "vector<2xi32>",
        "vector<2xf32>",
        "vector<[2]xf32>",
        "!llvm.array<2 x i8>",
    )
    types += ("!llvm.array<2 x vector<2xi8>>", "!llvm.struct<(i32, f32)>", "!llvm.array<2 x struct<(i32, f32)>>")
    types += ("!llvm.array<2 x ptr>",)
    texts = [function("", f"%c = llvm.mlir.constant({v}) : {t}", "llvm.func") for v, t in product(values, types)]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_dense_literals_are_judged_as_by_mlir():
    bodies = ("", "1", "-1", "255", "256", "-129", "1.5", "1.e-3", "0x7F", "-0x1", "0x1FFFFFFFF", "true", "[]", "[1]")
    bodies += ("[1, 2]", "[1.0, 2]", "[1.0, 0x7FC00000]", "[true, 0]", "[1, 2, 3]", "[[1, 2]]", "[[1], [2]]", "[1,]")
    bodies += ("[[1], [2, 3]]", "[1, [2]]", "[[], []]", "[1, // one\n 2]", "[1, nan]", "[1 2]", "[1.0 2.0]", "1e3")
    bodies += ('"0x01"', '"0xFF"', '"0x0102"', '"0x0000803F"', '"0x0000803F00000040"', '"12"', '"0xZZ"', '"0x123"')
    bodies += ("(1.0, 2.0)", "[(1.0, 2.0), (3.0, 4.0)]", "[(1.0, 2.0)]")
    types = ("2xi8", "2xui8", "2xsi8", "2xi1", "2xf32", "2x1xi8", "1xi8", "i8", "0xi8", "2x0xi8", "2xcomplex<f32>")
    # On the other pairings of pairs and plain numbers, `mlir-opt` reads past the end of the literal.
    pairs = [(body, type_) for body, type_ in product(bodies, types) if ("(" in body) == ("complex" in type_)]
    texts = [f"module attributes {{my.data = dense<{body}> : tensor<{type_}>}} {{}}" for body, type_ in pairs]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_the_values_of_a_sparse_literal_are_of_its_type():
    bodies = ("", "[0], [1]", "[0], [1.5]", "[[0], [1]], [1, 300]", "[0]", "0, 7")
    texts = [f"module attributes {{my.data = sparse<{body}> : tensor<2xi8>}} {{}}" for body in bodies]
    assert assert_agrees_with_mlir(texts) == 3


def test_a_float_of_the_default_type_is_fixed():
    (found,) = problems(function("", "%c = llvm.mlir.constant(0.5) : f32", "llvm.func"))
    assert found.fix == "0.5 : f32"


def contents(global_, size):
    """The bytes of a global `@g`."""
    copier = f"""
        %g = llvm.mlir.addressof @g : !llvm.ptr
        %n = llvm.mlir.constant({size}) : i64
        "llvm.intr.memcpy"(%out, %g, %n) <{{isVolatile = false}}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
    """
    out = np.full(size, 0xAA, np.uint8)
    Program(f"llvm.mlir.global internal @g{global_}\n" + function("%out: !llvm.ptr", copier, "llvm.func"))("f", out)
    return out.tobytes()


@pytest.mark.parametrize(
    ("global_", "expected"),
    [
        ("(-2 : i64) : i16", b"\xfe\xff"),
        ("(200 : ui8) : i16", b"\xc8\x00"),
        ("(200 : i8) : i16", b"\xc8\xff"),
        ("(true) : i8", b"\x01"),
        ("(1.0 : bf16) : i16", b"\x80\x3f"),
        ('("a\\22\\00\\FF")', b'a"\x00\xff'),
        ("(dense<[[1, -2], [3, 0x7F]]> : tensor<2x2xi8>) : !llvm.array<2 x array<2 x i8>>", b"\x01\xfe\x03\x7f"),
        (
            "(dense<[[1, 2], [3, 4]]> : vector<2x2xi16>) : !llvm.array<2 x vector<2xi16>>",
            struct.pack("<4h", 1, 2, 3, 4),
        ),
        ("(dense<2.5> : tensor<3xf32>) : !llvm.array<3 x f32>", struct.pack("<3f", 2.5, 2.5, 2.5)),
        ("(dense<[0.0, -0.0]> : tensor<2xf16>) : !llvm.array<2 x f16>", b"\x00\x00\x00\x80"),
        ("(dense<[1.5e1, 0xFF800000]> : vector<2xf32>) : vector<2xf32>", struct.pack("<2f", 15, -np.inf)),
        ('(dense<"0x0000803F"> : tensor<2xf32>) : !llvm.array<2 x f32>', struct.pack("<2f", 1, 1)),
        ('(dense<"0x05"> : tensor<3xi1>) : !llvm.array<3 x i1>', b"\x01\x00\x01"),
        (
            "(dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>) : !llvm.array<2 x struct<(f32, f32)>>",
            struct.pack("<4f", 1, 2, 1, 2),
        ),
        ("(sparse<[[0, 1], [1, 0]], [7, 9]> : tensor<2x2xi8>) : !llvm.array<4 x i8>", b"\x00\x07\x09\x00"),
        ("([1 : i8, 2 : i16]) : !llvm.struct<packed (i8, i16)>", b"\x01\x02\x00"),
        ("([#llvm.zero, [3 : i8]]) : !llvm.array<2 x struct<(i8)>>", b"\x00\x03"),
    ],
)
def test_a_global_holds_its_value(global_, expected):
    assert contents(global_, len(expected)) == expected


def test_decimal_constants_of_small_floats_round_as_in_mlir():
    values = [
        sign * mantissa * 2.0**power for sign in (1, -1) for mantissa in np.arange(0, 33) / 16 for power in POWERS
    ]
    # That the scale has neither a sign nor a zero makes `mlir-translate` abort on those.
    cases = [(type_, value) for type_ in FORMATS for value in values if type_ != SCALE or value > 0]
    text = "".join(
        f"llvm.mlir.global @g{number}({value:.17e} : {type_}) : i{type_.width}\n"
        for number, (type_, value) in enumerate(cases)
    )
    theirs = re.findall(r"global i\d (-?\d+)", run("mlir-translate-22", "--mlir-to-llvmir", text=text).stdout)
    codes_by_mlir = [int(code) % (1 << type_.width) for code, (type_, _) in zip(theirs, cases, strict=True)]
    assert [float_bits(float(value), type_) for type_, value in cases] == codes_by_mlir


def test_a_long_hexadecimal_body_is_checked_and_decoded():
    data = np.random.default_rng(0).integers(0, 256, 1 << 19, np.uint8).tobytes()

    def table(count):
        return f'(dense<"0x{data.hex()}"> : tensor<{count}xi8>) : !llvm.array<{count} x i8>'

    assert contents(table(len(data)), len(data)) == data
    assert codes(f"llvm.mlir.global @g{table(len(data) + 1)}") == ["mlir/invalid-literal"]


def test_an_initializer_is_folded():
    type_ = "!llvm.struct<(array<2 x i16>, array<2 x i8>, i16, i64)>"
    initializer = f"""() : {type_} {{
        %none = llvm.mlir.zero : {type_}
        %row = llvm.mlir.constant(dense<[1, 2]> : tensor<2xi16>) : !llvm.array<2 x i16>
        %text = llvm.mlir.constant("\\0Ab") : !llvm.array<2 x i8>
        %a = llvm.mlir.constant(-7 : i8) : i8
        %b = llvm.mlir.constant(2 : i8) : i8
        %quotient = llvm.sdiv %a, %b : i8
        %wide = llvm.sext %quotient : i8 to i16
        %second = llvm.extractvalue %row[1] : !llvm.array<2 x i16>
        %product = llvm.mul %wide, %second : i16
        %null = llvm.mlir.zero : !llvm.ptr
        %end = llvm.getelementptr %null[3] : (!llvm.ptr) -> !llvm.ptr, f32
        %size = llvm.ptrtoint %end : !llvm.ptr to i64
        %0 = llvm.insertvalue %row, %none[0] : {type_}
        %1 = llvm.insertvalue %product, %0[0, 0] : {type_}
        %2 = llvm.insertvalue %text, %1[1] : {type_}
        %3 = llvm.insertvalue %b, %2[1, 1] : {type_}
        %4 = llvm.insertvalue %size, %3[3] : {type_}
        llvm.return %4 : {type_}
    }}"""
    assert contents(initializer, 16) == struct.pack("<2h2bhq", -6, 2, 10, 2, 0, 12)


def test_an_initializer_can_hold_an_address():
    ir = llvm_ir("""
        llvm.mlir.global internal @rows(dense<1> : tensor<4xi32>) {addr_space = 1 : i32} : !llvm.array<4 x i32>
        llvm.mlir.global @cursor() {addr_space = 1 : i32} : !llvm.ptr {
          %rows = llvm.mlir.addressof @rows : !llvm.ptr<1>
          %p = llvm.addrspacecast %rows : !llvm.ptr<1> to !llvm.ptr
          llvm.return %p : !llvm.ptr
        }
    """)
    assert "@cursor = addrspace(1) global ptr addrspacecast (ptr addrspace(1) @rows to ptr)" in ir


def test_a_value_that_does_not_fill_its_global_is_refused():
    (refusal,) = refusals("llvm.mlir.global @g(dense<[1, 2]> : tensor<2xi8>) : !llvm.array<3 x i8>")
    assert "has 2 numbers" in refusal.message
