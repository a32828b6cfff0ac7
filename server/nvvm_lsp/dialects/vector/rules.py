"""Rules that several of the vector dialect's families share."""

from __future__ import annotations

from collections.abc import Iterable

from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import Type, VectorType

SHAPE = Rule(
    "mlir/vector-shape",
    "The shape of a vector does not fit the op's other operands, its attributes or its result.",
    given="%tile: vector<2x4xf32>",
    wrong="%flat = vector.shape_cast %tile : vector<2x4xf32> to vector<6xf32>",
    right="%flat = vector.shape_cast %tile : vector<2x4xf32> to vector<8xf32>",
)
POSITION = Rule(
    "mlir/vector-position",
    "A constant position lies outside the vector, or there are more or fewer positions than the op needs. Positions "
    "count from 0.",
    given="%pair: vector<2xf32>",
    wrong="%last = vector.extract %pair[2] : f32 from vector<2xf32>",
    right="%last = vector.extract %pair[1] : f32 from vector<2xf32>",
)
ELEMENT = Rule(
    "mlir/vector-element-type",
    "The vector's elements are not of the type that the op needs: that of the memory it is moved to or from, or one "
    "that the combining kind works on.",
    given="%row: memref<64xf16>, %at: index",
    wrong="%part = vector.load %row[%at] : memref<64xf16>, vector<4xf32>",
    right="%part = vector.load %row[%at] : memref<64xf16>, vector<4xf16>",
)

# A size, and whether it is scalable.
Extent = tuple[int, bool]


def extents(type_: Type) -> list[Extent]:
    """A scalar has none."""
    if not isinstance(type_, VectorType):
        return []
    return [(size, dimension in type_.scalable) for dimension, size in enumerate(type_.shape)]


def vector_of(dimensions: Iterable[Extent], element: Type) -> VectorType:
    listed = list(dimensions)
    scalable = frozenset(dimension for dimension, (_, scales) in enumerate(listed) if scales)
    return VectorType(tuple(size for size, _ in listed), element, scalable)


def vector_or_scalar(dimensions: list[Extent], element: Type) -> Type:
    return vector_of(dimensions, element) if dimensions else element


def type_span(op: Statement, name: str) -> Span:
    return op.operand(name).type_span if name in op.operand_groups else op.span_of(name)


def check_result(op: Statement, wanted: Type) -> Findings:
    if op.result.type != wanted:
        fix = str(wanted) if op.result.span != op.name_span else None
        yield SHAPE.at(op.result.span, f"`{op.name}` gives {wanted} here, not {op.result.type}", fix=fix)
