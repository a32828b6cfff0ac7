"""Copies of whole tiles by the tensor memory accelerator, and the tensor maps that steer them."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.common.memrefs import Descriptor
from nvvm_lsp.dialects.common.tensor_copies import tma_load, tma_store
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu.mbarrier import BARRIER_IN_GROUP, barrier_address
from nvvm_lsp.dialects.nvgpu.memory import dimensions, memref_of
from nvvm_lsp.dialects.nvgpu.tensor_maps import TensorMap, check_map, check_tile, example_store
from nvvm_lsp.dialects.nvvm.bulk_copy import BULK_COPIES
from nvvm_lsp.dialects.nvvm.prefetch import TENSOR_MAP_PREFETCH, prefetch_tensor_map
from nvvm_lsp.dialects.nvvm.proxy_fence import acquire_tensor_map
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.sizes import buffer_layout
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, bit_width
from nvvm_lsp.ir.types import I32, MemRefType, PointerType, Type
from nvvm_lsp.ir.wording import counted

family = Family(isa="tensor-map")
_MOST_DIMENSIONS = 5

TMA_COORDINATES = Rule(
    "mlir/nvgpu-tma-coordinates",
    "A tensor map has at most five dimensions, and a copy gives one coordinate for each.",
    wrong=example_store(coordinates="%i"),
    right=example_store(),
)

load = family.op(
    "nvgpu.tma.async.load",
    "Starts a copy of one box of a global tensor into `dst`, which must be aligned to 128 bytes (1024 for the "
    "warpgroup ops).\n\n"
    "The coordinates are those of the box's first element, **innermost first**: the reverse of a memref's indices. "
    "The bytes count towards the barrier as they arrive, so announce them with `nvgpu.mbarrier.arrive.expect_tx`. "
    "Each thread that executes the op starts a copy of its own; choose one with `predicate`. `multicast_mask` has "
    "one bit for each block of the cluster that receives the box.",
    requires=BULK_COPIES,
)
store = family.op(
    "nvgpu.tma.async.store",
    "Starts a copy of `src` from shared memory into one box of a global tensor. The coordinates are innermost "
    "first, and elements outside the tensor are dropped.\n\n"
    "Ordinary stores to `src` need `nvvm.fence.proxy` and a barrier first. No mbarrier tracks this copy: follow it "
    "with `nvvm.cp.async.bulk.commit.group` and `nvvm.cp.async.bulk.wait_group` before `src` is reused.",
    requires=BULK_COPIES,
)
prefetch = family.op(
    "nvgpu.tma.prefetch.descriptor",
    "Brings the tensor map itself, and none of the tensor, into the cache, so that the first copy starts sooner.",
    requires=TENSOR_MAP_PREFETCH,
)
fence = family.op(
    "nvgpu.tma.fence.descriptor",
    "Makes a tensor map that was written to global memory, by the host or by a kernel, visible to this thread's "
    "later TMA copies. It is `nvvm.fence.proxy.acquire` at system scope.\n\n"
    "Each block needs it once, before its first use of the map.",
    requires=since(90, ptx=83),
)
create = family.op(
    "nvgpu.tma.create.descriptor",
    "Builds a tensor map for a tensor in global memory, with the given sizes of the box that each copy moves.\n\n"
    "This is host code: it calls the CUDA driver's `cuTensorMapEncodeTiled` and copies the result to the device. "
    "Pass the descriptor to the kernel as an argument.",
    requires=ANY_CHIP,
)

(load | store).isa(f"{isa.MOVEMENT}-cp-async-bulk-tensor")

load.limits(limits.tma_tile("dst", writes=True), BARRIER_IN_GROUP)
store.limits(limits.tma_tile("src"))

(prefetch | fence | create).effects()


def _check_dimension_count(op: Statement, group: str, noun: str) -> Findings:
    if (count := len(op.group(group))) > _MOST_DIMENSIONS:
        message = f"a tensor map has at most {_MOST_DIMENSIONS} dimensions, but this op gives {counted(count, noun)}"
        yield TMA_COORDINATES.at(op.span_of(group), message)


@(load | store).rule
def _check_tma_coordinates(op: Statement) -> Findings:
    descriptor, tile = op.operand("tensorMapDescriptor"), "dst" if "dst" in op.operand_groups else "src"
    tensor_map = TensorMap.of(descriptor.type)
    yield from check_map(tensor_map, descriptor.type_span)
    yield from check_tile(tensor_map, descriptor.type_span, memref_of(op, tile), op.operand(tile).type_span)
    yield from _check_dimension_count(op, "coordinates", "coordinate")
    rank, given = len(dimensions(tensor_map.box)), len(op.group("coordinates"))
    if given != rank:
        message = f"the tensor map has rank {rank}, so a copy takes {counted(rank, 'coordinate')}, not {given}"
        yield TMA_COORDINATES.at(op.span_of("coordinates") if given else descriptor.span, message)


@create.rule
def _check_create(op: Statement) -> Findings:
    yield from _check_dimension_count(op, "boxDimensions", "box size")
    yield from check_map(TensorMap.of(op.result.type), op.result.span)


def _coordinates(emit: Emitter) -> list[LlvmValue]:
    return [emit.resize(coordinate, I32) for coordinate in emit.operands("coordinates")]


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    tma_load(
        emit,
        Descriptor.of(emit, "dst").address(),
        emit.operand("tensorMapDescriptor"),
        emit.cast("addrspacecast", barrier_address(emit), PointerType(SHARED)),
        _coordinates(emit),
        multicast_mask=emit.optional("multicastMask"),
        predicate=emit.optional("predicate"),
    )


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    tensor_map, tile = emit.operand("tensorMapDescriptor"), Descriptor.of(emit, "src").address()
    tma_store(emit, tensor_map, tile, _coordinates(emit), predicate=emit.optional("predicate"))


@prefetch.lowering
def _lower_prefetch(op: Statement, emit: Emitter) -> None:
    prefetch_tensor_map(emit, *emit.operands())


@fence.lowering
def _lower_fence(op: Statement, emit: Emitter) -> None:
    acquire_tensor_map(emit, emit.operand("tensorMapDescriptor"), "sys")


@create.lowering
def _lower_create(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError(
        "`nvgpu.tma.create.descriptor` calls the CUDA driver, so it can only run on the host; create the descriptor "
        "there and pass it to the kernel as an argument"
    )


@load.variant_effects
def _load_effects(op: Statement) -> Iterator[effects.Effect]:
    size = _tile_bytes(op.type_of("dst"))
    yield effects.Writes("dst", "", size or 1, "bulk")
    yield effects.BringsBytes("barriers", "mbarId", op.has("multicastMask"), size)


@store.variant_effects
def _store_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.Reads("src", "", _tile_bytes(op.type_of("src")) or 1, "bulk")
    yield effects.Starts("bulk")


def _tile_bytes(tile: Type) -> int | None:
    is_whole_bytes = isinstance(tile, MemRefType) and (bit_width(tile.element) or 8) >= 8
    layout = buffer_layout(MemRefType(tile.shape, tile.element)) if isinstance(tile, MemRefType) else None
    return layout.size if layout and is_whole_bytes else None
