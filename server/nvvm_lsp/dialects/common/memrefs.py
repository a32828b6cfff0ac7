"""A ranked memref in LLVM IR: a struct of the allocated and the aligned pointer, the offset, sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant, poison
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, shape_of, strided_layout
from nvvm_lsp.ir.types import I64, POINTER, ArrayType, MemRefType, Shape, StructType, Type, VectorType

_ALLOCATED, _ALIGNED, _OFFSET, _SIZES, _STRIDES = range(5)


def memref_type(op: Statement, name: str = "") -> MemRefType:
    """The type of an operand or result that the signature makes a memref; with no name, of the first result."""
    type_ = op.type_of(name) if name else op.result.type
    if not isinstance(type_, MemRefType):
        raise CannotLowerError(f"device code works on memrefs, not on {type_}; bufferize it first")
    return type_


def dimensions(memref: MemRefType) -> Shape:
    """The memref's shape. An unranked one has no dimensions."""
    return memref.shape or ()


class Descriptor:
    """Reads a memref's fields. What the type fixes comes as a constant."""

    def __init__(self, emit: Emitter, type_: Type, value: LlvmValue) -> None:
        layout = strided_layout(type_) if isinstance(type_, MemRefType) else None
        if not isinstance(type_, MemRefType) or type_.shape is None or layout is None:
            remedy = "`memref.cast` it to a ranked type" if shape_of(type_) is None else "normalize its layout"
            raise CannotLowerError(f"{type_} has no strides; {remedy} first")
        self.type, self.shape, self.layout, self.value = type_, type_.shape, layout, value
        self._emit = emit

    @staticmethod
    def of(emit: Emitter, operand: str) -> Descriptor:
        """The descriptor of one of the current op's operands."""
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

    def sizes(self) -> list[LlvmValue]:
        return [self.size(dimension) for dimension in range(len(self.shape))]

    def strides(self) -> list[LlvmValue]:
        return [self.stride(dimension) for dimension in range(len(self.shape))]

    def view(self, type_: MemRefType, offset: LlvmValue, *extents: LlvmValue) -> LlvmValue:
        """Another memref on the same buffer. `extents` are its sizes and then its strides."""
        return from_fields(self._emit, type_, [self.allocated(), self.aligned(), offset, *extents])

    def address(self, indices: Sequence[LlvmValue] = ()) -> LlvmValue:
        """The address of the element at these i64 indices; with none, of the first."""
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
    """Builds the descriptor of a memref whose type fixes its shape and layout."""
    layout = strided_layout(memref)
    numbers = [layout.offset, *(memref.shape or ()), *layout.strides] if layout else [None]
    if None in numbers:
        raise CannotLowerError(f"a pointer alone cannot stand for {memref}, whose shape or layout is not static")
    return from_fields(emit, memref, [pointer, pointer, *(constant(number or 0, I64) for number in numbers)])


def byte_size(emit: Emitter, type_: Type, count: LlvmValue) -> LlvmValue:
    """The size of `count` consecutive values of a converted type."""
    return emit.cast("ptrtoint", emit.element_address(LlvmValue(POINTER, "null"), type_, count), I64)


def natural_alignment(type_: Type) -> int:
    """The alignment of a converted type, in bytes."""
    match type_:
        case ArrayType(_, element):
            return natural_alignment(element)
        case StructType(fields, packed):
            return 1 if packed else max(map(natural_alignment, fields), default=1)
        case VectorType():
            bits = type_.count * (bit_width(type_.element) or 64)
        case _:
            bits = min(bit_width(type_) or 64, 128)
    return 1 << ((bits + 7) // 8 - 1).bit_length()


def aligned(address: LlvmValue, alignment: int) -> str:
    """An intrinsic's argument that says how its address is aligned."""
    return f"{type_text(address.type)} align {alignment} {address.text}"


def _hints(emit: Emitter, alignment: int) -> str:
    op = emit.operation.statement
    alignment = alignment or (op.integer("alignment") if op.has("alignment") else 0)
    streaming = f", !nontemporal {emit.metadata('!{i32 1}')}" if op.flag("nontemporal") else ""
    unchanging = "invariant" in emit.spec.attributes and op.flag("invariant")
    invariant = f", !invariant.load {emit.metadata('!{}')}" if unchanging else ""
    return f", align {alignment}" * bool(alignment) + streaming + invariant


def hinted_load(emit: Emitter, type_: Type, address: LlvmValue, alignment: int = 0) -> LlvmValue:
    """A load with the current op's `nontemporal` and `invariant`, and its `alignment` unless one is given."""
    return emit.instruction(type_, f"load {type_text(type_)}, {address}{_hints(emit, alignment)}")


def hinted_store(emit: Emitter, value: LlvmValue, address: LlvmValue, alignment: int = 0) -> None:
    emit.effect(f"store {value}, {address}{_hints(emit, alignment)}")
