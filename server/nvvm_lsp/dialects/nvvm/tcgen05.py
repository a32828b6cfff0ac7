"""Tensor memory, which the fifth-generation tensor cores work in: its allocation and its synchronization."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, only
from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.assembly_operands import AssemblyOperands
from nvvm_lsp.dialects.common.intrinsic_arguments import CTA_GROUPS, generic_address
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, address_space
from nvvm_lsp.ir.types import I32

family = Family(isa="tcgen05-memory-alloc-manage-instructions")
TCGEN05 = families(100, 110, ptx=86)
SM_107 = only("sm_107a", "sm_107f", ptx=94)
_WHOLE_WARP = "A whole warp runs it with the same operands; with `cta_2`, one warp in each block of the pair."

family.cases(
    "Tcgen05FenceKind",
    {
        "before": "Stands before a barrier or an arrival, and keeps earlier tcgen05 ops ahead of it.",
        "after": "Stands after a barrier or a wait, and keeps later tcgen05 ops behind it.",
    },
)
family.cases(
    "Tcgen05WaitKind",
    {
        "load": "Waits for this thread's earlier `nvvm.tcgen05.ld` ops.",
        "store": "Waits for this thread's earlier `nvvm.tcgen05.st` ops.",
    },
)

alloc = family.op(
    "nvvm.tcgen05.alloc",
    "Allocates `nCols` columns of tensor memory, in all 128 lanes, and writes their 32-bit address to the shared "
    "memory at `addr`.\n\n`nCols` is a power of two from 32 to 512. The op blocks until that many are free, and "
    f"they must be given back with `nvvm.tcgen05.dealloc` before the kernel ends. {_WHOLE_WARP} All tcgen05 ops of "
    "a kernel must have the same CTA group.\n\nAn `exclusive` allocation, from MLIR 24, waits until there is no "
    "other, and none can follow while it lasts. Its `nCols` is any multiple of 32, up to 512, or to 576 on sm_107.",
    requires=TCGEN05,
)
dealloc = family.op(
    "nvvm.tcgen05.dealloc",
    f"Frees the `nCols` columns of tensor memory at `taddr`, which `nvvm.tcgen05.alloc` gave.\n\n{_WHOLE_WARP} It "
    "is `exclusive` exactly if the allocation was.",
    requires=TCGEN05,
)
relinquish = family.op(
    "nvvm.tcgen05.relinquish_alloc_permit",
    "Promises that this block will allocate no more tensor memory, so that other blocks can.\n\nIt frees nothing, "
    "and no `nvvm.tcgen05.alloc` may follow it. A whole warp runs it; with `cta_2`, one in each block of the pair.",
    requires=TCGEN05,
)
fence = family.op(
    "nvvm.tcgen05.fence",
    "Orders this thread's asynchronous tcgen05 ops against a synchronization with other threads.\n\nThe producer "
    "needs `before` ahead of it, and the consumer `after` behind it. The fence itself waits for nothing: use "
    "`nvvm.tcgen05.commit` or `nvvm.tcgen05.wait` for that.",
    requires=TCGEN05,
)
wait = family.op(
    "nvvm.tcgen05.wait",
    "Waits until this thread's earlier loads from tensor memory, or its stores to it, are done.\n\nA whole warp "
    "runs it. An mma, a copy or a shift is waited for through `nvvm.tcgen05.commit` instead.",
    requires=TCGEN05,
)
commit = family.op(
    "nvvm.tcgen05.commit",
    "Arrives once on the mbarrier at `addr` when this thread's earlier tcgen05 mma, copy and shift ops of the same "
    "CTA group are done. It does not wait for them.\n\nBit N of `multicast_mask` sends the arrival to the barrier "
    "at the same offset in the cluster's block of rank N. From MLIR 24 that mask can be an i32, and with "
    "`smem_a_read` the arrival comes as soon as the earlier mma ops have read their A from shared memory: D is not "
    "ready then. Both need sm_107.",
    requires=TCGEN05,
)

fence.isa("tensorcore-5th-generation-instructions-tcgen05-fence")
wait.isa("tcgen05-instructions-tcgen05-wait")
commit.isa("tcgen-async-sync-operations-commit")

alloc.limits(limits.Access("addr", "the slot for the allocation's address", 4, limits.IN_SHARED, size=4, writes=True))
commit.limits(limits.mbarrier("addr"))

(alloc | dealloc | relinquish | commit).limits(limits.CtaGroup("group"))
(alloc | dealloc | relinquish | wait).effects(effects.JoinsLanes())
alloc.effects(
    effects.TakesTensorMemory("nCols", "nvvm.tcgen05.dealloc"), effects.Writes("addr", width=4, for_warp=True)
)
dealloc.effects(effects.FreesTensorMemory("nCols"))
fence.effects()  # it orders only tensor memory
commit.variant_effects(lambda op: [effects.Arrives("addr", multicast=op.has("multicastMask"))])


def _is_exclusive(op: Statement) -> bool:
    return op.release >= 24 and op.flag("isExclusive")


def _tracks_a_alone(op: Statement) -> bool:
    return op.release >= 24 and op.flag("smem_a_read")


def _has_wide_mask(op: Statement) -> bool:
    return op.types_of("multicastMask") == (I32,)


@(alloc | dealloc).variant_limits
def _column_limits(op: Statement) -> Iterator[limits.Limit]:
    if _is_exclusive(op):
        yield limits.Bounds("nCols", "the number of columns", 32, 576, 32)
    else:
        yield limits.Bounds("nCols", "the number of columns", 32, 512, powers_of_two=True)


@(alloc | dealloc).requirement
def _allocation_requirement(op: Statement) -> Requirement:
    """PTX 9.4 knows sm_101 only as sm_110."""
    return families(100, ptx=94) | only("sm_110a", "sm_110f", ptx=94) if _is_exclusive(op) else ANY_CHIP


@commit.requirement
def _commit_requirement(op: Statement) -> Requirement:
    return SM_107 if _tracks_a_alone(op) or _has_wide_mask(op) else ANY_CHIP


def _group_qualifier(op: Statement) -> str:
    return f"cta_group::{CTA_GROUPS[op.case('group')]}"


def group_suffix(op: Statement, attribute: str = "group") -> str:
    return f"cg{CTA_GROUPS[op.case(attribute)]}"


def _shared_or_generic(emit: Emitter) -> tuple[str, LlvmValue]:
    """The intrinsic's suffix for `addr`, and the pointer that it takes."""
    pointer = emit.operand("addr")
    return (".shared", pointer) if address_space(pointer.type) == SHARED else ("", generic_address(emit, pointer))


@alloc.lowering
def _lower_alloc(op: Statement, emit: Emitter) -> None:
    space, pointer = _shared_or_generic(emit)
    if _is_exclusive(op):
        operands = AssemblyOperands()
        opcode = f"tcgen05.alloc.exclusive.{_group_qualifier(op)}.sync.aligned{space and '.shared::cta'}.b32"
        operands.emit(emit, f"{opcode} [{operands(pointer)}], {operands(emit.operand('nCols'))};")
    else:
        emit.intrinsic(f"llvm.nvvm.tcgen05.alloc{space}.{group_suffix(op)}", [pointer, emit.operand("nCols")])


@dealloc.lowering
def _lower_dealloc(op: Statement, emit: Emitter) -> None:
    if _is_exclusive(op):
        operands = AssemblyOperands()
        opcode = f"tcgen05.dealloc.exclusive.{_group_qualifier(op)}.sync.aligned.b32"
        operands.emit(emit, f"{opcode} {operands(*emit.operands())};")
    else:
        emit.intrinsic(f"llvm.nvvm.tcgen05.dealloc.{group_suffix(op)}", emit.operands())


@relinquish.lowering
def _lower_relinquish(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.tcgen05.relinq.alloc.permit.{group_suffix(op)}")


@fence.lowering
def _lower_fence(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.tcgen05.fence.{op.case('kind')}.thread.sync")


@wait.lowering
def _lower_wait(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.tcgen05.wait.{'ld' if op.case('kind') == 'load' else 'st'}")


@commit.lowering
def _lower_commit(op: Statement, emit: Emitter) -> None:
    space, pointer = _shared_or_generic(emit)
    masks = emit.operands("multicastMask")
    if _tracks_a_alone(op) or _has_wide_mask(op):
        operands = AssemblyOperands()
        opcode = f"tcgen05.commit.{_group_qualifier(op)}.mbarrier::arrive::one{space and '.shared::cluster'}"
        opcode += ".sync_restrict::shared::read::mma::a" * _tracks_a_alone(op)
        opcode += ".multicast::cluster" * len(masks) + "::32b" * _has_wide_mask(op)
        operands.emit(emit, f"{opcode}.b64 {', '.join([f'[{operands(pointer)}]', *map(operands, masks)])};")
    else:
        emit.intrinsic(f"llvm.nvvm.tcgen05.commit{'.mc' * len(masks)}{space}.{group_suffix(op)}", [pointer, *masks])
