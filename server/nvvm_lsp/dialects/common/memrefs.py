"""A ranked memref in LLVM IR: a struct of the allocated and the aligned pointer, the offset, sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant, poison
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.type_facts import strided_layout
from nvvm_lsp.ir.types import I64, MemRefType, Type

_ALLOCATED, _ALIGNED, _OFFSET, _SIZES, _STRIDES = range(5)


class Descriptor:
    """Reads a memref's fields. What the type fixes comes as a constant."""

    def __init__(self, emit: Emitter, type_: Type, value: LlvmValue) -> None:
        layout = strided_layout(type_) if isinstance(type_, MemRefType) else None
        if not isinstance(type_, MemRefType) or type_.shape is None or layout is None:
            raise CannotLowerError(f"{type_} has no strides; normalize its layout first")
        self.type, self.shape, self.layout, self.value = type_, type_.shape, layout, value
        self._emit = emit

    @staticmethod
    def of(emit: Emitter, operand: str) -> Descriptor:
        """For one of the current op's operands."""
        return Descriptor(emit, emit.operation.statement.type_of(operand), emit.operand(operand))

    @property
    def element(self) -> Type:
        """Converted."""
        return self._emit.convert(self.type.element)

    def _field(self, fixed: int | None, *path: int) -> LlvmValue:
        return self._emit.extract(self.value, *path) if fixed is None else constant(fixed, I64)

    def allocated(self) -> LlvmValue:
        return self._field(None, _ALLOCATED)

    def aligned(self) -> LlvmValue:
        return self._field(None, _ALIGNED)

    def offset(self) -> LlvmValue:
        return self._field(self.layout.offset, _OFFSET)

    def size(self, dimension: int) -> LlvmValue:
        return self._field(self.shape[dimension], _SIZES, dimension)

    def stride(self, dimension: int) -> LlvmValue:
        return self._field(self.layout.strides[dimension], _STRIDES, dimension)

    def address(self, indices: Sequence[LlvmValue] = ()) -> LlvmValue:
        """Of the element at these i64 indices; with none, of the first."""
        emit, pointer = self._emit, self.aligned()
        if self.layout.offset != 0:
            pointer = emit.element_address(pointer, self.element, self.offset())
        linear = None
        for dimension, index in enumerate(indices):
            step = index if self.layout.strides[dimension] == 1 else emit.binary("mul", index, self.stride(dimension))
            linear = emit.binary("add", linear, step) if linear else step
        return emit.element_address(pointer, self.element, linear) if linear else pointer


def field_paths(memref: MemRefType) -> list[tuple[int, ...]]:
    """Where each scalar field lies in the struct, in the order in which a function takes them as parameters."""
    if memref.shape is None:
        return [(0,), (1,)]
    extents = [(field, dimension) for field in (_SIZES, _STRIDES) for dimension in range(len(memref.shape))]
    return [(_ALLOCATED,), (_ALIGNED,), (_OFFSET,), *extents]


def from_fields(emit: Emitter, memref: MemRefType, fields: Sequence[LlvmValue]) -> LlvmValue:
    """`fields` are the allocated and aligned pointers, the offset, each size, and each stride."""
    descriptor = poison(emit.convert(memref))
    for path, field in zip(field_paths(memref), fields, strict=True):
        descriptor = emit.insert(descriptor, field, *path)
    return descriptor


def from_pointer(emit: Emitter, memref: MemRefType, pointer: LlvmValue) -> LlvmValue:
    """For a memref whose type fixes its shape and layout."""
    layout = strided_layout(memref)
    numbers = [layout.offset, *(memref.shape or ()), *layout.strides] if layout else [None]
    if None in numbers:
        raise CannotLowerError(f"a pointer alone cannot stand for {memref}, whose shape or layout is not static")
    return from_fields(emit, memref, [pointer, pointer, *(constant(number or 0, I64) for number in numbers)])
