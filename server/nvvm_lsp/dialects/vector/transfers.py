"""Transfers between memory and a vector, in any order of dimensions and past the memory's end."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.indexing import check_index_count
from nvvm_lsp.dialects.common.permutations import picked_dimensions
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector.rules import ELEMENT, extents, type_span, vector_of
from nvvm_lsp.dialects.vector.transfer_lowering import lower_read, lower_write
from nvvm_lsp.dialects.vector.transfer_maps import mask_extents, mask_extents_for, vector_name
from nvvm_lsp.dialects.vector.values import vector_type
from nvvm_lsp.ir.affine import AffineInput, linear_form
from nvvm_lsp.ir.attributes import UNKNOWN_ATTRIBUTE, AffineMap, ArrayAttr, Attribute, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, shape_of, strided_layout
from nvvm_lsp.ir.types import I1, UNKNOWN, MemRefType, ShapedType, TensorType, Type, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

_READ = "%part = vector.transfer_read %tile[%at, %at], %zero {{in_bounds = {}}} : memref<8x8xf32>, vector<2x4xf32>"
TRANSFER = Rule(
    "mlir/vector-transfer",
    "A transfer's `permutation_map` takes the memory's dimensions, and has one result for each of the vector's: a "
    "dimension, each at most once, or in a read 0, which broadcasts. `in_bounds` has one entry for each result, and "
    "a mask has the vector's sizes in the memory's order.",
    given="%tile: memref<8x8xf32>, %at: index, %zero: f32",
    wrong=_READ.format("[true]"),
    right=_READ.format("[true, true]"),
)

read = family.op(
    "vector.transfer_read",
    "Reads a box of elements, starting at the indices. Those past the end, or masked off, become the padding value. "
    "Each dimension that is not marked `in_bounds` costs a check.",
)
write = family.op(
    "vector.transfer_write",
    "Writes a box of elements, starting at the indices. Those past the end, or masked off, are skipped. Each "
    "dimension that is not marked `in_bounds` costs a check.",
)
read.lowering(lower_read)
write.lowering(lower_write)


def _transferred_rank(base: Type, vector: Type) -> int:
    """The vector's dimensions that are not those of the memory's elements."""
    return len(extents(vector)) - len(extents(element_of(base)))


def _default_map(base: Type, vector: Type) -> Attribute:
    """The vector lies along the last dimensions. Where there are too few, the rules say so."""
    shape = shape_of(base)
    if shape is None or not isinstance(vector, VectorType):
        return UNKNOWN_ATTRIBUTE
    first = max(len(shape) - _transferred_rank(base, vector), 0)
    return AffineMap(len(shape), 0, tuple(AffineInput("d", position) for position in range(first, len(shape))))


def _read_ending(p: OpParser, *typed: str) -> None:
    """Reads a transfer from its optional mask on. `typed` names the two values whose types are written."""
    masked = p.accept(",") and p.operand("mask")
    p.attribute_dictionary()
    for separator, name in zip(":,", typed, strict=True):
        p.expect(separator)
        found, span = p.type_for(name)
        if name == "base" and isinstance(found, ShapedType) and (found.shape is None or isinstance(found, VectorType)):
            p.reader.reject(f"a transfer needs a ranked memref or tensor, not {found}", span or p.name_span)
    base, vector = p.type_of("base"), p.type_of(vector_name(p.spec.name))
    map_ = p.attributes.setdefault("permutation_map", _default_map(base, vector))
    results = len(map_.results) if isinstance(map_, AffineMap) else 0
    p.attributes.setdefault("in_bounds", ArrayAttr((IntegerAttr(0, I1),) * results))
    known = isinstance(map_, AffineMap) and isinstance(vector, VectorType)
    mask = vector_of(mask_extents_for(vector, map_), I1) if known and isinstance(map_, AffineMap) else UNKNOWN
    p.add_types("mask", [mask] if masked else [])


read.form("$base `[` $indices `]` `,` $padding attr-dict `:` type($base) `,` type($vector)")


@read.syntax
def _parse_read(p: OpParser) -> None:
    p.operand("base")
    p.operands("indices", "[")
    p.expect(",")
    p.operand("padding")
    _read_ending(p, "base", "vector")
    base = p.type_of("base")
    p.add_types("padding", [base.element if isinstance(base, ShapedType) else UNKNOWN])


write.form("$valueToStore `,` $base `[` $indices `]` attr-dict `:` type($valueToStore) `,` type($base)")


@write.syntax
def _parse_write(p: OpParser) -> None:
    p.operand("valueToStore")
    p.expect(",")
    p.operand("base")
    p.operands("indices", "[")
    _read_ending(p, "valueToStore", "base")
    base = p.type_of("base")
    gives_tensor = isinstance(base, TensorType) or (not isinstance(base, MemRefType) and bool(p.result_names))
    p.add_types("result", p.types["base"] if gives_tensor else [])


def _row_bits(type_: Type) -> int:
    """0 where only a data layout knows."""
    return (bit_width(element_of(type_)) or 0) * (extents(type_) or [(1, False)])[-1][0]


def _check_elements(op: Statement) -> Findings:
    base, name = op.type_of("base"), vector_name(op.name)
    element, vector = element_of(base), vector_type(op, name)
    if _row_bits(element) and _row_bits(vector) % _row_bits(element):
        yield ELEMENT.at(type_span(op, name), f"a row of {vector} is not a whole number of {element} elements")
    if _transferred_rank(base, vector) < 0:
        yield ELEMENT.at(type_span(op, name), f"{vector} has fewer dimensions than one element, {element}")
    if op.has("mask") and isinstance(element, VectorType):
        yield TRANSFER.at(op.span_of("mask"), f"a transfer of {element} elements cannot have a mask")
    if op.has("padding") and op.type_of("padding") != element:
        yield ELEMENT.at(type_span(op, "padding"), f"the padding must be {element}, not {op.type_of('padding')}")


def _check_map(op: Statement) -> Findings:
    base, vector = op.type_of("base"), op.type_of(vector_name(op.name))
    map_, span = op.attribute("permutation_map", AffineMap), op.span_of("permutation_map")
    rank, wanted = len(shape_of(base) or ()), _transferred_rank(base, vector)
    if len(map_.results) != wanted and "permutation_map" not in op.attribute_spans:
        message = f"{vector} has more dimensions than {base}, so this needs a `permutation_map`"
        yield TRANSFER.at(type_span(op, vector_name(op.name)), message)
    if len(map_.results) != wanted:
        yield TRANSFER.at(span, f"the map needs {counted(wanted, 'result')} for {vector}, not {len(map_.results)}")
    if map_.symbols or map_.dimensions != rank:
        yield TRANSFER.at(span, f"the map must take the {counted(rank, 'dimension')} of {base}, and no symbol")
    along = picked_dimensions(map_)
    for result, dimension in zip(map_.results, along, strict=True):
        if dimension is None and linear_form(result) != {}:
            yield TRANSFER.at(span, f"each result of the map is one dimension or 0, which `{result}` is not")
        if dimension is None and op.name == "vector.transfer_write":
            yield TRANSFER.at(span, "a write cannot broadcast, so its map cannot have a 0")
        if dimension is not None and along.count(dimension) > 1:
            yield TRANSFER.at(span, f"the map names `{result}` twice")
    if (given := len(op.attribute("in_bounds", ArrayAttr).items)) != wanted:
        message = f"`in_bounds` needs {counted(wanted, 'entry', 'entries')} for {vector}, not {given}"
        yield TRANSFER.at(op.span_of("in_bounds"), message)


@(read | write).rule
def _check_transfer(op: Statement) -> Findings:
    base = op.type_of("base")
    if isinstance(base, VectorType) or shape_of(base) is None:
        yield TRANSFER.at(type_span(op, "base"), f"a transfer needs a ranked memref or tensor, not {base}")
    if op.has("masked"):
        yield TRANSFER.at(op.key_spans["masked"], "`masked` is gone; `in_bounds` says the opposite for each dimension")
    yield from check_index_count(op, "base", "indices")
    yield from _check_elements(op)
    yield from _check_map(op)
    if op.has("mask") and op.type_of("mask") != (wanted := vector_of(mask_extents(op), I1)):
        yield TRANSFER.at(type_span(op, "mask"), f"the mask must be {wanted}, not {op.type_of('mask')}")


@(read | write).variant_limits
def _transfer_limits(op: Statement) -> Iterator[limits.Limit]:
    if _is_in_bounds(op) and not op.has("mask") and isinstance(op.type_of("base"), MemRefType):
        yield limits.element("base", writes=op.has("valueToStore"))


@(read | write).variant_effects
def _transfer_effects(op: Statement) -> Iterator[effects.Effect]:
    base, vector, clipped = op.type_of("base"), op.type_of(vector_name(op.name)), not _is_in_bounds(op)
    if not isinstance(base, MemRefType):
        return
    layout, map_ = strided_layout(base), op.attribute("permutation_map", AffineMap)
    is_row = layout and layout.strides[-1:] == (1,) and picked_dimensions(map_) == [map_.dimensions - 1]
    width = 0 if op.has("mask") else effects.bytes_in_a_row(vector if is_row and not clipped else base.element)
    if op.has("valueToStore"):
        yield effects.Writes("base", "indices", width, clipped=clipped, value="valueToStore")
    else:
        yield effects.Reads("base", "indices", width, clipped=clipped)


def _is_in_bounds(op: Statement) -> bool:
    return op.has("in_bounds") and all(op.integers("in_bounds"))
