"""One mistake gives one finding, and the rest of the file is still checked."""

import pytest

from support.fixtures import assert_marks, codes, function, problems

LATER_MISTAKE = "%late = nvvm.vote.sync all %m, %p -> i32"


@pytest.mark.parametrize(
    "broken",
    [
        "%v = nvvm.vote.sync ballot %m,",
        "%v = nvvm.vote.sync",
        "%v = nvvm.vote.sync ballot %m, %p {",
        "%v = nvvm.vote.sync ballot %m, %p {note = [1, (",
        "%v = nvvm.vote.sync ballot %m, %p -> vector<4x",
        "%v = nvvm.vote.sync ballot %m, %p -> i32 i32",
        "%v = nvvm.vote.sync ballot %m, %p -> i32)",
        '%v = "nvvm.vote.sync"(%m, %p',
        '%v = nvvm.inline_ptx "mov.b32',
        "%v = nvvm.vote",
        "%v nvvm.vote.sync ballot %m, %p -> i32",
        "%v =",
        "%v = llvm.add %m,",
        "%v = llvm.mlir.constant(#other.thing<",
    ],
)
def test_a_broken_op_costs_one_finding_and_still_defines_its_result(broken):
    text = function("%m: i32, %p: i1", f"{broken}\n%w = llvm.add %v, %m : i32\n{LATER_MISTAKE}")
    found = problems(text)
    assert [text.count("\n", 0, finding.span.start) for finding in found] == [1, 3]
    assert found[1].code == "mlir/vote-result-type"


def test_a_broken_header_leaves_the_body_checked():
    assert_marks("""
        llvm.func @f(%m: i32, %p: bool) attributes {
          //                      ^^^^ mlir/syntax
          nvvm.kernel,
          nvvm.maxntid = array<i32: 32>
        } {
          %v = nvvm.vote.sync ballot %m, %p -> i1
          //                                   ^^ mlir/vote-result-type
          llvm.return
        }
    """)


def test_a_broken_alias_is_not_reported_again_at_its_uses():
    assert codes("!mask = vector<\nfunc.func @f(%m: !mask) {\n  nvvm.bar.warp.sync %m : !mask\n  return\n}") == [
        "mlir/syntax"
    ]


def test_a_missing_brace_is_one_finding():
    assert codes("module {\n  llvm.func @f() {\n    llvm.return\n  llvm.func @g() {\n    llvm.return\n  }\n}") == [
        "mlir/unclosed-region"
    ]


def test_ops_inside_and_between_unknown_ops_are_checked():
    assert_marks("""
        grid.program @main(%in: !grid.view<f16, {a -> b}>, %mask: i32) {
          %flag, %rest = grid.peek %in at [0, 1]
              : !grid.view<f16, {a -> b}>
          grid.repeat %i from 0 to 4 with (%carried = %mask) {
            %v = nvvm.vote.sync ballot %carried, %flag -> i1
            //                                            ^^ mlir/vote-result-type
            yield %v
          } then {
            nvvm.bar.warp.sync %nowhere : i32
            //                 ^^^^^^^^ mlir/undefined-value
          }
          return %rest
        }
    """)


def test_an_unknown_op_needs_no_indentation():
    assert codes("module {\nplan.apply {\nplan.simplify\n} : !plan.any\nplan.note {\na = 1,\nplan.flag\n}\n}") == []


def test_pass_dumps_are_independent_sections():
    dump = "// -----// IR Dump After {} //----- //\nllvm.func @kernel() {{\n  llvm.return\n}}\n\n"
    assert codes(dump.format("CSE (cse)") + dump.format("Canonicalizer (canonicalize)")) == []


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ("nvvm.cp.async.commit_group", "nvvm.cp.async.commit.group"),
        ("%d = nvvm.mbarrier.test_wait %s, %t : !llvm.ptr<3>, i64 -> i1", "nvvm.mbarrier.test.wait"),
        ("nvvm.fence.proxy.release #nvvm.mem_scope<CTA>", "cta"),
        ("nvvm.fence.proxy.release #nvvm.memscope<cta>", "#nvvm.mem_scope"),
        ("nvvm.fence.proxy {knd = #nvvm.proxy_kind<async>}", "kind"),
        ("nvvm.fence.proxy {kind = #nvvm.proxy_kind<async_global>}", "async.global"),
        ("nvvm.fence.proxy.release #nvvm.mem_scope<block>", None),
    ],
)
def test_a_misspelling_carries_its_fix_only_where_that_is_clear(wrong, fix):
    assert [found.fix for found in problems(function("%s: !llvm.ptr<3>, %t: i64", wrong))] == [fix]


@pytest.mark.parametrize(
    "foreign",
    [
        "%v = pool.take %m : !pool.bytes<device>{%m}",
        "%v = pool.view %m : tensor<?x?xf32>{%m, %m} -> !pool.bytes<host>{%m}",
        "%v = pool.run with(%m as %inner: !pool.bytes{%m}) {\n  read %inner[%m for %m] : !pool.bytes{%m},\n"
        "  write %inner : !pool.bytes{%m}\n} => !pool.event",
        "%v = pool.split ways({%m : i32}, {%m : i32, %m : i32})",
        "%v = pool.wait on({device: %m : i32, %m : i32})",
        "%v = pool.bind {%a = %m, %b = %m}",
        "%v = pool.bind {\n  %a = %m,\n  %b = 4\n}",
        "%v = pool.gather {\n  %m : i32,\n  %m : i32}",
        "%v = pool.loop\n    %i = %m to %m,\n    %j = 0 to %m {\n  %sum = llvm.add %i, %j : i32\n}",
        "%v = pool.pick %m {^left, ^right(%m : i32)}",
        "%v = pool.pick %m {\n  default: ^left,\n  1: ^right\n}",
        "%v = pool.pick %m {\n  ^left(%m : i32),\n  ^right\n}",
        "%v = linalg.map { arith.addf {fastmath = #arith.fastmath<fast>} } ins(%m, %m : i32, i32)",
        '%v = pool.match {"size" = %m}',
    ],
)
def test_any_syntax_of_an_unknown_op_is_passed(foreign):
    text = function("%m: i32, %p: i1", f"{foreign}\n%w = llvm.add %v, %m : i32\n{LATER_MISTAKE}")
    assert codes(text) == ["mlir/vote-result-type"]


@pytest.mark.parametrize("first", ["%v nvvm.vote.sync ballot %m, %p -> i32", "%v =", "%v = llvm.add %m,"])
def test_an_unknown_ops_region_may_start_with_a_broken_op(first):
    text = function("%m: i32, %p: i1", f"pool.scope : !pool.bytes{{%m}} {{\n  {first}\n  {LATER_MISTAKE}\n}}")
    assert [text.count("\n", 0, finding.span.start) for finding in problems(text)] == [2, 3]


def test_an_unknown_ops_region_may_be_on_one_line():
    assert codes(function("%m: i32, %p: i1", f"pool.scope {{ {LATER_MISTAKE} }}")) == ["mlir/vote-result-type"]


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ("nvvm.bar.warp.sync %maks : i32", "%mask"),
        ("scf.if %pred {\n  nvvm.bar.warp.sync %msk : i32\n}", "%mask"),
        ("%pair:2 = arith.addui_extended %mask, %mask : i32, i1\nnvvm.bar.warp.sync %piar#0 : i32", "%pair"),
        ("nvvm.bar.warp.sync %prde : i32", None),  # `%pred` is of another type
        ("nvvm.bar.warp.sync %lane : i32\n%lanes = llvm.add %mask, %mask : i32", None),  # not computed yet
        ("%mast = llvm.add %mask, %mask : i32\nnvvm.bar.warp.sync %mas : i32", None),  # two are as near
        ("cf.br ^eixt\n^exit:", "^exit"),
        ("func.call @hlep() : () -> ()", "@help"),
    ],
)
def test_a_slip_in_a_name_gets_the_defined_one_as_a_guess(wrong, fix):
    text = "func.func private @help()\n" + function("%mask: i32, %pred: i1", wrong)
    (found,) = problems(text)
    assert (found.fix, found.safe_fix) == (fix, None)
    if fix:
        assert codes(text[: found.span.start] + fix + text[found.span.end :]) == []
