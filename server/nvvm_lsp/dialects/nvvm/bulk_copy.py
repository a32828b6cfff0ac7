"""Bulk operations on a contiguous range of bytes, and the groups that track bulk stores."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.common.intrinsic_arguments import cache_hint_arguments, multicast_arguments
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, address_space
from nvvm_lsp.ir.types import I64

family = Family(isa=f"{isa.MOVEMENT}-cp-async-bulk")
BULK_COPIES = since(90, ptx=80)
BLOCK_DESTINATION = since(90, ptx=86)  # before this, even a block's own memory was addressed through the cluster
_ALIGNMENT = "Both addresses must be aligned to 16 bytes, and `size`, in bytes, must be a multiple of 16."

BULK_DESTINATION = Rule(
    "mlir/bulk-destination",
    "A bulk load writes either to this block's shared memory (`!llvm.ptr<3>`) or to the cluster's (`!llvm.ptr<7>`). "
    "Only the second can multicast or name a CTA group. A tensor load chooses the first with `isCTAOnly = true`, "
    "or `cta_only = true` from MLIR 24, and its pointer must agree.",
    given="%tile: !llvm.ptr<3>, %tiles: !llvm.ptr<7>, %map: !llvm.ptr, %bar: !llvm.ptr<3>, %x: i32",
    wrong="nvvm.cp.async.bulk.tensor.shared.cluster.global %tiles, %map, %bar, box[%x]\n"
    "  {isCTAOnly = true} : !llvm.ptr<7>, !llvm.ptr",
    right="nvvm.cp.async.bulk.tensor.shared.cluster.global %tile, %map, %bar, box[%x]\n"
    "  {isCTAOnly = true} : !llvm.ptr<3>, !llvm.ptr",
)
BULK_FILL_VALUE = Rule(
    "mlir/bulk-fill-value",
    "`nvvm.st.bulk` can only write zeros.",
    given="%tile: !llvm.ptr<3>, %bytes: i64",
    wrong="nvvm.st.bulk %tile, size = %bytes, init = 255 : !llvm.ptr<3>",
    right="nvvm.st.bulk %tile, size = %bytes : !llvm.ptr<3>",
)

commit = family.op(
    "nvvm.cp.async.bulk.commit.group",
    "Closes a group of this thread's bulk stores and reductions: all that it has started since its last commit.\n\n"
    "`nvvm.cp.async.bulk.wait_group` waits for whole groups, and an empty one counts too. Bulk loads belong to no "
    "group, since they signal an mbarrier, and `nvvm.cp.async.commit.group` keeps separate groups.",
    requires=BULK_COPIES,
)
wait = family.op(
    "nvvm.cp.async.bulk.wait_group",
    "Waits until at most the newest `group` of this thread's committed bulk groups are unfinished; 0 waits for "
    "all.\n\nWith `read`, a copy only has to have read its source, so that its shared memory can be reused while "
    "the write is still under way. Copies that were not committed, and other threads' copies, are not waited for.",
    requires=BULK_COPIES,
)
load = family.op(
    "nvvm.cp.async.bulk.shared.cluster.global",
    "Starts a copy of `size` bytes from global memory to shared memory: this block's for a `!llvm.ptr<3>`, or that "
    f"of any block in the cluster for a `!llvm.ptr<7>`.\n\n{_ALIGNMENT} The bytes are counted off `mbar`'s "
    "transactions as they arrive, so the barrier must be told to expect them. Bit N of `multicast_mask` sends the "
    "data, and the signal, to the same offsets in the block of rank N. `l2_cache_hint` is a cache policy.",
    requires=BULK_COPIES,
)
share = family.op(
    "nvvm.cp.async.bulk.shared.cluster.shared.cta",
    "Starts a copy of `size` bytes from this block's shared memory to that of another block in the cluster.\n\n"
    f"{_ALIGNMENT} The bytes are counted off the transactions of `mbar`, which must lie in the receiving block. "
    "That block must not exit before the copy is done.",
    requires=BULK_COPIES,
)
store = family.op(
    "nvvm.cp.async.bulk.global.shared.cta",
    f"Starts a copy of `size` bytes from this block's shared memory to global memory.\n\n{_ALIGNMENT} Ordinary "
    "stores to the source need an async `nvvm.fence.proxy` first. Follow the copy with "
    "`nvvm.cp.async.bulk.commit.group` and `nvvm.cp.async.bulk.wait_group`. With `byte_mask`, byte N of every 16 "
    "is written only where bit N is set.",
    requires=BULK_COPIES,
)
prefetch = family.op(
    "nvvm.cp.async.bulk.prefetch",
    "Asks for `size` bytes of global memory to be brought into the L2 cache. Nothing signals when they are "
    "there.\n\nThe address must be aligned to 16 bytes, and `size` must be a multiple of 16.",
    requires=BULK_COPIES,
)
fill = family.op(
    "nvvm.st.bulk",
    "Sets `size` bytes of this block's shared memory to zero.\n\n`size` must be a multiple of 8, and a generic "
    "`addr` must point into shared memory. `init` can only be 0.",
    requires=since(100, ptx=86),
)

commit.isa(f"{isa.MOVEMENT}-cp-async-bulk-commit-group")
wait.isa(f"{isa.MOVEMENT}-cp-async-bulk-wait-group")
prefetch.isa(f"{isa.MOVEMENT}-cp-async-bulk-prefetch")
fill.isa(f"{isa.MOVEMENT}-st-bulk")

_SOURCE = limits.Access("srcMem", "the source of a bulk copy", 16, size="size")
_DESTINATION = limits.Access("dstMem", "the destination of a bulk copy", 16, size="size", writes=True)
(load | share | store | prefetch).limits(
    limits.Bounds("size", "the size of a bulk copy, in bytes,", 0, (1 << 20) - 16, 16), _SOURCE
)
(load | share | store).limits(_DESTINATION)
(load | share).limits(limits.mbarrier("mbar"))
fill.limits(
    limits.Bounds("size", "the number of bytes to fill", 0, 1 << 24, 8),
    limits.Access("addr", "the memory to fill", 8, limits.IN_SHARED, size="size", writes=True),
)

commit.effects(effects.Commits("bulk"))
wait.variant_effects(lambda op: [effects.Awaits("bulk", op.integer("group"), "group")])
(load | share | store).effects(effects.Reads("srcMem", "", "size", "bulk"))
(load | share).effects(effects.Writes("dstMem", "", "size", "bulk"))
load.variant_effects(lambda op: [effects.BringsBytes("mbar", multicast=op.has("multicastMask"), count="size")])
share.effects(effects.BringsBytes("mbar"))  # to another block
store.effects(effects.Starts("bulk"))
prefetch.effects()
fill.effects(effects.Writes("addr", width="size"))


@commit.lowering
def _lower_commit(op: Statement, emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.cp.async.bulk.commit.group")


@wait.lowering
def _lower_wait(op: Statement, emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.cp.async.bulk.wait.group" + ".read" * op.flag("read"), [constant(op.integer("group"))])


def _stays_in_block(op: Statement) -> bool:
    return address_space(op.type_of("dstMem")) == SHARED


@load.rule
def _check_load(op: Statement) -> Findings:
    if _stays_in_block(op) and op.has("multicastMask"):
        message = "a copy to !llvm.ptr<3> stays in this block; to multicast, give the destination as !llvm.ptr<7>"
        yield BULK_DESTINATION.at(op.span_of("multicastMask"), message)


@load.requirement
def _load_requirement(op: Statement) -> Requirement:
    return BLOCK_DESTINATION if _stays_in_block(op) else ANY_CHIP


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    copy, hint = emit.operands("dstMem", "mbar", "srcMem", "size"), emit.optional("l2CacheHint")
    if _stays_in_block(op):
        emit.intrinsic("llvm.nvvm.cp.async.bulk.global.to.shared.cta", copy + cache_hint_arguments(hint))
    else:
        options = multicast_arguments(emit.optional("multicastMask"), hint)
        emit.intrinsic("llvm.nvvm.cp.async.bulk.global.to.shared.cluster", copy + options)


@share.lowering
def _lower_share(op: Statement, emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.cp.async.bulk.shared.cta.to.cluster", emit.operands("dstMem", "mbar", "srcMem", "size"))


@store.requirement
def _store_requirement(op: Statement) -> Requirement:
    return since(100, ptx=86) if op.has("byteMask") else ANY_CHIP


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    copy = emit.operands("dstMem", "srcMem", "size") + cache_hint_arguments(emit.optional("l2CacheHint"))
    name = "llvm.nvvm.cp.async.bulk.shared.cta.to.global" + ".bytemask" * op.has("byteMask")
    emit.intrinsic(name, copy + emit.operands("byteMask"))


@prefetch.lowering
def _lower_prefetch(op: Statement, emit: Emitter) -> None:
    arguments = emit.operands("srcMem", "size") + cache_hint_arguments(emit.optional("l2CacheHint"))
    emit.intrinsic("llvm.nvvm.cp.async.bulk.prefetch.L2", arguments)


@fill.rule
def _check_fill(op: Statement) -> Findings:
    if value := op.integer("initVal"):
        yield BULK_FILL_VALUE.at(op.span_of("initVal"), f"a bulk store can only fill memory with 0, not {value}")


@fill.lowering
def _lower_fill(op: Statement, emit: Emitter) -> None:
    name = "llvm.nvvm.st.bulk" + ".shared.cta" * (address_space(op.type_of("addr")) == SHARED)
    emit.intrinsic(name, [emit.operand("addr"), emit.resize(emit.operand("size"), I64), constant(0, I64)])
