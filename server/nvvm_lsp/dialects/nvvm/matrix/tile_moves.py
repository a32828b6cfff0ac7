"""`ldmatrix`, `stmatrix` and `movmatrix`: their tiles, and the calls. `mlir-opt` accepts exactly those that PTX has."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.catalog.chips import Requirement, families, no_chip, since
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.nvvm.matrix.fragments import Fragment, as_registers
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.types import I32
from nvvm_lsp.ir.wording import one_of


class Tile(Record):
    m: int
    n: int

    def __str__(self) -> str:
        return f"m{self.m}n{self.n}"


class TileForm(Record):
    elements: tuple[str, ...]
    layouts: tuple[str, ...]  # "col" transposes
    counts: tuple[int, ...]  # of tiles in one instruction
    requires: Requirement
    registers: int = 1  # for each tile


M8N8 = Tile(8, 8)
_PADDED = ("b8x16.b6x16_p32", "b8x16.b4x16_p64")
_BYTE_TILES = families(100, 110, 120, ptx=86)

LOAD_FORMS = {
    M8N8: TileForm(("b16",), ("row", "col"), (1, 2, 4), since(75, ptx=65)),
    Tile(8, 16): TileForm(_PADDED, ("row",), (1, 2, 4), _BYTE_TILES),
    Tile(16, 16): TileForm(("b8", *_PADDED), ("col",), (1, 2), _BYTE_TILES, registers=2),
}
STORE_FORMS = {
    M8N8: TileForm(("b16",), ("row", "col"), (1, 2, 4), since(90, ptx=78)),
    Tile(16, 8): TileForm(("b8",), ("col",), (1, 2, 4), _BYTE_TILES),
}
TRANSPOSE_FORMS = {M8N8: TileForm(("b16",), ("col",), (1,), since(75, ptx=78))}


class TileMove(Record):
    """A load or store of several tiles."""

    tiles: int
    layout: str = "row"
    tile: Tile = M8N8
    element: str = "b16"

    @property
    def suffix(self) -> str:
        return f"sync.aligned.{self.tile}.x{self.tiles}{'.trans' * (self.layout == 'col')}.{self.element}"


def ldmatrix_requirement(move: TileMove) -> Requirement:
    """The tile must be one of `LOAD_FORMS`, with one of its layouts and elements."""
    form = LOAD_FORMS[move.tile]
    if move.tiles not in form.counts:
        return no_chip(f"ldmatrix loads {one_of(form.counts)} {move.tile} tiles, not {move.tiles}")
    return form.requires


def loaded_registers(move: TileMove) -> Fragment:
    return Fragment(move.tiles * LOAD_FORMS[move.tile].registers, I32)


def emit_ldmatrix(emit: Emitter, move: TileMove, address: LlvmValue) -> LlvmValue:
    """Emits the load, and returns one i32 or a struct of several."""
    if reason := ldmatrix_requirement(move).reason:
        raise CannotLowerError(reason)
    return emit.intrinsic(f"llvm.nvvm.ldmatrix.{move.suffix}", [address], loaded_registers(move).result)


def emit_stmatrix(emit: Emitter, move: TileMove, address: LlvmValue, registers: Sequence[LlvmValue]) -> None:
    values = as_registers(emit, registers, Fragment(move.tiles, I32), "the tiles")
    emit.intrinsic(f"llvm.nvvm.stmatrix.{move.suffix}", [address, *values])
