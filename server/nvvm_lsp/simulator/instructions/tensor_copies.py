"""TMA: tiles between a tensor in global memory and shared memory, and the tensor maps that describe them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.checkers.accesses import Manner
from nvvm_lsp.simulator.checkers.order import Work
from nvvm_lsp.simulator.instructions import atomics, loads
from nvvm_lsp.simulator.instructions.bulk_copies import (
    COMPLETION,
    FROM_SHARED,
    completing_on,
    deliver,
    in_ranks,
    mbarrier_at,
    number,
)
from nvvm_lsp.simulator.instructions.floats import OUT_OF_BOUNDS_NAN
from nvvm_lsp.simulator.launch import Note
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory import access, tensor_maps
from nvvm_lsp.simulator.memory.tensor_maps import CHUNK, FIELDS, SWIZZLES
from nvvm_lsp.simulator.numbers.formats import FORMATS, narrowed, wide
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, UnsupportedError, instruction
from nvvm_lsp.simulator.ptx.tree import Address
from nvvm_lsp.simulator.types import B16, S32, TYPES, Array, DataType, as_bytes, from_bytes

_MAP_ALIGNMENT, _TILE_ALIGNMENT = 64, 128
_MAP_PIECES = np.arange(0, tensor_maps.SIZE, CHUNK)
_READING_MAP = Manner(is_tensor_map=True)


class _Tile(NamedTuple):
    """A box, in pieces that lie wholly inside the tensor or wholly outside."""

    type: DataType
    piece: int  # bytes
    in_tensor: Array  # the global address of each
    is_inside: Array
    in_tile: Array  # its shared address
    fills_with_nan: bool

    @property
    def size(self) -> int:
        return self.piece * len(self.is_inside)


def _read_map(thread: Threads, address: Array) -> np.void:
    (part,) = access.locate(thread, "generic", address, CHUNK, alignment=_MAP_ALIGNMENT)
    if part.storage.space in ("shared", "local"):
        message = f"{thread.first} takes a tensor map from {part.storage.space} memory, which TMA cannot read"
        if part.storage.space == "local":
            message += "; an argument that is passed by value is copied there unless it is a grid constant"
            note = Note(thread.wave.grid.kernel.line, "the kernel's arguments")
            raise thread.stop(rules.WRONG_SPACE, message, note)
        raise thread.stop(rules.WRONG_SPACE, f"{message}; copy it to global memory")
    data = access.load(thread, "generic", address[:, None] + _MAP_PIECES, CHUNK, _READING_MAP)
    fields: np.void = np.frombuffer(thread.certain(data, "a tensor map", is_fatal=True, axes=3).tobytes(), FIELDS)[0]
    return fields


def _check_map(thread: Threads, fields: np.void, rank: int) -> DataType:
    """Returns the type of its elements."""
    if not fields["global_address"] or fields["rank"] >= tensor_maps.MOST_DIMENSIONS or fields["unused"].any():
        raise thread.stop(rules.TENSOR_MAP, f"{thread.first} points to something that is no tensor map")
    has_own_layout = (
        fields["interleave_layout"] or fields["swizzle_atomicity"] > 1 or fields["swizzle_mode"] >= len(SWIZZLES)
    )
    if has_own_layout or fields["elemtype"] >= len(tensor_maps.ELEMENT_TYPES):
        message = "a tensor map with interleaving, elements below a byte, or a swizzle of 96 bytes or of other pieces"
        raise thread.stop(rules.UNSUPPORTED, f"{message} than 16 or 32 bytes cannot be simulated")
    type_, box, strides = (
        TYPES[tensor_maps.ELEMENT_TYPES[fields["elemtype"]]],
        fields["box_dim"],
        fields["global_stride"],
    )
    why = tensor_maps.broken_rule(
        box[:rank].tolist(), strides[: rank - 1].tolist(), type_.size, SWIZZLES[fields["swizzle_mode"]]
    )
    if fields["rank"] + 1 != rank:
        why = f"it has {fields['rank'] + 1} dimensions, and this copy {rank}"
    if why:
        raise thread.stop(rules.TENSOR_MAP, f"the tensor map of {thread.first} does not fit{thread.when}: {why}")
    return type_


def _tile(thread: Threads, fields: np.void, corner: list[int], start: Array, rank: int) -> _Tile:
    """Beyond `rank`, the corner lists the rows of a gather or a scatter."""
    type_, box, sizes = _check_map(thread, fields, rank), fields["box_dim"].tolist(), fields["global_dim"].tolist()
    if (first := corner[0] * type_.size) % CHUNK:
        message = (
            f"{thread.first} starts a box at byte {first} of a row{thread.when}, which must be a multiple of {CHUNK}"
        )
        raise thread.stop(rules.ALIGNMENT, message)
    piece = type_.size if sizes[0] * type_.size % CHUNK else CHUNK
    columns = first + np.arange(0, box[0] * type_.size, piece)
    addresses, is_inside = columns + int(fields["global_address"]), (columns >= 0) & (columns < sizes[0] * type_.size)
    for axis in range(1, rank):
        step = max(int(fields["element_stride"][axis]), 1)
        indices = np.array(corner[1:]) if len(corner) > rank else corner[axis] + np.arange(0, box[axis], step)
        addresses = np.add.outer(indices * int(fields["global_stride"][axis - 1]), addresses)
        is_inside = np.logical_and.outer((indices >= 0) & (indices < sizes[axis]), is_inside)
    swizzle = SWIZZLES[fields["swizzle_mode"]]
    if (pitch := len(columns) * piece) < swizzle and addresses.size > len(columns):
        message = f"a box whose rows have {pitch} bytes, fewer than its swizzle of {swizzle}, cannot be simulated"
        raise thread.stop(rules.UNSUPPORTED, message)
    plain = start[0] + np.add.outer(np.arange(addresses.size // len(columns)) * pitch, columns - first).ravel()
    in_tile = tensor_maps.swizzled(plain, swizzle, CHUNK << int(fields["swizzle_atomicity"]))
    return _Tile(type_, piece, addresses.ravel(), is_inside.ravel(), in_tile, bool(fields["fill_mode"]))


def _gather(thread: Threads, tile: _Tile, manner: Manner) -> Array:
    found = access.load(thread, "global", tile.in_tensor[None, tile.is_inside], tile.piece, manner)
    if tile.type.name == "tf32":
        found = from_bytes(narrowed(wide(from_bytes(found, np.float32)), FORMATS["tf32"]), np.uint8)
    fill = np.resize(as_bytes(np.array(OUT_OF_BOUNDS_NAN * tile.fills_with_nan, np.uint16)), tile.piece)
    data = np.broadcast_to(fill, (*found.shape[:-2], len(tile.is_inside), tile.piece)).copy()
    data[..., tile.is_inside, :] = found
    return data


@instruction("cp.async.bulk.tensor", "cp.reduce.async.bulk.tensor")
def compile_tensor_copy(op: Instruction) -> Action:
    is_load, _, reduction = op.space() == "shared", op.space(), op.choice(*atomics.REDUCTIONS)
    rank = int(op.choice("1d", "2d", "3d", "4d", "5d")[:1] or 0)
    op.choice("tile", "tile::gather4", "tile::scatter4")
    op.ignore("bulk_group", COMPLETION, "cta_group::1", *loads.CACHE_HINTS)
    ranks = op.source(3, B16) if op.has("multicast::cluster") else None
    op.refuse_other_modifiers()
    place, tile_start = op.operands[is_load], op.address(int(not is_load))
    if not (rank and isinstance(place, Address) and len(place.rest) == 1):
        raise UnsupportedError("it needs a tensor map and its coordinates")
    map_address, corner, signal = op.address(place), op.sources(place.rest[0], S32), op.address(2) if is_load else None

    def run(threads: Threads) -> None:
        for _, thread in threads.each():
            start, fields = tile_start(thread), _read_map(thread, map_address(thread))
            coordinates = thread.certain(corner(thread), "an address", is_fatal=True, axes=2)[0].tolist()
            access.locate(thread, "shared", start, CHUNK, is_write=is_load, alignment=_TILE_ALIGNMENT)
            tile = _tile(thread, fields, coordinates, start & 0xFFFFFFFF, rank)
            if signal is None:
                data = access.load(thread, "shared", tile.in_tile[None, tile.is_inside], tile.piece, FROM_SHARED)
                how = (reduction, tile.type) if reduction else None
                deliver(thread, "global", tile.in_tensor[None, tile.is_inside], data, Manner(Work.BULK_WRITE), how)
                continue
            loaded, mask = None, number(thread, ranks, "a mask") if ranks else None
            for targets, own_signal in in_ranks(thread, mask, tile.in_tile[None], signal(thread)):
                barrier = mbarrier_at(thread, "shared", own_signal)
                loaded = _gather(thread, tile, completing_on(barrier)) if loaded is None else loaded
                access.store(thread, "shared", targets, loaded, completing_on(barrier))
                thread.wave.mbarriers.bring(barrier, thread, tile.size)

    return run


@instruction("tensormap.replace")
def compile_replace(op: Instruction) -> Action:
    op.ignore("tile", "b1024")
    name, space, type_ = op.choice(*tensor_maps.PLACES), op.space(), op.type()
    dtype, offset = tensor_maps.PLACES[name]
    offset += dtype.base.itemsize * op.constant(1) if dtype.shape else 0
    address, value = op.address(0), op.source(len(op.operands) - 1, type_)

    def run(threads: Threads) -> None:
        access.locate(threads, space, address(threads), tensor_maps.SIZE, is_write=True)
        access.store(threads, space, address(threads) + offset, as_bytes(value(threads).astype(dtype.base)))

    return run


@instruction("tensormap.cp_fenceproxy")
def compile_publish(op: Instruction) -> Action:
    op.needs_whole()
    op.ignore("global", "shared::cta", "tensormap::generic", "release", *loads.SCOPES)
    target, source = op.address(0), op.address(1)

    def run(threads: Threads) -> None:
        first = threads.part(threads.lanes == 0)
        data = access.load(first, "shared", source(first)[:, None] + _MAP_PIECES, CHUNK)
        access.store(first, "global", target(first)[:, None] + _MAP_PIECES, data)
        threads.wave.order.meet_in_warps(threads.rows, None)

    return run
