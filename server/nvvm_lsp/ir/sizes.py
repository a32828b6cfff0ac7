"""How many bytes a value takes in the memory of an NVPTX device. Every answer is None where the type does not say."""

from __future__ import annotations

import math

from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.type_facts import TENSOR_MEMORY, bit_width, strided_layout
from nvvm_lsp.ir.types import INDEX, ArrayType, ComplexType, MemRefType, PointerType, StructType, Type, VectorType


class Layout(Record):
    size: int  # with the padding after it
    alignment: int


def layout_of(type_: Type) -> Layout | None:
    match type_:
        case ArrayType(count, element):
            inner = layout_of(element)
            return inner and Layout(count * inner.size, inner.alignment)
        case ComplexType(element):
            return layout_of(ArrayType(2, element))
        case StructType():
            fields = _field_layouts(type_)
            if fields is None:
                return None
            alignment = max((field.alignment for field in fields), default=1)
            return Layout(rounded_up(packed_size(fields), alignment), alignment)
        case VectorType(shape, element, scalable):
            bits = _scalar_bits(element)
            if bits is None or scalable:
                return None
            row = _power_of_two_bytes(bits * (shape[-1] if shape else 1))
            return Layout(row * math.prod(shape[:-1]), row)
    bits = _scalar_bits(type_)
    return None if bits is None or bits > 128 else Layout(_power_of_two_bytes(bits), _power_of_two_bytes(bits))


def size_of(type_: Type) -> int | None:
    layout = layout_of(type_)
    return layout.size if layout else None


def field_offset(struct: StructType, position: int) -> int | None:
    fields = _field_layouts(struct)
    if fields is None or not 0 <= position < len(fields):
        return None
    return rounded_up(packed_size(fields[:position]), fields[position].alignment)


def buffer_layout(memref: MemRefType) -> Layout | None:
    """The layout of the bytes from a memref's first element to its last."""
    element, layout = layout_of(memref.element), strided_layout(memref)
    if element is None or layout is None or memref.shape is None:
        return None
    last = 0
    for size, stride in zip(memref.shape, layout.strides, strict=False):
        if size is None or stride is None or stride < 0:
            return None
        last += (size - 1) * stride
    return Layout(0 if 0 in memref.shape else (last + 1) * element.size, element.alignment)


def packed_size(parts: list[Layout]) -> int:
    """The bytes that the parts take, if each follows the one before as closely as its alignment allows."""
    end = 0
    for part in parts:
        end = rounded_up(end, part.alignment) + part.size
    return end


def rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _field_layouts(struct: StructType) -> list[Layout] | None:
    if struct.opaque or (struct.name is not None and not struct.fields):
        return None
    fields = [layout for field in struct.fields if (layout := layout_of(field))]
    if len(fields) != len(struct.fields):
        return None
    return [Layout(field.size, 1) for field in fields] if struct.packed else fields


def _scalar_bits(type_: Type) -> int | None:
    if isinstance(type_, PointerType):
        return 32 if type_.space == TENSOR_MEMORY else 64
    return 64 if type_ == INDEX else bit_width(type_)


def _power_of_two_bytes(bits: int) -> int:
    return 1 << (max((bits + 7) // 8, 1) - 1).bit_length()
