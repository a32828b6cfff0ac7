import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, problems
from support.lowering import refusals

GIVEN = "%n: index, %k: i32, %x: f32, %c: i1, %t: tensor<4xf32>"
SUM = "{\n^bb0(%a: f32, %b: f32):\nscf.reduce.return %a : f32\n}"
VALID = [
    "scf.for %i = %n to %n step %n {\n} {unroll}",
    "scf.for unsigned %i = %k to %k step %k : i32 {\nscf.yield\n}",
    "%r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %k) -> (f32, i32) {\nscf.yield %a, %b : f32, i32\n}",
    "scf.if %c {\n} else {\n}",
    "%r = scf.while (%a = %x) : (f32) -> i32 {\nscf.condition(%c) %k : i32\n} do {\n^bb0(%b: i32):\nscf.yield %x : f32\n}",
    "scf.index_switch %n\ncase -1 {\nscf.yield\n}\ndefault {\n}",
    "%r = scf.execute_region -> i32 no_inline {\ncf.br ^end\n^end:\nscf.yield %k : i32\n}",
    "scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {\n}",
    f"%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> f32 {{\nscf.reduce(%x : f32) {SUM}\n}}",
    "scf.forall (%i, %j) in (4, %n) {\n} {mapping = [#gpu.block<y>, #gpu.block<x>]}",
    "%r = scf.forall (%i) = (0) to (%n) step (2) shared_outs(%o = %t) -> tensor<4xf32> {\nscf.forall.in_parallel {\n}\n}",
]
INVALID = [
    "scf.for %i = %k to %k step %k {\n}",
    "scf.for %i = %x to %x step %x : f32 {\n}",
    "scf.for %i = %n to %n step %n {\nscf.yield %k : i32\n}",
    "%r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {\n}",
    "%r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {\nscf.yield %k : i32\n}",
    "%r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x) -> (f32, f32) {\nscf.yield %a, %a : f32, f32\n}",
    "%r = scf.if %c -> i32 {\nscf.yield %k : i32\n}",
    "%r = scf.if %c -> i32 {\nscf.yield %k : i32\n} else {\n}",
    "%r = scf.if %c -> i32 {\nscf.yield %k : i32\n} else {\nscf.yield %x : f32\n}",
    "scf.while : () -> () {\nscf.yield\n} do {\nscf.yield\n}",
    "scf.while : () -> () {\nscf.condition(%c) %k : i32\n} do {\nscf.yield\n}",
    "scf.while (%a = %x) : (f32) -> () {\nscf.condition(%c)\n} do {\nscf.yield\n}",
    "scf.while (%a = %x) : () -> () {\nscf.condition(%c)\n} do {\nscf.yield\n}",
    "scf.index_switch %n\ncase 1 {\n}\ndefault {\n}",
    "%r = scf.index_switch %n -> i32\ncase 1 {\nscf.yield %x : f32\n}\ndefault {\nscf.yield %k : i32\n}",
    "scf.execute_region {\n}",
    "%r = scf.execute_region -> i32 {\ncf.br ^end\n^end:\nscf.yield\n}",
    "scf.parallel (%i, %j) = (%n, %n) to (%n) step (%n, %n) {\n}",
    "%zero = arith.constant 0 : index\nscf.parallel (%i) = (%n) to (%n) step (%zero) {\n}",
    "%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> f32 {\n}",
    f"%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%k) -> i32 {{\nscf.reduce(%x : f32) {SUM}\n}}",
    f"%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%k) -> i32 {{\nscf.reduce(%k : i32) {SUM}\n}}",
    "scf.forall (%i, %j) in (4) {\n}",
    "scf.forall (%i) in (4) {\n} {mapping = [1]}",
]


def test_structured_ops_are_judged_as_by_mlir():
    assert assert_agrees_with_mlir(function(GIVEN, body) for body in VALID + INVALID) == len(INVALID)


@pytest.mark.parametrize("body", INVALID)
def test_one_mistake_gives_one_finding(body):
    assert len(problems(function(GIVEN, body))) == 1


def test_a_wrong_yield_is_marked_on_the_type_that_it_misses():
    assert_marks("""
        func.func @f(%c: i1, %k: i32, %x: f32) {
          %r:2 = scf.if %c -> (i32, i32) {
          //                        ^^^ mlir/yield-types
            scf.yield %k, %x : i32, f32
          } else {
            scf.yield %k, %k : i32, i32
          }
          return
        }
    """)


def test_a_broken_yield_is_not_also_a_missing_one():
    body = "%r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {\nscf.yeild %a : f32\n}"
    assert codes(function(GIVEN, body)) == ["mlir/unknown-op"]


def test_loop_carried_values_change_all_at_once():
    program = Program("""
        func.func @fibonacci(%from: index, %to: index, %step: index) -> i32 {
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %r:2 = scf.for %i = %from to %to step %step iter_args(%a = %zero, %b = %one) -> (i32, i32) {
            %next = arith.addi %a, %b : i32
            scf.yield %b, %next : i32, i32
          }
          return %r#0 : i32
        }
    """)
    assert [program("fibonacci", *bounds) for bounds in ((0, 10, 1), (-4, 6, 3), (5, 5, 1), (7, 2, 1))] == [55, 3, 0, 0]


@pytest.mark.parametrize(("keyword", "last"), [("", 0), ("unsigned", 129)])
def test_a_loop_compares_with_or_without_a_sign(keyword, last):
    program = Program(f"""
        func.func @f(%from: i8, %to: i8, %step: i8, %none: i32) -> i32 {{
          %r = scf.for {keyword} %i = %from to %to step %step iter_args(%seen = %none) -> i32 : i8 {{
            %wide = arith.extui %i : i8 to i32
            scf.yield %wide : i32
          }}
          return %r : i32
        }}
    """)
    assert program("f", 120, -126, 1, 0) == last


def test_while_and_if_count_the_collatz_steps():
    program = Program("""
        func.func @steps(%start: index) -> index {
          %zero = index.constant 0
          %one = index.constant 1
          %three = index.constant 3
          %r:2 = scf.while (%n = %start, %count = %zero) : (index, index) -> (index, index) {
            %more = index.cmp ne(%n, %one)
            scf.condition(%more) %count, %n : index, index
          } do {
          ^bb0(%count: index, %n: index):
            %odd = index.castu %n : index to i1
            %next = scf.if %odd -> index {
              %tripled = index.mul %n, %three
              %grown = index.add %tripled, %one
              scf.yield %grown : index
            } else {
              %halved = index.shru %n, %one
              scf.yield %halved : index
            }
            %counted = index.add %count, %one
            scf.yield %next, %counted : index, index
          }
          return %r#0 : index
        }
    """)
    assert [program("steps", start) for start in (1, 6, 27)] == [0, 8, 111]


def test_a_switch_compares_all_64_bits_and_a_region_may_branch():
    program = Program("""
        func.func @f(%i: index, %c: i1, %a: i32, %b: i32, %d: i32) -> i32 {
          %r = scf.index_switch %i -> i32
          case 2 {
            scf.yield %a : i32
          }
          default {
            %e = scf.execute_region -> i32 {
              cf.cond_br %c, ^yes, ^no
            ^yes:
              scf.yield %b : i32
            ^no:
              scf.yield %d : i32
            }
            scf.yield %e : i32
          }
          return %r : i32
        }
    """)
    assert [program("f", i, c, 10, 20, 30) for i, c in ((2, 0), (3, 1), (2 + 2**32, 0))] == [10, 20, 30]


def test_parallel_loops_visit_every_point_and_reduce():
    program = Program("""
        func.func @f(%m: memref<?x4xindex>, %rows: index) -> index {
          %zero = index.constant 0
          %one = index.constant 1
          %four = index.constant 4
          scf.forall (%i, %j) = (0, 1) to (%rows, 4) step (1, 2) {
            %sum = index.add %i, %j
            memref.store %sum, %m[%i, %j] : memref<?x4xindex>
          }
          %total = scf.parallel (%i, %j) = (%zero, %zero) to (%rows, %four) step (%one, %one) init (%four) -> index {
            %x = memref.load %m[%i, %j] : memref<?x4xindex>
            scf.reduce(%x : index) {
            ^bb0(%a: index, %b: index):
              %sum = index.add %a, %b
              scf.reduce.return %sum : index
            }
          }
          return %total : index
        }
    """)
    table = np.zeros((2, 4), np.int64)
    assert program("f", *memref(table), 2) == 4 + 10
    assert table.tolist() == [[0, 1, 0, 3], [0, 2, 0, 4]]


def test_a_loop_that_is_mapped_to_threads_is_not_run_by_each():
    (refusal,) = refusals(function("", "scf.forall (%i) in (32) {\n} {mapping = [#gpu.thread<x>]}"))
    assert "distribute it" in refusal.message
