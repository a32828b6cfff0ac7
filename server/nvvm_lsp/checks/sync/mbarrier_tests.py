"""Tests of an mbarrier whose answer nothing looks at."""

from __future__ import annotations

from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any, note
from nvvm_lsp.checks.flow.memory import ASYNC_COPIES, BULK_LOADS, BULK_STORES, READS, WRITES
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.flow.pending import FINISH_ALL, START, Pending
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.vocabulary import BLOCK_BARRIERS, MBARRIER_TESTS, MBARRIER_WAITS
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
_MEMORY_USERS = (
    *READS,
    *WRITES,
    *ASYNC_COPIES,
    *BULK_LOADS,
    *BULK_STORES,
    "nvvm.wgmma.mma_async",
    "nvgpu.warpgroup.mma",
)
_OPS_A_STEP = 1000


def analyse(function: Function) -> Steps:
    flow = (yield from flow_of(function)) if has_any(function, MBARRIER_TESTS) else None
    if flow is None or not (ignored := (yield from _ignored_tests(flow))):
        return
    effects = dict.fromkeys(flow.named((*MBARRIER_WAITS, *BLOCK_BARRIERS)), FINISH_ALL) | dict.fromkeys(ignored, START)
    users = flow.named(_MEMORY_USERS)
    pending = yield from Pending(flow.graph, effects).watch(users)
    reported: set[Operation] = set()
    for user in filter(pending.any_at, users):
        for test in set(pending.at(user)) - reported:
            reported.add(test)
            message = "this does not block, and nothing uses its result; repeat it in a loop until the result is true"
            related = [note(user, "this runs whether or not the phase is over")]
            yield test, IGNORED_TEST.at(test.statement.name_span, message, related=related)
        yield None


def _ignored_tests(flow: Flow) -> Work[list[Operation]]:
    tests = dict.fromkeys(flow.named(MBARRIER_TESTS))
    names = {value.name for test in tests for value in test.results()}
    for done, op in enumerate(flow.function.op.regions[0].walk()):
        if not op.statement.is_valid:
            return []  # a broken op may use anything
        if not names.isdisjoint(op.names):
            for value in filter(None, map(op.value, op.statement.operands)):
                tests.pop(value.owner, None)
        if done % _OPS_A_STEP == 0:
            yield None
    return list(tests)
