"""How a transfer's `permutation_map` ties the vector's dimensions to the memory's."""

from __future__ import annotations

from nvvm_lsp.dialects.common.permutations import picked_dimensions
from nvvm_lsp.dialects.vector.rules import Extent, extents
from nvvm_lsp.ir.attributes import AffineMap
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import Type


def vector_name(op_name: str) -> str:
    return "vector" if op_name == "vector.transfer_read" else "valueToStore"


def masked_dimensions(map_: AffineMap) -> list[int]:
    """A mask has the memory's order of dimensions, and none for a broadcast. These are the vector's in that order."""
    along = picked_dimensions(map_)
    return [dimension for _, dimension in sorted((at, n) for n, at in enumerate(along) if at is not None)]


def mask_extents_for(vector: Type, map_: AffineMap) -> list[Extent]:
    sizes = extents(vector)
    return [sizes[dimension] for dimension in masked_dimensions(map_) if dimension < len(sizes)] or [(1, False)]


def mask_extents(op: Statement) -> list[Extent]:
    return mask_extents_for(op.type_of(vector_name(op.name)), op.attribute("permutation_map", AffineMap))
