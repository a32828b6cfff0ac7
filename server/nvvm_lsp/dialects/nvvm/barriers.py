"""The hardware barriers of a warp, a block and a cluster."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I1, I32, VOID

family = Family(isa=f"{isa.SYNCHRONIZATION}-bar")

BARRIER_OPERANDS = Rule(
    "mlir/barrier-operands",
    "Up to MLIR 23, a barrier with `number_of_threads` needs an `id`, from 0 to 15, and a reduction comes with its "
    "predicate and without an `id`. In MLIR 23, only a barrier with a reduction has a result.",
    given="%id: i32, %threads: i32",
    wrong="nvvm.barrier number_of_threads = %threads",
    right="nvvm.barrier id = %id number_of_threads = %threads",
)

family.cases(
    "BarrierReduction",
    {
        "popc": "The number of threads whose predicate is not zero.",
        "and": "1 if no thread's predicate is zero, else 0.",
        "or": "1 if any thread's predicate is not zero, else 0.",
    },
)

_ALIGNED = "`aligned` promises that all threads of the warp run this same op together."
_UNALIGNED = (
    "All threads of a warp must reach the same op. From MLIR 24 on, `aligned = false` lifts that: from sm_70 on they "
    "may then come by different ops with the same `id`."
)

barrier0 = family.op(
    "nvvm.barrier0",
    "Waits for all threads of the block, and orders their memory accesses: CUDA's `__syncthreads()`, and the same as "
    "a bare `nvvm.barrier`.\n\nUnder a branch that only some of the block's threads take, it can hang. MLIR 23 "
    "dropped this op.",
    requires=ANY_CHIP,
)
barrier = family.op(
    "nvvm.barrier",
    "Waits at one of the block's 16 barriers, and orders the memory accesses of the threads that take part.\n\n"
    "`id` defaults to 0. `number_of_threads`, a multiple of 32, defaults to the whole block. With a reduction, which "
    "MLIR 24 writes as `nvvm.barrier.reduction`, every thread gets the combined predicates. It does not wait for "
    f"asynchronous copies.\n\n{_UNALIGNED}",
    requires=ANY_CHIP,
)
reduction = family.op(
    "nvvm.barrier.reduction",
    "Waits for all threads of the block at barrier `id` (0 by default), orders their memory accesses, and gives each "
    "the combined predicates: CUDA's `__syncthreads_count`, `_and` and `_or`.\n\nAll threads of a warp must reach the "
    "same op, unless it has `aligned = false`. No thread may meet it with `nvvm.barrier` or `nvvm.barrier.arrive`.",
    requires=ANY_CHIP,
)
arrive = family.op(
    "nvvm.barrier.arrive",
    "Counts this warp at barrier `id` (0 by default) and goes on: the producer's half, where consumers wait with "
    "`nvvm.barrier`.\n\n`number_of_threads` counts both sides, is a multiple of 32, and must be the same in both ops."
    f"\n\n{_UNALIGNED}",
    requires=ANY_CHIP,
)
warp_sync = family.op(
    "nvvm.bar.warp.sync",
    "Waits for the lanes in `mask`, and orders their memory accesses: CUDA's `__syncwarp`.\n\n"
    "The calling lane must be in the mask, and every lane in it must come with the same mask.",
    requires=since(30, ptx=60),
)
cluster = family.ops(
    {
        "nvvm.cluster.arrive": "Counts this thread at the cluster's barrier and releases its earlier writes, without "
        f"waiting. It must run `nvvm.cluster.wait` before it arrives again.\n\n{_ALIGNED}",
        "nvvm.cluster.arrive.relaxed": "Counts this thread at the cluster's barrier without waiting, and without "
        f"ordering its earlier writes: those that others will read need a fence first.\n\n{_ALIGNED}",
        "nvvm.cluster.wait": "Waits until every thread of the cluster that has not exited has arrived, and acquires "
        f"what they released. It hangs unless this thread has arrived too.\n\n{_ALIGNED}",
    },
    requires=since(90, ptx=78),
)

warp_sync.isa(f"{isa.SYNCHRONIZATION}-bar-warp-sync")
cluster.isa(f"{isa.SYNCHRONIZATION}-barrier-cluster")

_THREADS = limits.Bounds("numberOfThreads", "a barrier's number of threads", 0, None, 32, rejected=True)
_OF_THE_BLOCK = barrier | reduction | arrive
_OF_THE_BLOCK.limits(limits.Bounds("barrierId", "a barrier's id", 0, 15, rejected=True))
(barrier | arrive).limits(limits.ThreadCount("numberOfThreads"))
barrier.limits(_THREADS)
arrive.limits(_THREADS._replace(low=32))
warp_sync.limits(limits.LaneMask("mask"))

barrier0.effects(effects.Barrier("block"))
warp_sync.effects(effects.Barrier("warp", aligned=False), effects.JoinsLanes())


@barrier.rule
def _check_barrier(op: Statement) -> Findings:
    if op.has("numberOfThreads") and not op.has("barrierId") and op.release < 24:
        message = "a barrier with `number_of_threads` needs an `id`, from 0 to 15, before it"
        yield BARRIER_OPERANDS.at(op.span_of("numberOfThreads"), message)
    if op.has("barrierId") and op.has("reductionOp"):
        yield BARRIER_OPERANDS.at(op.span_of("barrierId"), "a barrier with a reduction cannot have an `id`")
    if op.has("reductionOp") and not op.has("reductionPredicate"):
        yield BARRIER_OPERANDS.at(op.span_of("reductionOp"), "this reduction needs an i32 predicate to combine")
    if op.has("reductionPredicate") and not op.has("reductionOp"):
        message = "this predicate needs a reduction, such as `#nvvm.reduction<and>`"
        yield BARRIER_OPERANDS.at(op.span_of("reductionPredicate"), message)
    if op.results and not op.has("reductionOp") and op.release >= 23:
        yield BARRIER_OPERANDS.at(op.result.span, "a barrier without a reduction has no result")


def _waits(op: Statement) -> bool:
    return op.name != "nvvm.barrier.arrive"


def _is_aligned(op: Statement) -> bool:
    """For the barriers of a block, which are always aligned before MLIR 24."""
    return op.flag("aligned") or not op.has("aligned")


@_OF_THE_BLOCK.requirement
def _block_barrier_requirement(op: Statement) -> Requirement:
    return ANY_CHIP if _is_aligned(op) else since(30, ptx=60)


def _call_barrier(
    emit: Emitter,
    action: str,
    barrier_id: LlvmValue | None,
    threads: LlvmValue | None,
    *predicate: LlvmValue,
    aligned: bool = True,
) -> LlvmValue:
    name = f"llvm.nvvm.barrier.cta.{action}{'.aligned' * aligned}.{'count' if threads else 'all'}"
    result = VOID if not predicate else I32 if action == "red.popc" else I1
    return emit.intrinsic(name, filter(None, (barrier_id or constant(0), threads, *predicate)), result)


def synchronize_block(emit: Emitter, barrier_id: LlvmValue | None = None, threads: LlvmValue | None = None) -> None:
    _call_barrier(emit, "sync", barrier_id, threads)


@barrier0.lowering
def _lower_barrier0(op: Statement, emit: Emitter) -> None:
    synchronize_block(emit)


@_OF_THE_BLOCK.lowering
def _lower_block_barrier(op: Statement, emit: Emitter) -> None:
    barrier_id, threads = (emit.operand(name) if op.has(name) else None for name in ("barrierId", "numberOfThreads"))
    if kind := op.case("reductionOp"):
        predicate = emit.compare("icmp ne", emit.operand("reductionPredicate"), 0)
        combined = _call_barrier(emit, f"red.{kind}", barrier_id, threads, predicate, aligned=_is_aligned(op))
        emit.define(emit.resize(combined, I32))
    elif any(emit.users(result) for result in emit.operation.results()):
        raise CannotLowerError("this result is used, but a barrier without a reduction has no value to return")
    else:
        _call_barrier(emit, "sync" if _waits(op) else "arrive", barrier_id, threads, aligned=_is_aligned(op))


@warp_sync.lowering
def _lower_warp_sync(op: Statement, emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.bar.warp.sync", emit.operands())


@cluster.requirement
def _cluster_requirement(op: Statement) -> Requirement:
    return since(90, ptx=80) if op.name.endswith("relaxed") else ANY_CHIP


@cluster.lowering
def _lower_cluster(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.barrier.{op.name.removeprefix('nvvm.')}{'.aligned' * op.flag('aligned')}")


@_OF_THE_BLOCK.variant_effects
def _block_barrier_effects(op: Statement) -> Iterator[effects.Effect]:
    id_, count = (name * op.has(name) for name in ("barrierId", "numberOfThreads"))
    yield effects.Barrier("block", waits=_waits(op), aligned=_is_aligned(op), id=id_, count=count)


@cluster.variant_effects
def _cluster_effects(op: Statement) -> Iterator[effects.Effect]:
    waits = op.name == "nvvm.cluster.wait"
    yield effects.Barrier("cluster", arrives=not waits, waits=waits, aligned=op.flag("aligned"))
