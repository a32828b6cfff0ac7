"""The shapes and types of `wgmma.mma_async`."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.catalog.chips import only
from nvvm_lsp.dialects.nvvm.matrix.fragments import FLOAT8, INT8

WGMMA = only("sm_90a", ptx=80)
MIXED_SIGNS = only("sm_90a", ptx=84)  # s8 by u8, or u8 by s8
ROWS = 64
WARPGROUP_SIZE = 128


class WgmmaForm(NamedTuple):
    """A and B may each have any of the multiplicand types."""

    multiplicands: tuple[str, ...]
    accumulators: tuple[str, ...]
    k: int
    widths: tuple[int, ...]  # the values of n
    transposes: bool = False  # whether A can be column-major and B row-major


FLOAT_WIDTHS = tuple(range(8, 257, 8))
INTEGER_WIDTHS = (8, 16, 24, *range(32, 257, 16))

# What PTX has, by A's type.
FORMS = {
    element: form
    for form in (
        WgmmaForm(("f16",), ("f32", "f16"), 16, FLOAT_WIDTHS, transposes=True),
        WgmmaForm(("bf16",), ("f32",), 16, FLOAT_WIDTHS, transposes=True),
        WgmmaForm(("tf32",), ("f32",), 8, FLOAT_WIDTHS),
        WgmmaForm(FLOAT8, ("f32", "f16"), 32, FLOAT_WIDTHS),
        WgmmaForm(INT8, ("s32",), 32, INTEGER_WIDTHS),
        WgmmaForm(("b1",), ("s32",), 256, INTEGER_WIDTHS),
    )
    for element in form.multiplicands
}

# What `mlir-opt` accepts before MLIR 24.
ACCEPTED = FORMS | {"bf16": FORMS["bf16"]._replace(accumulators=("f32", "f16"))}
