"""Bulk copies of a box of a tensor, which a tensor map describes: the tensor memory accelerator (TMA)."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.common.intrinsic_arguments import cache_hint_arguments, generic_address
from nvvm_lsp.dialects.common.keywords import spelt
from nvvm_lsp.dialects.common.tensor_copies import FOUR_ROW_MODES, tensor_intrinsic, tma_load, tma_store
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.bulk_copy import BLOCK_DESTINATION, BULK_COPIES, BULK_DESTINATION
from nvvm_lsp.dialects.nvvm.tcgen05 import SM_107
from nvvm_lsp.dialects.nvvm.tma_store_text import emit_inline_store
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, address_space
from nvvm_lsp.ir.wording import code_list, counted

family = Family(isa=f"{isa.MOVEMENT}-cp-async-bulk-tensor")
_BLACKWELL = families(100, 110, ptx=86)
_GIVEN = "%map: !llvm.ptr, %tile: !llvm.ptr<3>, %x: i32, %y: i32, %z: i32, %dx: i16, %leader: i1, %policy: i64"

# For each mode, the numbers of coordinates that it takes, and for each of those a load's number of im2col offsets.
MODES = {
    "tile": {1: 0, 2: 0, 3: 0, 4: 0, 5: 0},
    "im2col": {3: 1, 4: 2, 5: 3},
    "im2col_w": {3: 2, 4: 2, 5: 2},
    "im2col_w_128": {3: 2, 4: 2, 5: 2},
    "tile_gather4": {5: 0},
    "tile_scatter4": {5: 0},
}
_HOPPER_MODES = ("tile", "im2col")

TMA_COORDINATES = Rule(
    "mlir/tma-coordinates",
    "A tensor copy takes one coordinate for each dimension: 1 to 5 in `tile` mode, and 3 to 5 in the `im2col` modes. "
    "`tile_gather4` and `tile_scatter4` take exactly five, a column and four rows.",
    given=_GIVEN,
    wrong="nvvm.cp.async.bulk.tensor.prefetch %map, box[%x, %y] {mode = #nvvm.tma_load_mode<tile_gather4>} : !llvm.ptr",
    right="nvvm.cp.async.bulk.tensor.prefetch %map, box[%x, %y] : !llvm.ptr",
)
TMA_OFFSETS = Rule(
    "mlir/tma-offsets",
    "A load or prefetch in `im2col` mode takes one offset for each spatial dimension, which is two fewer than its "
    "coordinates. `im2col_w` and `im2col_w_128` take two, and the tile modes none. Writing offsets does not choose "
    "the mode.",
    given=_GIVEN,
    wrong="nvvm.cp.async.bulk.tensor.prefetch %map, box[%x, %y, %z] im2col[%dx, %dx]\n"
    "  {mode = #nvvm.tma_load_mode<im2col>} : !llvm.ptr",
    right="nvvm.cp.async.bulk.tensor.prefetch %map, box[%x, %y, %z] im2col[%dx]\n"
    "  {mode = #nvvm.tma_load_mode<im2col>} : !llvm.ptr",
)
TMA_PREDICATE = Rule(
    "mlir/tma-predicate",
    "MLIR takes a predicate only on some tensor copies: a load into the cluster in `tile` or `im2col` mode, and a "
    "store in `tile` mode without a cache hint. Branch around any other.",
    given=_GIVEN,
    wrong="nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%x] l2_cache_hint = %policy,\n"
    "  predicate = %leader : !llvm.ptr, !llvm.ptr<3>",
    right="scf.if %leader {\n"
    "  nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%x] l2_cache_hint = %policy\n"
    "    : !llvm.ptr, !llvm.ptr<3>\n}",
)
TMA_REDUCE_MODE = Rule(
    "mlir/tma-reduce-mode",
    "A tensor reduction has the `tile` and `im2col` modes, and from MLIR 24 `im2col_w`. Only a plain store can "
    "scatter rows.",
    given=_GIVEN,
    wrong="nvvm.cp.async.bulk.tensor.reduce %map, %tile, box[%x, %y, %y, %z, %z]\n"
    "  {redKind = #nvvm.tma_redux_kind<add>, mode = #nvvm.tma_store_mode<tile_scatter4>} : !llvm.ptr, !llvm.ptr<3>",
    right="nvvm.cp.async.bulk.tensor.reduce %map, %tile, box[%x, %y]\n"
    "  {redKind = #nvvm.tma_redux_kind<add>} : !llvm.ptr, !llvm.ptr<3>",
)

family.cases(
    "TMALoadMode",
    {
        "tile": "A box that keeps the tensor's layout. It takes 1 to 5 coordinates.",
        "im2col": "A convolution's pixels, unrolled into columns. It takes 3 to 5 coordinates, and two fewer offsets.",
        "im2col_w": "Like `im2col`, but along W alone. Its two offsets are the halo's width and the offset in W.",
        "im2col_w_128": "Like `im2col_w`, but it always reads 128 pixels, with a halo after every 32.",
        "tile_gather4": "Four rows of a 2-D tensor, packed together. The coordinates are a column and the four rows.",
    },
)
family.cases(
    "TMAStoreMode",
    {
        "tile": "A box that keeps the tensor's layout. It takes 1 to 5 coordinates.",
        "im2col": "Columns that are folded back into a convolution's pixels. It takes 3 to 5 coordinates.",
        "im2col_w": "Like `im2col`, but along W alone, with no halo and no offset. It needs sm_107.",
        "tile_scatter4": "Four separate rows of a 2-D tensor. The coordinates are a column and the four rows.",
    },
)
family.cases(
    "TMAReduxKind",
    {
        "add": "Adds each element to the one in the tensor.",
        "min": "Keeps the smaller of the two elements.",
        "max": "Keeps the larger of the two elements.",
        "inc": "Counts the tensor's element up, or resets it to 0 once it has reached the source's.",
        "dec": "Counts the tensor's element down, or resets it to the source's when it is 0 or above that.",
        "and": "Keeps the bits that both elements have.",
        "or": "Keeps the bits that either element has.",
        "xor": "Keeps the bits that exactly one of the elements has.",
    },
)
family.cases(
    "CTAGroupKind",
    {
        "cta_1": "This block works alone.",
        "cta_2": "A pair of blocks, whose ranks in the cluster differ only in the lowest bit, works together.",
    },
)

_BOX = "`box` is where the box starts, in elements and innermost dimension first; its size is in the tensor map."
COMMIT = "Follow it with `nvvm.cp.async.bulk.commit.group` and `nvvm.cp.async.bulk.wait_group`."
load = family.op(
    "nvvm.cp.async.bulk.tensor.shared.cluster.global",
    f"Starts a TMA copy of one box of a tensor into shared memory.\n\n{_BOX} Elements outside the tensor are "
    "filled in, and count like the others: `mbar` must be told to expect all the box's bytes. Every thread that "
    "runs the op starts a copy, so elect one.\n\n"
    "`dstMem` is aligned to 128 bytes. It is a `!llvm.ptr<7>`, or with `isCTAOnly = true` (`cta_only` from MLIR "
    "24) a `!llvm.ptr<3>`; under a predicate it may be either. Bit N of `multicast_mask` sends the box, and the "
    "signal, to the same offsets in the block of rank N. With the `group` `cta_2`, the barrier may lie in the "
    "receiving block's peer.",
    requires=BULK_COPIES,
)
store = family.op(
    "nvvm.cp.async.bulk.tensor.global.shared.cta",
    f"Starts a TMA copy from this block's shared memory to one box of a tensor.\n\n{_BOX} Elements outside the "
    f"tensor are skipped. Ordinary stores to `srcMem` need an async `nvvm.fence.proxy` before the copy. {COMMIT}",
    requires=BULK_COPIES,
)
reduce = family.op(
    "nvvm.cp.async.bulk.tensor.reduce",
    "Starts a TMA reduction, which combines this block's shared memory with one box of a tensor, atomically for "
    f"each element.\n\n{_BOX} So is the element type, which must suit `redKind`. {COMMIT}",
    requires=BULK_COPIES,
)
prefetch = family.op(
    "nvvm.cp.async.bulk.tensor.prefetch",
    f"Asks for one box of a tensor to be brought into the L2 cache. Nothing signals when it is there.\n\n{_BOX} "
    "To prefetch the tensor map itself, use `nvvm.prefetch`.",
    requires=BULK_COPIES,
)

reduce.isa(f"{isa.MOVEMENT}-cp-reduce-async-bulk-tensor")
prefetch.isa(f"{isa.MOVEMENT}-cp-async-bulk-prefetch-tensor")

(load | store | reduce | prefetch).limits(limits.tensor_map("tmaDescriptor"))
load.limits(limits.tma_tile("dstMem", writes=True), limits.mbarrier("mbar"))
(store | reduce).limits(limits.tma_tile("srcMem"))

load.effects(effects.Writes("dstMem", route="bulk"))
(store | reduce).effects(effects.Reads("srcMem", route="bulk"), effects.Starts("bulk"))
prefetch.effects()


@reduce.rule
def check_reduce_mode(op: Statement) -> Findings:
    modes = (*_HOPPER_MODES, "im2col_w") if op.release >= 24 else _HOPPER_MODES
    if op.case("mode") not in modes:
        message = f"a reduction has the mode {code_list(modes)}, not `{op.case('mode')}`"
        yield TMA_REDUCE_MODE.at(op.span_of("mode"), message)


@(load | store | reduce | prefetch).rule
def check_coordinates(op: Statement) -> Findings:
    mode, count = op.case("mode"), len(op.group("coordinates"))
    if count not in MODES[mode]:
        wanted = f"{min(MODES[mode])} to {max(MODES[mode])} coordinates, one for each dimension"
        wanted = "5 coordinates, a column and four rows" if mode in FOUR_ROW_MODES else wanted
        first = 22 if op.name.endswith(".global.shared.cta") and not count else 0
        message = f"the `{mode}` mode takes {wanted}, not {count}"
        yield TMA_COORDINATES.at(op.span_of("coordinates"), message, since=first)


@(load | prefetch).rule
def _check_tma_offsets(op: Statement) -> Findings:
    mode, rank, count = op.case("mode"), len(op.group("coordinates")), len(op.group("im2colOffsets"))
    wanted, span = MODES[mode][rank], op.span_of("im2colOffsets" if count else "mode")
    if count and not wanted:
        im2col = spelt(op, "#nvvm.tma_load_mode<im2col>", "im2col")
        message = f"the `{mode}` mode takes no im2col offsets; remove them, or set `mode = {im2col}`"
        yield TMA_OFFSETS.at(span, message)
    if count != wanted:
        message = f"with {rank} coordinates, the `{mode}` mode takes {counted(wanted, 'im2col offset')}, not {count}"
        yield TMA_OFFSETS.at(span, message)


def _refuse_predicate(op: Statement, copy: str) -> Findings:
    if op.has("predicate"):
        yield TMA_PREDICATE.at(op.span_of("predicate"), f"{copy} cannot have a predicate; branch around it instead")


def _cta_only_load(op: Statement) -> str:
    return spelt(op, "an `isCTAOnly` load", "a `cta_only` load")


@load.rule
def _check_load(op: Statement) -> Findings:
    if op.flag("isCTAOnly"):
        yield from _refuse_predicate(op, _cta_only_load(op))
    if op.case("mode") not in _HOPPER_MODES:
        yield from _refuse_predicate(op, f"a load in `{op.case('mode')}` mode")


@load.rule
def _check_bulk_destination(op: Statement) -> Findings:
    destination, cta_only = op.operand("dstMem"), op.flag("isCTAOnly")
    in_block = address_space(destination.type) == SHARED
    if cta_only and not in_block:
        message = f"{_cta_only_load(op)} writes to !llvm.ptr<3>, not {destination.type}"
        yield BULK_DESTINATION.at(destination.type_span, message)
    if in_block and not cta_only and not op.has("predicate"):
        message = "a load into the cluster writes to !llvm.ptr<7>, not !llvm.ptr<3>; "
        message += f"use `llvm.addrspacecast`, or set `{spelt(op, 'isCTAOnly', 'cta_only')} = true`"
        yield BULK_DESTINATION.at(destination.type_span, message)
    for name, written in (("multicastMask", "multicast_mask"), ("group", "group")):
        if cta_only and op.has(name):
            message = f"{_cta_only_load(op)} stays in this block, so it has no `{written}`"
            yield BULK_DESTINATION.at(op.span_of(name), message)


@store.rule
def _check_store(op: Statement) -> Findings:
    if op.case("mode") != "tile":
        yield from _refuse_predicate(op, f"a store in `{op.case('mode')}` mode")
    if op.has("l2CacheHint"):
        yield from _refuse_predicate(op, "a store with a cache hint")


@prefetch.requirement
def _mode_requirement(op: Statement) -> Requirement:
    return ANY_CHIP if op.case("mode") in _HOPPER_MODES else _BLACKWELL


@(store | reduce).requirement
def _store_requirement(op: Statement) -> Requirement:
    return SM_107 if op.case("mode") == "im2col_w" else _mode_requirement(op)


@load.requirement
def _load_requirement(op: Statement) -> Requirement:
    if op.flag("isCTAOnly"):
        on_later_chips_too = op.case("mode") in ("im2col_w", "tile_gather4")
        return BLOCK_DESTINATION & (since(100) if on_later_chips_too else _mode_requirement(op))
    # Inline PTX leaves out `cta_1`, the default.
    names_group = op.case("group") == "cta_2" if op.has("predicate") else op.has("group")
    return _BLACKWELL if names_group else _mode_requirement(op)


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    tma_load(
        emit,
        emit.operand("dstMem"),
        emit.operand("tmaDescriptor"),
        emit.operand("mbar"),
        emit.operands("coordinates"),
        mode=op.case("mode"),
        offsets=emit.operands("im2colOffsets"),
        multicast_mask=emit.optional("multicastMask"),
        cache_hint=emit.optional("l2CacheHint"),
        predicate=emit.optional("predicate"),
        cta_only=op.flag("isCTAOnly"),
        group=op.case("group"),
    )


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    if op.case("mode") == "im2col_w":
        emit_inline_store(op, emit)
        return
    tma_store(
        emit,
        emit.operand("tmaDescriptor"),
        emit.operand("srcMem"),
        emit.operands("coordinates"),
        mode=op.case("mode"),
        cache_hint=emit.optional("l2CacheHint"),
        predicate=emit.optional("predicate"),
    )


@reduce.lowering
def _lower_reduce(op: Statement, emit: Emitter) -> None:
    if op.case("mode") == "im2col_w":
        emit_inline_store(op, emit, op.case("redKind"))
        return
    tensor_map, coordinates = generic_address(emit, emit.operand("tmaDescriptor")), emit.operands("coordinates")
    arguments = [emit.operand("srcMem"), tensor_map, *coordinates, *cache_hint_arguments(emit.optional("l2CacheHint"))]
    emit.intrinsic(tensor_intrinsic(f"reduce.{op.case('redKind')}", op.case("mode"), coordinates), arguments)


@prefetch.lowering
def _lower_prefetch(op: Statement, emit: Emitter) -> None:
    arguments = emit.operands("tmaDescriptor", "coordinates", "im2colOffsets")
    name = tensor_intrinsic("prefetch", op.case("mode"), emit.operands("coordinates"))
    emit.intrinsic(name, arguments + cache_hint_arguments(emit.optional("l2CacheHint")))


@load.variant_effects
def _load_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.BringsBytes("mbar", multicast=op.has("multicastMask") or op.case("group") == "cta_2")
