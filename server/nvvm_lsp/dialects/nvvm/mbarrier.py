"""mbarriers: 64-bit objects in shared memory that count arrivals and bytes, one phase after another."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm import mbarrier_instructions as instructions
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED_CLUSTER, address_space
from nvvm_lsp.ir.types import I32
from nvvm_lsp.ir.wording import code_list

family = Family(isa=f"{isa.SYNCHRONIZATION}-mbarrier-arrive")

SCOPES = ("cta", "cluster")
MBARRIER = since(80, ptx=70)
TRY_WAIT = since(90, ptx=78)
TRANSACTIONS = since(90, ptx=80)
LAYOUTS = since(90, ptx=93)

MBARRIER_SCOPE = Rule(
    "mlir/mbarrier-scope",
    "An mbarrier lives in shared memory, which no thread outside the cluster can reach, so its scope is `cta` or "
    "`cluster`.",
    given="%bar: !llvm.ptr<3>",
    wrong="nvvm.mbarrier.arrive %bar {scope = #nvvm.mem_scope<gpu>} : !llvm.ptr<3>",
    right="nvvm.mbarrier.arrive %bar {scope = #nvvm.mem_scope<cluster>} : !llvm.ptr<3>",
    since=22,
)
MBARRIER_REMOTE_STATE = Rule(
    "mlir/mbarrier-remote-state",
    "An arrival through a cluster pointer, `!llvm.ptr<7>`, may go to another block and returns no state. Only the "
    "block that owns an mbarrier can wait on it.",
    given="%bar: !llvm.ptr<7>",
    wrong="%state = nvvm.mbarrier.arrive %bar : !llvm.ptr<7> -> i64",
    right="nvvm.mbarrier.arrive %bar : !llvm.ptr<7>",
    since=22,
)
MBARRIER_PREDICATE = Rule(
    "mlir/mbarrier-predicate",
    "Only the plainest `nvvm.mbarrier.arrive.expect_tx` takes a predicate: on this block's barrier, at `cta` scope, "
    "not relaxed, and without a result. Put any other under a branch.",
    given="%bar: !llvm.ptr<3>, %bytes: i32, %leader: i1",
    wrong="%state = nvvm.mbarrier.arrive.expect_tx %bar, %bytes, predicate = %leader : !llvm.ptr<3>, i32, i1 -> i64",
    right="nvvm.mbarrier.arrive.expect_tx %bar, %bytes, predicate = %leader : !llvm.ptr<3>, i32, i1",
    since=22,
)
MBARRIER_LAYOUT = Rule(
    "mlir/mbarrier-layout",
    "An mbarrier's `layout` is 0, the default, or 1.",
    given="%bar: !llvm.ptr<3>, %count: i32",
    wrong="nvvm.mbarrier.init %bar, %count layout = 2 : !llvm.ptr<3>, i32",
    right="nvvm.mbarrier.init %bar, %count layout = 1 : !llvm.ptr<3>, i32",
    release=24,
)

_DROPS = "and takes the same number off the arrivals that every later phase expects: for a thread that leaves."
_WAITS = (
    "An i64 `stateOrPhase` is the state that an arrival returned; an i32 is the parity, 0 or 1, of the phase that "
    "is awaited. A true result makes visible what the arriving threads wrote, unless either side is `relaxed`. "
    "Call it in a loop."
)

init = family.op(
    "nvvm.mbarrier.init",
    "Makes the 8 aligned bytes of shared memory at `addr` an mbarrier in phase 0, each of whose phases ends after "
    "`count` arrivals (1 to 2^20 - 1) once no bytes are outstanding.\n\n"
    "One thread does this, under a branch or the `predicate`, and a barrier must follow before others use it. Other "
    "blocks of the cluster also need `nvvm.fence.mbarrier.init`.\n\n"
    "MLIR 24 has `layout = 1`, for an mbarrier on which copies can also report faults. It counts at most 511 arrivals.",
    requires=MBARRIER,
)
check_layout = family.op(
    "nvvm.mbarrier.check_layout",
    "Tells whether the mbarrier at `addr` was initialized with this `layout`, 0 by default.",
    requires=LAYOUTS,
)
invalidate = family.op(
    "nvvm.mbarrier.inval",
    "Ends the life of the mbarrier at `addr`. Do this before its memory is initialized again or used for other data.",
    requires=MBARRIER,
)
arrive = family.ops(
    {
        "nvvm.mbarrier.arrive": "Counts `count` arrivals, or one, on the mbarrier at `addr`, without waiting. Unless "
        "`relaxed`, it releases this thread's earlier writes to the `scope`.\n\n"
        "The result names the phase for `nvvm.mbarrier.test.wait`; a cluster pointer gives none. sm_80 has only the "
        "form without a count, at `cta` scope.",
        "nvvm.mbarrier.arrive_drop": f"Arrives `count` times, or once, as `nvvm.mbarrier.arrive` does, {_DROPS}",
    },
    requires=MBARRIER,
)
arrive_nocomplete = family.ops(
    {
        "nvvm.mbarrier.arrive.nocomplete": "Counts `count` arrivals that must not be the phase's last, and returns "
        "the state. If they do end the phase, the behaviour is undefined. It is sm_80's way to arrive more than once.",
        "nvvm.mbarrier.arrive_drop.nocomplete": f"Counts `count` arrivals that must not end the phase, {_DROPS}",
    },
    requires=MBARRIER,
)
arrive_expect_tx = family.op(
    "nvvm.mbarrier.arrive.expect_tx",
    "Has the current phase wait for `txcount` more bytes, then arrives once.\n\n"
    "The bulk copies that name this barrier must deliver exactly the bytes that are expected, or the phase never "
    "ends. Usually the one thread that starts them runs this, under a branch or the `predicate`.",
    requires=TRANSACTIONS,
)
drop_expect_tx = family.op(
    "nvvm.mbarrier.arrive_drop.expect_tx",
    f"Has the current phase wait for `txcount` more bytes, arrives once, {_DROPS}",
    requires=TRANSACTIONS,
)
byte_counts = family.ops(
    {
        "nvvm.mbarrier.expect_tx": "Has the current phase wait for `txcount` more bytes. It is no arrival, and it "
        "orders no memory accesses.",
        "nvvm.mbarrier.complete_tx": "Reports `txcount` of the expected bytes as delivered, as a bulk copy does when "
        "it ends. It moves no data, and it orders no memory accesses.",
    },
    requires=TRANSACTIONS,
)
test_wait = family.op(
    "nvvm.mbarrier.test.wait",
    f"Tells at once whether a phase of the mbarrier at `addr` is over.\n\n{_WAITS}",
    requires=MBARRIER,
)
try_wait = family.op(
    "nvvm.mbarrier.try_wait",
    "Suspends the thread until a phase of the mbarrier at `addr` is over or a time limit passes, and tells which. "
    f"`ticks` suggests the limit, in nanoseconds.\n\n{_WAITS}",
    requires=TRY_WAIT,
)
wait_for_parity = family.op(
    "nvvm.mbarrier.try_wait.parity",
    "Waits until the phase whose parity is `phase`, 0 or 1, is over. Despite its name it does not give up: it tries "
    "in a loop, and `ticks` only suggests the nanoseconds for each try.\n\n"
    "Flip the parity for each use of the barrier. On a new barrier, a wait for parity 1 returns at once.",
    requires=TRY_WAIT,
)

init.isa(f"{isa.SYNCHRONIZATION}-mbarrier-init")
check_layout.isa(f"{isa.SYNCHRONIZATION}-mbarrier-check-layout")
invalidate.isa(f"{isa.SYNCHRONIZATION}-mbarrier-inval")
_DROPPING = ("nvvm.mbarrier.arrive_drop", "nvvm.mbarrier.arrive_drop.nocomplete", "nvvm.mbarrier.arrive_drop.expect_tx")
for _name in _DROPPING:
    (arrive | arrive_nocomplete | drop_expect_tx)[_name].isa(f"{isa.SYNCHRONIZATION}-mbarrier-arrive-drop")
byte_counts["nvvm.mbarrier.expect_tx"].isa(f"{isa.SYNCHRONIZATION}-mbarrier-expect-tx")
byte_counts["nvvm.mbarrier.complete_tx"].isa(f"{isa.SYNCHRONIZATION}-mbarrier-complete-tx")
(test_wait | try_wait | wait_for_parity).isa(f"{isa.SYNCHRONIZATION}-mbarrier-test-wait-try-wait")

_COUNTING_BYTES = arrive_expect_tx | drop_expect_tx | byte_counts
_PARITY = limits.Bounds("phase", "a parity", 0, 1, advice="pass the lowest bit of the phase's number")
(init | invalidate | arrive | arrive_nocomplete | _COUNTING_BYTES).limits(limits.mbarrier("addr"))
(test_wait | try_wait | wait_for_parity | check_layout).limits(limits.mbarrier("addr"))
(arrive | arrive_nocomplete).limits(limits.arrivals("count"))
_COUNTING_BYTES.limits(limits.transaction_bytes("txcount"))
wait_for_parity.limits(_PARITY)

init.effects(effects.Initializes("addr"))
check_layout.effects(effects.OnMbarrier("addr"))
invalidate.effects(effects.Invalidates("addr"))
(arrive_expect_tx | drop_expect_tx | byte_counts["nvvm.mbarrier.expect_tx"]).effects(effects.ExpectsBytes("addr"))
byte_counts["nvvm.mbarrier.complete_tx"].effects(effects.BringsBytes("addr"))
wait_for_parity.effects(effects.AwaitsPhase("addr", parity="phase"))


def _is_remote(op: Statement) -> bool:
    return address_space(op.type_of("addr")) == SHARED_CLUSTER


def _layout(op: Statement) -> int:
    return op.integer("layout") if op.has("layout") else 0


@(init | check_layout).rule
def _check_layout(op: Statement) -> Findings:
    if _layout(op) not in (0, 1):
        yield MBARRIER_LAYOUT.at(op.span_of("layout"), f"an mbarrier's layout is 0 or 1, not {_layout(op)}")


@(arrive | arrive_expect_tx | drop_expect_tx | byte_counts | test_wait | try_wait).rule
def _check_mbarrier_scope(op: Statement) -> Findings:
    if op.case("scope") not in SCOPES:
        message = f"an mbarrier's scope is {code_list(SCOPES)}, not `{op.case('scope')}`"
        yield MBARRIER_SCOPE.at(op.span_of("scope"), message)


@(arrive | arrive_expect_tx | drop_expect_tx).rule
def _check_mbarrier_remote_state(op: Statement) -> Findings:
    if op.results and _is_remote(op):
        message = "an arrival through a cluster pointer returns no state; drop the result, or use a `!llvm.ptr<3>`"
        yield MBARRIER_REMOTE_STATE.at(op.result.span, message)


@arrive_expect_tx.rule
def _check_arrive_expect_tx(op: Statement) -> Findings:
    obstacles = {
        "scope": (op.case("scope") != "cta", "have `cluster` scope"),
        "addr": (_is_remote(op), "take a cluster pointer"),
        "res": (op.has("res"), "return a state"),
        "relaxed": (op.flag("relaxed"), "be relaxed"),
    }
    for name, (present, what) in obstacles.items():
        if present and op.has("predicate"):
            message = f"an arrival with a predicate cannot {what}; branch on the predicate instead"
            yield MBARRIER_PREDICATE.at(op.span_of(name), message)


def _ordering_requirement(op: Statement) -> Requirement:
    if op.flag("relaxed"):
        return since(90, ptx=86)
    return since(90, ptx=80) if op.case("scope") == "cluster" or _is_remote(op) else ANY_CHIP


(arrive_expect_tx | drop_expect_tx | try_wait).requirement(_ordering_requirement)


@init.requirement
def _init_requirement(op: Statement) -> Requirement:
    return LAYOUTS if _layout(op) else ANY_CHIP


@arrive.requirement
def _arrive_requirement(op: Statement) -> Requirement:
    return _ordering_requirement(op) & (since(90, ptx=80) if op.has("count") else ANY_CHIP)


@test_wait.requirement
def _test_wait_requirement(op: Statement) -> Requirement:
    return _ordering_requirement(op) & (since(80, ptx=71) if op.type_of("stateOrPhase") == I32 else ANY_CHIP)


def _drops(op: Statement) -> bool:
    return "arrive_drop" in op.name


@init.lowering
def _lower_init(op: Statement, emit: Emitter) -> None:
    instructions.init(emit, *emit.operands(), layout=_layout(op))


@check_layout.lowering
def _lower_check_layout(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.has_layout(emit, emit.operand("addr"), _layout(op)))


@invalidate.lowering
def _lower_invalidate(op: Statement, emit: Emitter) -> None:
    instructions.invalidate(emit, *emit.operands())


@arrive.lowering
def _lower_arrive(op: Statement, emit: Emitter) -> None:
    scope, relaxed = op.case("scope"), op.flag("relaxed")
    emit.define(instructions.arrive(emit, *emit.operands(), drop=_drops(op), scope=scope, relaxed=relaxed))


@arrive_nocomplete.lowering
def _lower_arrive_nocomplete(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.arrive_nocomplete(emit, *emit.operands(), drop=_drops(op)))


@(arrive_expect_tx | drop_expect_tx).lowering
def _lower_arrive_expect_tx_or_drop_expect_tx(op: Statement, emit: Emitter) -> None:
    scope, relaxed = op.case("scope"), op.flag("relaxed")
    emit.define(instructions.arrive_expect_tx(emit, *emit.operands(), drop=_drops(op), scope=scope, relaxed=relaxed))


@byte_counts.lowering
def _lower_byte_counts(op: Statement, emit: Emitter) -> None:
    instructions.count_bytes(emit, *emit.operands(), completed=op.name.endswith("complete_tx"), scope=op.case("scope"))


@test_wait.lowering
def _lower_test_wait(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.test_wait(emit, *emit.operands(), scope=op.case("scope"), relaxed=op.flag("relaxed")))


@try_wait.lowering
def _lower_try_wait(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.try_wait(emit, *emit.operands(), scope=op.case("scope"), relaxed=op.flag("relaxed")))


@wait_for_parity.lowering
def _lower_wait_for_parity(op: Statement, emit: Emitter) -> None:
    instructions.wait_for_parity(emit, *emit.operands())


@init.variant_limits
def _init_limits(op: Statement) -> Iterator[limits.Limit]:
    arrivals = limits.expected_arrivals("count")
    yield arrivals._replace(high=511, advice="layout 0 counts more") if _layout(op) else arrivals


@(test_wait | try_wait).variant_limits
def _test_wait_or_try_wait_limits(op: Statement) -> Iterator[limits.Limit]:
    if op.type_of("stateOrPhase") == I32:
        yield _PARITY._replace(name="stateOrPhase")


@(arrive | arrive_nocomplete | arrive_expect_tx | drop_expect_tx).variant_effects
def _arrival_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.Arrives("addr", count="count" if op.has("count") else 1, drops=op.name in _DROPPING)


@(test_wait | try_wait).variant_effects
def _test_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.AwaitsPhase("addr", parity="stateOrPhase" * (op.type_of("stateOrPhase") == I32), blocks=False)
