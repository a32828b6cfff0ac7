"""The shapes and types of the `wmma` ops. Each that `mlir-opt` accepts has an instruction, in every layout."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import Requirement, since
from nvvm_lsp.dialects.nvvm.matrix.fragments import F16X2, INT8, WARP_SIZE, Fragment, Shape, fragment
from nvvm_lsp.ir.records import Record


class WmmaForm(Record):
    shape: Shape
    multiplicand: str  # of both A and B
    accumulator: str
    requires: Requirement


_SQUARE, _TALL, _WIDE = Shape(16, 16, 16), Shape(32, 8, 16), Shape(8, 32, 16)

FORMS = (
    *[
        WmmaForm(shape, "f16", accumulator, since(70, ptx=60 if shape == _SQUARE else 61))
        for shape in (_SQUARE, _TALL, _WIDE)
        for accumulator in ("f16", "f32")
    ],
    *[WmmaForm(shape, element, "s32", since(72, ptx=63)) for shape in (_SQUARE, _TALL, _WIDE) for element in INT8],
    WmmaForm(Shape(16, 16, 8), "tf32", "f32", since(80, ptx=70)),
    WmmaForm(Shape(8, 8, 4), "f64", "f64", since(80, ptx=70)),
)
PRODUCTS = {(form.shape, form.multiplicand, form.accumulator): form.requires for form in FORMS}

# By matrix ("a", "b", or "c" for the accumulator), then by element type, then by shape.
MATRICES: dict[str, dict[str, dict[Shape, Requirement]]] = {"a": {}, "b": {}, "c": {}}
for _form in FORMS:
    for _matrix, _element in (("a", _form.multiplicand), ("b", _form.multiplicand), ("c", _form.accumulator)):
        MATRICES[_matrix].setdefault(_element, {})[_form.shape] = _form.requires


def extent(shape: Shape, matrix: str) -> tuple[int, int]:
    """The rows and columns of one matrix of a shape."""
    return {"a": (shape.m, shape.k), "b": (shape.k, shape.n), "c": (shape.m, shape.n)}[matrix]


def shapes_with_extent(matrix: str, element: str, rows: int, columns: int) -> list[Shape]:
    """The shapes in which one matrix has that size."""
    return [shape for shape in MATRICES[matrix].get(element, ()) if extent(shape, matrix) == (rows, columns)]


def wmma_fragment(shape: Shape, matrix: str, element: str) -> Fragment:
    if element == "f16" and matrix != "c":  # the threads hold copies, so the size does not follow from the shape
        return Fragment(8, F16X2)
    rows, columns = extent(shape, matrix)
    return fragment(element, rows * columns // WARP_SIZE)
