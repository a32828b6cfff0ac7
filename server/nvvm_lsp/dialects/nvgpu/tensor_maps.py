"""The tensor-map descriptor type: its options, and what MLIR asks of it and of the tiles that it describes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu.memory import check_shared, dimensions, element_bits
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import POINTER, DialectType, MemRefType, Type
from nvvm_lsp.ir.wording import counted

family = Family()
SWIZZLE_BYTES = {"swizzle_32b": 32, "swizzle_64b": 64, "swizzle_128b": 128}
_LONGEST_SIDE = 256
_ROW_ALIGNMENT = 16

family.cases(
    "TensorMapSwizzleKind",
    {
        "none": "Rows lie in shared memory as they do in the tensor.",
        "swizzle_32b": "The 16-byte chunks of each 32-byte row are permuted, to avoid bank conflicts.",
        "swizzle_64b": "The 16-byte chunks of each 64-byte row are permuted, to avoid bank conflicts.",
        "swizzle_128b": "Chunk `c` of 128-byte row `r` lies at chunk `c xor (r mod 8)`. The warpgroup ops need this.",
    },
)
family.cases(
    "TensorMapL2PromoKind",
    {
        "none": "A miss in L2 fetches no more than it needs.",
        **{f"l2promo_{size}b": f"A miss in L2 fetches {size} bytes from memory at once." for size in (64, 128, 256)},
    },
)
family.cases(
    "TensorMapOOBKind",
    {
        "zero": "Elements outside the tensor are loaded as zero.",
        "nan": "Elements outside the tensor are loaded as a special NaN, which tensor cores treat as zero.",
    },
)
family.cases(
    "TensorMapInterleaveKind",
    {
        "none": "A plain strided tensor; the only layout that nvgpu copies.",
        "interleave_16b": "Channels are stored in groups of 16 bytes, as in NC/8HWC8 for f16.",
        "interleave_32b": "Channels are stored in groups of 32 bytes, as in NC/16HWC16 for f16.",
    },
)


def example_map(tile: str, swizzle: str = "none", interleave: str = "none") -> str:
    options = f"swizzle = {swizzle}, l2promo = none, oob = zero, interleave = {interleave}"
    return f"!nvgpu.tensormap.descriptor<tensor = {tile}, {options}>"


def example_store(box: str = "memref<8x32xf32, 3>", tile: str = "", coordinates: str = "%i, %i", **options: str) -> str:
    """A whole file for a rule's manual."""
    return (
        f"!map = {example_map(box, **options)}\n"
        f"func.func @example(%tile: {tile or box}, %map: !map, %i: index) {{\n"
        f"  nvgpu.tma.async.store %tile to %map[{coordinates}] : {tile or box} -> !map\n"
        "  return\n}"
    )


MAP_INTERLEAVE = Rule(
    "mlir/tensor-map-interleave",
    "nvgpu has no support for interleaved tensors: a tensor map that an op uses says `interleave = none`.",
    wrong=example_store(interleave="interleave_16b"),
    right=example_store(),
)
MAP_BOX = Rule(
    "mlir/tensor-map-box",
    "The `tensor` of a tensor map is the box that one copy moves. Each of its sizes is static, and from 1 to 256. "
    "With a swizzle, a row is as many bytes as the swizzle names; in a copy, it is always a multiple of 16 bytes.",
    wrong=example_store(swizzle="swizzle_64b"),
    right=example_store(swizzle="swizzle_128b"),
)
MAP_TILE = Rule(
    "mlir/tensor-map-tile",
    "A TMA copy moves one whole box, so the memref has the shape and the element type of the tensor map's `tensor`.",
    wrong=example_store(tile="memref<16x32xf32, 3>"),
    right=example_store(),
)


class TensorMap(NamedTuple):
    box: MemRefType
    swizzle: str
    interleave: str

    @staticmethod
    def of(type_: Type) -> TensorMap:
        assert isinstance(type_, DialectType)
        return TensorMap(type_["tensor"], type_["swizzle"].cases[0], type_["interleave"].cases[0])

    @property
    def row_bytes(self) -> int:
        return (dimensions(self.box)[-1] or 0) * element_bits(self.box.element) // 8


@family.type_conversion("nvgpu.tensormap.descriptor")
def _convert_tensormap_descriptor(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    """The generic address of a `CUtensorMap`."""
    return POINTER


def check_map(tensor_map: TensorMap, span: Span) -> Findings:
    box, swizzle, interleave = tensor_map
    if interleave != "none":
        yield MAP_INTERLEAVE.at(span, f"nvgpu cannot use a tensor map with `{interleave}`, only `interleave = none`")
    yield from check_shared(box, span, "a tensor map's `tensor`")
    for size in dimensions(box):
        if size is None or not 1 <= size <= _LONGEST_SIDE:
            message = f"each size of a tensor map's box must be a constant from 1 to {_LONGEST_SIDE}"
            yield MAP_BOX.at(span, f"{message}, but {box} has {'`?`' if size is None else size}")
    if len(dimensions(box)) > 1 and swizzle in SWIZZLE_BYTES:
        yield from _check_measurable(box, span)
        if tensor_map.row_bytes != SWIZZLE_BYTES[swizzle]:
            found = f"a row of {box} has {counted(tensor_map.row_bytes, 'byte')}"
            yield MAP_BOX.at(span, f"`{swizzle}` needs rows of {SWIZZLE_BYTES[swizzle]} bytes, but {found}")


def check_tile(tensor_map: TensorMap, map_span: Span, tile: MemRefType, span: Span) -> Findings:
    """Checks the shared-memory side of a copy against its tensor map."""
    box = tensor_map.box
    if tile.element != box.element:
        yield MAP_TILE.at(span, f"the tensor map moves {box.element}, but this memref holds {tile.element}")
    yield from check_shared(tile, span, "the tile of a TMA copy")
    if tile.shape != box.shape:
        yield MAP_TILE.at(span, f"the tile must have the shape of the tensor map's box, {box}, but is {tile}")
    if not dimensions(box):
        yield MAP_BOX.at(map_span, f"a tensor map's box needs at least one dimension, and {box} has none")
    yield from _check_measurable(box, map_span)
    if tensor_map.row_bytes % _ROW_ALIGNMENT:
        found = f"a row of {box} has {counted(tensor_map.row_bytes, 'byte')}"
        yield MAP_BOX.at(map_span, f"a TMA copy moves rows that are a multiple of {_ROW_ALIGNMENT} bytes, but {found}")


def _check_measurable(box: MemRefType, span: Span) -> Findings:
    if not element_bits(box.element):
        yield MAP_BOX.at(span, f"a tensor map's box holds integers or floats of a fixed width, not {box.element}")
