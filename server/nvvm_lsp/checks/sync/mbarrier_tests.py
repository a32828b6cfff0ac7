"""Tests of an mbarrier whose answer nothing looks at."""

from __future__ import annotations

from nvvm_lsp.checks.facts.uses import matters
from nvvm_lsp.checks.flow import Pending, flow_of, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.dialects.effects import AwaitsPhase, Barrier, Touches
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation

_TEST = "%over = nvvm.mbarrier.test.wait %barrier, %state : !llvm.ptr<3>, i64 -> i1"
_READ = "%first = llvm.load %tile : !llvm.ptr<3> -> i32"
IGNORED_TEST = Rule(
    "sync/mbarrier-test-ignored",
    "`test.wait` and `try_wait` only say whether the phase is over: they return when it is not, too. To wait, repeat "
    "the op until its result is true. It is reported where the function goes on to use memory.",
    given="%barrier: !llvm.ptr<3>, %state: i64, %tile: !llvm.ptr<3>",
    wrong=f"{_TEST}\n{_READ}",
    right=f"cf.br ^poll\n^poll:\n{_TEST}\ncf.cond_br %over, ^read, ^poll\n^read:\n{_READ}",
    severity="warning",
)


def check_ignored_tests(function: Function) -> Found:
    tests = steps_in(function, AwaitsPhase, lambda _, wait: not wait.blocks)
    ignored = [test for test in tests if not any(matters(function, value) for value in test.op.results())]
    if not ignored or not all(op.statement.is_valid for ops in function.ops.values() for op in ops):
        return  # a broken op may use anything
    flow, reported = flow_of(function), set[Operation]()
    ends = [*flow.steps(Barrier, lambda one: one.scope == "block"), *flow.steps(AwaitsPhase, lambda one: one.blocks)]
    pending = Pending(flow, ignored, users := flow.steps(Touches), [*ends, *set(tests).difference(ignored)])
    for user, test in ((one, start) for one in users for start in pending.at(one) if start.op not in reported):
        reported.add(test.op)
        message = "this does not block, and nothing uses its result; repeat it in a loop until the result is true"
        related = [note(user.op, "this runs whether or not the phase is over")]
        yield test.op, IGNORED_TEST.at(test.op.statement.name_span, message, related=related)
