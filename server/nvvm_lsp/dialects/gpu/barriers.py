"""`gpu.barrier` in each of its scopes, and the named barriers at which some warps of a block meet."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.ids import CLUSTERS, WARP_SIZE
from nvvm_lsp.dialects.nvvm.barriers import synchronize_block
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32, DialectType, StructType, Type

family = Family()

NAMED_BARRIER_SCOPE = Rule(
    "mlir/gpu-named-barrier-scope",
    "A named barrier is for warps of one block, so its `gpu.barrier` has the `workgroup` scope.",
    given="%team: !gpu.named_barrier",
    wrong="gpu.barrier named(%team : !gpu.named_barrier) scope <cluster>",
    right="gpu.barrier named(%team : !gpu.named_barrier)",
    release=24,
)

family.cases(
    "BarrierScope",
    {
        "subgroup": "The lanes of this warp.",
        "workgroup": "The threads of this block.",
        "cluster": "The threads of all blocks in this cluster.",
    },
)

_SPARE_IDS = range(1, 16)  # 0 is the whole block's
_MOST_WARPS = 32

barrier = family.op(
    "gpu.barrier",
    "Waits for every thread of the block, and makes their earlier writes visible to each other. All of them must "
    "reach this same op.\n\nFrom MLIR 23 on `memfence` lists the memory that needs this order, though PTX's barriers "
    "order all of it. From MLIR 24 on it can be for another `scope`, or for the warps of a `named` barrier.",
)
initialize = family.op(
    "gpu.initialize_named_barrier",
    "A barrier for this many warps of a block, at which they meet with `gpu.barrier named(...)`. Each such op takes "
    "one of the block's 15 spare hardware barriers.",
)

initialize.effects()


def _is_named(op: Statement) -> bool:
    return bool(op.operands)


@barrier.rule
def _check_barrier(op: Statement) -> Findings:
    if _is_named(op) and op.case("scope") != "workgroup":
        message = f"a named barrier is for warps of one block, so its scope cannot be `{op.case('scope')}`"
        yield NAMED_BARRIER_SCOPE.at(op.span_of("scope"), message)


def _scope(op: Statement) -> str:
    return op.case("scope") if op.release >= 24 else "workgroup"


@barrier.requirement
def _barrier_requirement(op: Statement) -> Requirement:
    return {"subgroup": since(30, ptx=60), "cluster": CLUSTERS}.get(_scope(op), ANY_CHIP)


@barrier.variant_effects
def _barrier_effects(op: Statement) -> Iterator[effects.Effect]:
    if _scope(op) == "subgroup":
        yield from (effects.Barrier("warp", aligned=False), effects.JoinsLanes())
    elif _scope(op) == "cluster":
        yield effects.Barrier("cluster")
    else:
        handle = "named_barrier" * _is_named(op)
        yield effects.Barrier("block", id=handle, count=handle)


@barrier.lowering
def _lower_barrier(op: Statement, emit: Emitter) -> None:
    if _scope(op) == "subgroup":
        emit.intrinsic("llvm.nvvm.bar.warp.sync", [constant(-1)])
    elif _scope(op) == "cluster":
        emit.intrinsic("llvm.nvvm.barrier.cluster.arrive.aligned")
        emit.intrinsic("llvm.nvvm.barrier.cluster.wait.aligned")
    else:
        synchronize_block(emit, *(emit.unpack(emit.operand("named_barrier")) if _is_named(op) else ()))


@family.type_conversion("gpu.named_barrier")
def _convert_named_barrier(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    """The hardware barrier's id, and its number of threads."""
    return StructType((I32, I32))


def _hardware_id(op: Operation) -> int:
    """They are given out in the order of the module's text, but for those that its nvvm ops name by a constant."""
    module = list(op.symbol_table().walk())
    taken = {known_integer(one, id_) for one in module for id_ in one.statement.operand_groups.get("barrierId", ())}
    free = [id_ for id_ in _SPARE_IDS if id_ not in taken]
    position = [one for one in module if one.name == op.name].index(op)
    if position >= len(free):
        raise CannotLowerError(f"a block has {len(_SPARE_IDS)} barriers to spare, and this module has used them all")
    return free[position]


@initialize.lowering
def _lower_initialize(op: Statement, emit: Emitter) -> None:
    warps = known_integer(emit.operation, op.operand("member_count"))
    if warps is not None and not 0 < warps <= _MOST_WARPS:
        raise CannotLowerError(f"a barrier is for 1 to {_MOST_WARPS} warps, not {warps}; count warps, not threads")
    threads = emit.binary("mul", emit.operand("member_count"), WARP_SIZE)
    emit.define(emit.pack(emit.result_type, [constant(_hardware_id(emit.operation)), threads]))
