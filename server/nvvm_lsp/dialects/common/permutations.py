"""Affine maps that only pick and reorder dimensions."""

from __future__ import annotations

from nvvm_lsp.ir.affine import AffineExpr, linear_form
from nvvm_lsp.ir.attributes import AffineMap


def _picked(result: AffineExpr) -> int | None:
    match list((linear_form(result) or {}).items()):
        case [(term, 1)] if term and term.kind == "d":
            return term.position
    return None


def picked_dimensions(map_: AffineMap) -> list[int | None]:
    """For each result, the dimension that it is; None for any other expression."""
    return [_picked(result) for result in map_.results]
