"""Tensor memory, which the fifth-generation tensor cores work in: its allocation and its synchronization."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import families
from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.intrinsic_arguments import CTA_GROUPS, generic_address
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, address_space

family = Family(isa="tcgen05-memory-alloc-manage-instructions")
TCGEN05 = families(100, 110, ptx=86)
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
    "a kernel must have the same CTA group.",
    requires=TCGEN05,
)
dealloc = family.op(
    "nvvm.tcgen05.dealloc",
    f"Frees the `nCols` columns of tensor memory at `taddr`, which `nvvm.tcgen05.alloc` gave.\n\n{_WHOLE_WARP}",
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
    "at the same offset in the cluster's block of rank N.",
    requires=TCGEN05,
)

fence.isa("tensorcore-5th-generation-instructions-tcgen05-fence")
wait.isa("tcgen05-instructions-tcgen05-wait")
commit.isa("tcgen-async-sync-operations-commit")

_COLUMNS = limits.Bounds("nCols", "the number of columns", 32, 512, powers_of_two=True)
alloc.limits(
    _COLUMNS,
    limits.Access("addr", "the slot for the allocation's address", 4, limits.IN_SHARED, size=4, writes=True),
)
dealloc.limits(_COLUMNS)
commit.limits(limits.mbarrier("addr"))

(alloc | dealloc | relinquish | commit).limits(limits.CtaGroup("group"))
(alloc | dealloc | relinquish | wait).effects(effects.JoinsLanes())
alloc.effects(
    effects.TakesTensorMemory("nCols", "nvvm.tcgen05.dealloc"), effects.Writes("addr", width=4, for_warp=True)
)
dealloc.effects(effects.FreesTensorMemory("nCols"))
fence.effects()  # it orders only tensor memory
commit.variant_effects(lambda op: [effects.Arrives("addr", multicast=op.has("multicastMask"))])


def group_suffix(op: Statement, attribute: str = "group") -> str:
    return f"cg{CTA_GROUPS[op.case(attribute)]}"


def _shared_or_generic(emit: Emitter) -> tuple[str, LlvmValue]:
    """The intrinsic's suffix for `addr`, and the pointer that it takes."""
    pointer = emit.operand("addr")
    return (".shared", pointer) if address_space(pointer.type) == SHARED else ("", generic_address(emit, pointer))


@alloc.lowering
def _lower_alloc(op: Statement, emit: Emitter) -> None:
    space, pointer = _shared_or_generic(emit)
    emit.intrinsic(f"llvm.nvvm.tcgen05.alloc{space}.{group_suffix(op)}", [pointer, emit.operand("nCols")])


@dealloc.lowering
def _lower_dealloc(op: Statement, emit: Emitter) -> None:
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
    name = f"llvm.nvvm.tcgen05.commit{'.mc' * op.has('multicastMask')}{space}.{group_suffix(op)}"
    emit.intrinsic(name, [pointer, *emit.operands("multicastMask")])
