"""The code for what MLIR 23 and 24 add to the dialects around nvvm."""

import math
import re

import numpy as np
import pytest

from support.execution import Program
from support.fixtures import codes, function, pinned
from support.judges import ptxas_errors
from support.kernels import kernel
from support.lowering import llvm_ir, opcodes, ptx, refusals


def returning(arguments, body, result, release=24):
    return pinned(release, f"func.func @f({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}\n")


def assembled(text):
    code = ptx(text)
    assert ptxas_errors(code) == ""
    return code


def refusal(text):
    return refusals(text)[0].message


@pytest.mark.parametrize(
    ("op", "chip", "instructions"),
    [
        ("arith.addf %x, %y downward : f32", "sm_75", "add.rm.f32"),
        ("arith.mulf %x, %y upward : f64", "sm_75", "mul.rp.f64"),
        ("arith.divf %x, %y toward_zero : f32", "sm_75", "div.rz.f32"),
        ("math.fma %x, %y, %x upward : f32", "sm_75", "fma.rp.f32"),
        ("arith.addf %x, %y upward : f16", "sm_75", "add.rp.f32 cvt.rp.f16.f32"),
        ("arith.mulf %x, %y toward_zero : bf16", "sm_80", "mul.rz.f32 cvt.rz.bf16.f32"),
        ("math.fma %x, %y, %x downward : vector<2xbf16>", "sm_90", "fma.rm.f32 cvt.rm.bf16.f32"),
        ("arith.convertf %x upward : f16 to bf16", "sm_90", "cvt.f32.f16 cvt.rp.bf16.f32"),
        ("arith.convertf %x downward : bf16 to f16", "sm_75", "cvt.rm.f16.f32"),
        ("arith.addf %x, %y to_nearest_even : f32", "sm_75", "add.rn.f32"),
        ("arith.maximumnumf %x, %y : f32", "sm_75", "max.f32"),
        ("arith.minimumnumf %x, %y : vector<2xf16>", "sm_75", "min.f32"),
        ("arith.flush_denormals %x : vector<2xbf16>", "sm_75", ""),
        ("gpu.subgroup_reduce minimumnumf %x : (f64) -> f64", "sm_75", "min.f64"),
    ],
)
def test_a_float_op_gets_its_instructions_and_chip(op, chip, instructions):
    types = re.findall(r"vector<\w+>|b?f\d+", op.partition(" : ")[2])
    code = assembled(returning(f"%x: {types[0]}, %y: {types[0]}", f"%r = {op}", types[-1]))
    assert re.search(r"^\.target (\w+)", code, re.MULTILINE)[1] == chip
    assert set(instructions.split()) <= set(opcodes(code))


def test_a_directed_difference_adds_the_negated_operand():
    program = Program(returning("%x: f32, %y: f32", "%r = arith.subf %x, %y downward : f32", "f32", 23))
    program("f", 5.0, 2.0)
    assert program.calls == [("llvm.nvvm.add.rm.f", [5.0, -2.0])]


def test_rounding_away_from_zero_is_refused():
    assert "to_nearest_away" in refusal(returning("%x: f32", "%r = arith.addf %x, %x to_nearest_away : f32", "f32"))


def test_convertf_rounds_to_the_other_format():
    body = "%b = arith.convertf %x : f16 to bf16\n%r = arith.extf %b : bf16 to f32"
    assert "fptrunc float" in llvm_ir(returning("%x: f16", body, "f32"))
    body = "%a = arith.bitcast %x : i8 to f8E4M3FN\n%b = arith.convertf %a : f8E4M3FN to f8E5M2\n"
    program = Program(returning("%x: i8", f"{body}%r = arith.extf %b : f8E5M2 to f32", "f32"))
    assert [program("f", code) for code in (0x38, 0x39, 0x3B, 0x7E)] == [1.0, 1.0, 1.5, 448.0]


def test_only_subnormal_numbers_are_flushed_and_keep_their_sign():
    program = Program(returning("%x: f32", "%r = arith.flush_denormals %x : f32", "f32"))
    found = [program("f", x) for x in (2.0**-127, -(2.0**-149), 2.0**-126, -3.0, math.inf, math.nan)]
    assert list(map(str, found)) == list(map(str, [0.0, -0.0, 2.0**-126, -3.0, math.inf, math.nan]))


def test_a_difference_borrows_where_the_unsigned_lhs_is_smaller():
    body = "%d, %b = arith.subui_extended %x, %y : i8, i1\n%w = arith.extui %b : i1 to i8\n"
    program = Program(
        returning("%x: i8, %y: i8", f"{body}%r = vector.from_elements %d, %w : vector<2xi8>", "vector<2xi8>")
    )
    assert [program("f", *pair) for pair in ((5, 3), (3, 5), (-1, 1), (4, 4))] == [[2, 0], [-2, 1], [-2, 0], [0, 0]]


def test_the_newer_extremes_skip_a_nan_and_order_the_zeros():
    reduction = "vector.reduction <maximumnumf>, %v : vector<4xf32> into f32"
    plain = Program(returning("%v: vector<4xf32>", f"%r = {reduction}", "f32"))
    assert str(plain("f", [-0.0, math.nan, 0.0, -0.0])) == "0.0"
    body = f"%k = vector.constant_mask [3] : vector<4xi1>\n%r = vector.mask %k {{ {reduction} }} : vector<4xi1> -> f32"
    assert Program(returning("%v: vector<4xf32>", body, "f32"))("f", [-2.0, math.nan, -1.0, 9.0]) == -1.0


DOT = (
    "vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], "
    'iterator_types = ["reduction"], fastmath = #arith.fastmath<contract>} %v, %v, %x : vector<4xf32>, vector<4xf32> into f32'
)
ARGUMENTS = "%x: f32, %n: i32, %i: index, %v: vector<4xf32>, %m: memref<64xf32>"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("%r = arith.extui %n nneg : i32 to i64", "zext nneg i32"),
        ("%r = arith.uitofp %n nneg : i32 to f32", "uitofp nneg i32"),
        ("%r = arith.index_castui %n nneg : i32 to index", "zext nneg i32"),
        ("%r = memref.load %m[%i] invariant(true) : memref<64xf32>", "!invariant.load"),
        ("%r = vector.multi_reduction <add>, %v, %x fastmath<reassoc> [0] : vector<4xf32> to f32", "fadd reassoc"),
        ("%r = vector.step : vector<2xi16>", "to <2 x i16>"),
        ("scf.parallel unsigned (%j) = (%i) to (%i) step (%i) {\n}", "icmp ult"),
    ],
)
def test_a_promise_reaches_llvm(body, code):
    assert code in llvm_ir(pinned(24, function(ARGUMENTS, body)))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("%r = arith.extui %n {nonNeg} : i32 to i64", "nneg"),
        ("%r = memref.load %m[%i] {invariant = true} : memref<64xf32>", "!invariant.load"),
        ("%r = affine.vector_load %m[0] {alignment = 16} : memref<64xf32>, vector<4xf32>", "align 16"),
        ("scf.parallel (%j) = (%i) to (%i) step (%i) {\n} {unsignedCmp}", "icmp ult"),
        (f"%r = {DOT}", "fmul contract"),
    ],
)
def test_an_attribute_has_no_effect_before_its_release(body, code):
    text = function(ARGUMENTS, body)
    assert code not in llvm_ir(pinned(22, text))
    if "nonNeg" not in body and "invariant" not in body:  # MLIR 24 has keywords for those
        assert code in llvm_ir(pinned(24, text))


def test_vectors_of_indices_are_split_and_joined_lane_by_lane():
    type_ = "vector<2xindex>"
    body = f"%row, %column = affine.delinearize_index %v into (4, 8) : {type_}, {type_}\n"
    body += f"%r = affine.linearize_index [%column, %row] by (8, 100) : {type_}"
    assert Program(returning(f"%v: {type_}", body, type_, 23))("f", [11, 30]) == [301, 603]


@pytest.mark.parametrize(
    ("kind", "type_", "values", "total"),
    [
        ("xori", "i32", [1, 2, 7], 4),
        ("maxs", "i32", [-5, -2, -9], -2),
        ("minu", "i32", [-1, 7, 3], 3),
        ("minnumf", "f32", [2, math.nan, 1], 1),
    ],
)
def test_the_later_reductions_of_a_parallel_loop(kind, type_, values, total):
    body = f"""
        %r = affine.parallel (%i) = (0) to (3) reduce ("{kind}") -> {type_} {{
          %x = affine.load %m[%i] : memref<3x{type_}>
          affine.yield %x : {type_}
        }}"""
    array = np.array(values, f"{type_[0]}4")
    assert Program(returning(f"%m: memref<3x{type_}>", body, type_))("f", array, array, 0, 3, 1) == total


def test_a_ballot_is_of_the_whole_warp_and_needs_its_32_bits():
    text = returning("%p: i1", "%r = gpu.ballot %p : i64", "i64", 23)
    program = Program(text, lambda name, arguments: -2)
    assert program("f", 1) == 0xFFFFFFFE
    assert program.calls == [("llvm.nvvm.vote.ballot.sync", [-1, 1])]
    assert "vote.sync.ballot.b32" in opcodes(assembled(text))
    assert "use i32" in refusal(text.replace("i64", "i16"))


@pytest.mark.parametrize(
    ("clauses", "instructions"),
    [
        ("memfence []", ["bar.sync"]),
        ("scope <subgroup>", ["bar.warp.sync"]),
        ("scope <cluster>", ["barrier.cluster.arrive.aligned", "barrier.cluster.wait.aligned"]),
    ],
)
def test_a_barrier_has_its_scope(clauses, instructions):
    assert opcodes(assembled(pinned(24, function("", f"gpu.barrier {clauses}")))) == [*instructions, "ret"]


def named(name, warps):
    handle = f"%{name} = gpu.initialize_named_barrier {warps} : i32 -> !gpu.named_barrier"
    return f"{handle}\ngpu.barrier named(%{name} : !gpu.named_barrier)\n"


def test_each_named_barrier_gets_an_id_that_nothing_else_uses():
    body = f"%two = arith.constant 2 : i32\n{named('a', '%two')}{named('b', '%n')}nvvm.barrier id = %two"
    text = pinned(24, function("%n: i32", body))
    program = Program(text)
    program("f", 3)
    assert [arguments for _, arguments in program.calls] == [[1, 64], [3, 96], [2]]
    assembled(text)


def test_named_barriers_beyond_the_hardware_are_refused():
    many = "".join(named(f"b{number}", "%n") for number in range(16))
    assert "15 barriers" in refusal(pinned(24, function("%n: i32", many)))
    assert "count warps" in refusal(pinned(24, function("", f"%n = arith.constant 128 : i32\n{named('a', '%n')}")))


@pytest.mark.parametrize(
    ("between", "found"),
    [
        ("gpu.barrier scope <cluster>\ngpu.barrier scope <cluster>", []),
        ("gpu.barrier scope <subgroup>", ["sync/shared-race"]),
        (named("all", "%c4"), []),
        (f"gpu.barrier\nscf.if %warp0 {{\n{named('one', '%c1')}}}\ngpu.barrier", []),
        ("gpu.barrier\nscf.if %warp0 {\ngpu.barrier scope <subgroup>\n}\ngpu.barrier", []),
        (f"gpu.barrier\nscf.if %first {{\n{named('one', '%c1')}}}", ["sync/divergent-barrier"]),
        ("gpu.barrier\nscf.if %first {\ngpu.barrier scope <cluster>\n}", ["sync/divergent-barrier"]),
    ],
)
def test_the_analyses_know_who_meets_at_a_barrier(between, found):
    body = f"WRITE(%own)\n{between}\n%x = READ(%mirror)\nllvm.store %x, %g : i32, !llvm.ptr<1>"
    assert [code for code in codes(pinned(24, kernel(body)), target="sm_90") if "store" not in code] == found
