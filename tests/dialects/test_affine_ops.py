import itertools

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import assert_agrees_with_mlir, assert_marks, function, problems
from support.lowering import refusals

GIVEN = "%m: memref<8x?xf32>, %n: index, %k: i32, %x: f32, %v: vector<4xf32>"
TYPE = ": memref<8x?xf32>"
VALID = [
    f"%y = affine.load %m[%i floordiv 2, -%i * symbol(%n) + 3] {TYPE}",
    f"%y = affine.load %m[%i, symbol(%i)] {TYPE}",
    f"%fixed = arith.addi %n, %n : index\naffine.store %x, %m[%i, symbol(%fixed)] {TYPE}",
    f"%t = gpu.thread_id x\naffine.vector_store %v, %m[%t, 0] {TYPE}, vector<4xf32>",
    f"affine.prefetch %m[0, symbol(%i)], write, locality<2>, data {TYPE}",
    f"affine.dma_start %m[%i, 0], %m[0, 0], %m[0, 0], %n {TYPE}, memref<8x?xf32>, memref<8x?xf32>",
    "%j = arith.addi %i, %i : index\n%a = affine.apply affine_map<(d0) -> (d0 mod 4)>(%j)",
    "%a = affine.min affine_map<(d0)[s0] -> (d0, s0)>(%i, %n)",
    "affine.for %j loc(unknown) = max affine_map<(d0) -> (d0, -2)>(%i) to %n step 4 {\n}",
    "affine.if affine_set<(d0)[s0] : (d0 <= s0)>(%i)[%n] {\n} else {\n}",
    "affine.parallel (%p, %q) = (0, max(%i, 1)) to (min(8, symbol(%n)), 4) step (2, 1) {\n}",
    "%a:3 = affine.delinearize_index %i into (4, %n) : index, index, index",
]
INVALID = [
    f"%y = affine.load %m[%i] {TYPE}",
    f"%y = affine.load %m[%i * %n, 0] {TYPE}",
    f"%y = affine.load %m[i, 0] {TYPE}",
    f"%y = affine.load %m[%k, 0] {TYPE}",
    f"%y = affine.load %m[0, symbol(%i)] {TYPE}",
    f"%j = arith.index_cast %k : i32 to index\n%y = affine.load %m[%j, 0] {TYPE}",
    f"scf.for %j = %n to %n step %n {{\n%y = affine.load %m[%j, 0] {TYPE}\n}}",
    f"affine.store %k, %m[0, 0] {TYPE}",
    f"affine.prefetch %m[0, 0], read, locality<4>, data {TYPE}",
    "%a = affine.apply affine_map<(d0) -> (d0, d0)>(%i)",
    "%a = affine.apply affine_map<()[s0] -> (s0)>()[%i]",
    "%a = affine.max affine_map<(d0) -> (d0)>(%i, %n)",
    "affine.for %j = 0 to %i {\n}",
    "affine.for %j = 0 to affine_map<(d0) -> (d0, 8)>(%i) {\n}",
    "affine.for %j = 8 to 0 step -1 {\n}",
    "%r = affine.for %j = 0 to 8 iter_args(%a = %x) -> f32 {\n}",
    "%r = affine.for %j = 0 to 8 iter_args(%a = %x) -> f32 {\naffine.yield %k : i32\n}",
    "affine.if affine_set<(d0)[s0] : (d0 <= s0)>(%i, %n) {\n}",
    "%r = affine.if affine_set<(d0) : (d0 == 0)>(%i) -> f32 {\naffine.yield %x : f32\n}",
    "affine.parallel (%p) = (0) to (8) step (%n) {\n}",
    "%r = affine.parallel (%p) = (0) to (8) -> f32 {\naffine.yield %x : f32\n}",
    '%r = affine.parallel (%p) = (0) to (8) reduce ("maxs") -> i32 {\naffine.yield %k : i32\n}',
    "%a = affine.delinearize_index %i into (4, %n) : index",
    "%a:2 = affine.delinearize_index %i into (4, 0) : index, index",
    "%a = affine.linearize_index [%i] by (4, 4) : index",
]


def in_a_loop(body):
    return function(GIVEN, f"affine.for %i = 0 to 8 {{\n{body}\n}}")


def test_affine_ops_are_judged_as_by_mlir():
    assert assert_agrees_with_mlir(map(in_a_loop, VALID + INVALID)) == len(INVALID)


@pytest.mark.parametrize("body", INVALID)
def test_one_mistake_gives_one_finding(body):
    assert len(problems(in_a_loop(body))) == 1


def test_lines_that_differ_only_in_names_are_judged_apart():
    assert_marks("""
        func.func @f(%m: memref<8xf32>, %n: index) {
          scf.for %i = %n to %n step %n {
            %a = affine.load %m[%n + %n] : memref<8xf32>
            %b = affine.load %m[%n + %i] : memref<8xf32>
            //                       ^^ mlir/affine-input
          }
          return
        }
    """)


def test_divisions_round_as_their_names_say():
    program = Program("""
        func.func @f(%a: index, %b: index) -> (index, index, index, index, index) {
          %down = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0)>(%a)[%b]
          %up = affine.apply affine_map<(d0)[s0] -> (d0 ceildiv s0)>(%a)[%b]
          %rest = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%a)[%b]
          %least = affine.min affine_map<(d0)[s0] -> (d0 * 2 - s0, 1, s0)>(%a)[%b]
          %most = affine.max affine_map<(d0, d1) -> (-d0, d1)>(%a, %b)
          return %down, %up, %rest, %least, %most : index, index, index, index, index
        }
    """)
    for a, b in itertools.product(range(-7, 8), (1, 3)):
        assert program("f", a, b) == (a // b, -(-a // b), a % b, min(2 * a - b, 1, b), max(-a, b))


def test_a_division_by_zero_is_refused():
    (refusal,) = refusals(function("%i: index", "%a = affine.apply affine_map<(d0) -> (d0 mod 0)>(%i)"))
    assert "must be positive" in refusal.message


def test_a_linear_index_splits_and_joins_again():
    program = Program("""
        func.func @f(%i: index, %n: index) -> (index, index, index, index) {
          %at:3 = affine.delinearize_index %i into (2, %n, 4) : index, index, index
          %again = affine.linearize_index [%at#0, %at#1, %at#2] by (%n, 4) : index
          return %at#0, %at#1, %at#2, %again : index, index, index, index
        }
    """)
    for i in (0, 7, 23, -1):
        assert program("f", i, 3) == (i // 12, i // 4 % 3, i % 4, i)


def test_loops_conditions_and_subscripts_transpose_a_triangle():
    program = Program("""
        func.func @f(%from: memref<4x4xf32>, %to: memref<4x4xf32>, %n: index, %zero: f32) -> f32 {
          %total = affine.for %i = 0 to min affine_map<()[s0] -> (s0, 4)>()[%n] iter_args(%outer = %zero) -> f32 {
            %row = affine.for %j = 0 to %n iter_args(%inner = %outer) -> f32 {
              %sum = affine.if affine_set<(i, j) : (i >= j, j <= 3)>(%i, %j) -> f32 {
                %x = affine.load %from[symbol(%n) - 6 + %i, %j] : memref<4x4xf32>
                affine.store %x, %to[%j, %i] : memref<4x4xf32>
                %more = arith.addf %inner, %x : f32
                affine.yield %more : f32
              } else {
                affine.yield %inner : f32
              }
              affine.yield %sum : f32
            }
            affine.yield %row : f32
          }
          return %total : f32
        }
    """)
    source, target = np.arange(16, dtype=np.float32).reshape(4, 4), np.zeros((4, 4), np.float32)
    assert program("f", *memref(source), *memref(target), 6, 0) == np.tril(source).sum()
    assert target.tolist() == np.tril(source).T.tolist()


def test_a_parallel_loop_moves_vectors_and_reduces():
    program = Program("""
        func.func @f(%m: memref<12xf32>, %n: index) -> (f32, f32) {
          %r:2 = affine.parallel (%i) = (max(1, symbol(%n))) to (7) step (2) reduce ("mulf", "maximumf") -> (f32, f32) {
            %pair = affine.vector_load %m[%i] : memref<12xf32>, vector<2xf32>
            affine.vector_store %pair, %m[%i + 5] : memref<12xf32>, vector<2xf32>
            %x = affine.load %m[%i] : memref<12xf32>
            affine.yield %x, %x : f32, f32
          }
          return %r#0, %r#1 : f32, f32
        }
    """)
    numbers = -np.arange(12, dtype=np.float32)
    assert program("f", *memref(numbers), 3) == (15, -3)
    assert (-numbers).tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 3, 4, 5, 6]
