"""Groups of mbarriers: arrays of barriers in shared memory, which count arrivals and the bytes of async copies."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.catalog.chips import ANY_CHIP
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm import mbarrier_instructions as instructions
from nvvm_lsp.dialects.nvvm.mbarrier import MBARRIER, TRANSACTIONS, TRY_WAIT
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, space_number
from nvvm_lsp.ir.types import I32, I64, POINTER, DialectType, PointerType, Type

family = Family(isa=f"{isa.SYNCHRONIZATION}-mbarrier-init")

GROUP_SPACE = Rule(
    "ptx/mbarrier-group-space",
    "The hardware has mbarriers only in shared memory. MLIR takes a group in any memory space.",
    severity="warning",
    given="",
    wrong="%group = nvgpu.mbarrier.create -> !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<global>>",
    right="%group = nvgpu.mbarrier.create -> !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>",
)
BARRIER_IN_GROUP = limits.element("barriers", "mbarId")

create = family.op(
    "nvgpu.mbarrier.create",
    "Reserves `num_barriers` mbarriers, of 8 bytes each, in the block's shared memory.\n\n"
    "The storage is static: every thread, and every pass through a loop, gets the same barriers. They hold garbage "
    "until `nvgpu.mbarrier.init`.",
    requires=ANY_CHIP,
)
get = family.op(
    "nvgpu.mbarrier.get",
    "The address of barrier `mbarId` as an integer, for inline PTX. It is an address within shared memory and not a "
    "generic one, so i32 is wide enough.",
    requires=ANY_CHIP,
)
init = family.op(
    "nvgpu.mbarrier.init",
    "Starts barrier `mbarId` in phase 0. Each phase ends after `count` arrivals, which must be from 1 to 2^20 - 1.\n\n"
    "Let one thread do it, with `predicate`, and put a block barrier between this and any other thread's use.",
    requires=MBARRIER,
)
arrive = family.op(
    "nvgpu.mbarrier.arrive",
    "Counts one arrival at barrier `mbarId`, and releases this thread's earlier writes to those who wait on it.\n\n"
    "It does not block. The token names the current phase, for `nvgpu.mbarrier.test.wait`.",
    requires=MBARRIER,
)
arrive_nocomplete = family.op(
    "nvgpu.mbarrier.arrive.nocomplete",
    "Counts `count` arrivals at barrier `mbarId` without blocking, and returns a token for the current phase.\n\n"
    "They must not be the last ones: completing the phase this way is undefined.",
    requires=MBARRIER,
)
expect_tx = family.op(
    "nvgpu.mbarrier.arrive.expect_tx",
    "Makes the current phase of barrier `mbarId` also wait for `txcount` more bytes of async copies, then counts "
    "one arrival.\n\n"
    "`txcount` is in bytes, not elements, and must be the sum of the TMA loads that name this barrier: with too many "
    "the waiters hang, and with too few they may read early.",
    requires=TRANSACTIONS,
)
test_wait = family.op(
    "nvgpu.mbarrier.test.wait",
    "Whether the phase that `token` names is over on barrier `mbarId`.\n\n"
    "It returns at once, so to wait, call it in a loop until it is true. The token must be from the current phase "
    "or the one before.",
    requires=MBARRIER,
)
wait_for_parity = family.op(
    "nvgpu.mbarrier.try_wait.parity",
    "Blocks until the phase of barrier `mbarId` that has the parity `phaseParity` is over. The first phase is "
    "`false`, and they alternate.\n\n"
    "Despite its name it never gives up: `ticks` only limits, in nanoseconds, how long each attempt may sleep.",
    requires=TRY_WAIT,
)

(arrive | arrive_nocomplete | expect_tx).isa(f"{isa.SYNCHRONIZATION}-mbarrier-arrive")
(test_wait | wait_for_parity).isa(f"{isa.SYNCHRONIZATION}-mbarrier-test-wait-try-wait")

# `GROUP_SPACE` speaks of the space once, where the group is created.
(get | init | arrive | arrive_nocomplete | expect_tx | test_wait | wait_for_parity).limits(BARRIER_IN_GROUP)
init.limits(limits.expected_arrivals("count"))
arrive_nocomplete.limits(limits.arrivals("count"))
expect_tx.limits(limits.transaction_bytes("txcount"))

create.effects()
get.effects(effects.Computes())
init.effects(effects.Initializes("barriers", "mbarId"))
(arrive | expect_tx).effects(effects.Arrives("barriers", "mbarId"))
arrive_nocomplete.effects(effects.Arrives("barriers", "mbarId", count="count"))
expect_tx.effects(effects.ExpectsBytes("barriers", "mbarId"))
test_wait.effects(effects.AwaitsPhase("barriers", "mbarId", blocks=False))
wait_for_parity.effects(effects.AwaitsPhase("barriers", "mbarId", parity="phaseParity"))


@create.rule
def _check_create(op: Statement) -> Findings:
    group = op.result.type
    assert isinstance(group, DialectType)
    if space_number(group["memorySpace"]) not in (SHARED, None):
        message = "mbarriers work only in shared memory; write `memorySpace = #gpu.address_space<workgroup>`"
        yield GROUP_SPACE.at(op.result.span, message)


@family.type_conversion("nvgpu.mbarrier.group")
def _convert_mbarrier_group(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    """The address of the first barrier; a generic one where the type does not say shared memory."""
    return PointerType(SHARED) if space_number(type_["memorySpace"]) == SHARED else POINTER


@family.type_conversion("nvgpu.mbarrier.token")
def _convert_mbarrier_token(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    return I64


def barrier_address(emit: Emitter) -> LlvmValue:
    """The address of the barrier that the current op picks from its group."""
    return emit.element_address(emit.operand("barriers"), I64, emit.operand("mbarId"))


def _as_i32(emit: Emitter, operand: str) -> LlvmValue:
    return emit.resize(emit.operand(operand), I32)


@create.lowering
def _lower_create(op: Statement, emit: Emitter) -> None:
    group = op.result.type
    assert isinstance(group, DialectType)
    if emit.result_type != PointerType(SHARED):
        raise CannotLowerError(
            f"mbarriers work only in shared memory, not in `{group['memorySpace']}`; "
            "write `memorySpace = #gpu.address_space<workgroup>`"
        )
    if (count := group["num_barriers"]) < 1:
        raise CannotLowerError(f"a group needs at least one barrier, not {count}")
    name = emit.fresh_name("__mbarrier")
    emit.top_level(f"{name} = internal addrspace({SHARED}) global [{count} x i64] undef, align 8")
    emit.define(LlvmValue(emit.result_type, name))


@get.lowering
def _lower_get(op: Statement, emit: Emitter) -> None:
    emit.define(emit.cast("ptrtoint", barrier_address(emit), emit.result_type))


@init.lowering
def _lower_init(op: Statement, emit: Emitter) -> None:
    instructions.init(emit, barrier_address(emit), _as_i32(emit, "count"), emit.optional("predicate"))


@arrive.lowering
def _lower_arrive(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.arrive(emit, barrier_address(emit)))


@arrive_nocomplete.lowering
def _lower_arrive_nocomplete(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.arrive_nocomplete(emit, barrier_address(emit), _as_i32(emit, "count")))


@expect_tx.lowering
def _lower_expect_tx(op: Statement, emit: Emitter) -> None:
    instructions.arrive_expect_tx(emit, barrier_address(emit), _as_i32(emit, "txcount"), emit.optional("predicate"))


@test_wait.lowering
def _lower_test_wait(op: Statement, emit: Emitter) -> None:
    emit.define(instructions.test_wait(emit, barrier_address(emit), emit.operand("token")))


@wait_for_parity.lowering
def _lower_wait_for_parity(op: Statement, emit: Emitter) -> None:
    instructions.wait_for_parity(emit, barrier_address(emit), _as_i32(emit, "phaseParity"), _as_i32(emit, "ticks"))
