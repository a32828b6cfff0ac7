"""Where a pointer, a memref or a group of mbarriers points, traced through address arithmetic, casts and views."""

from __future__ import annotations

from collections.abc import Iterable

from nvvm_lsp.checks.facts.buffers import MBARRIER_BYTES, Buffer, buffer_of
from nvvm_lsp.checks.facts.integers import Integers, integers_of
from nvvm_lsp.checks.facts.sizes import field_offset, size_of
from nvvm_lsp.checks.facts.sums import Sum
from nvvm_lsp.checks.facts.tracing import Tracer
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.llvm.addresses import FROM_OPERAND
from nvvm_lsp.ir.attributes import DYNAMIC
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.type_facts import strided_layout
from nvvm_lsp.ir.types import ArrayType, DialectType, MemRefType, PointerType, StructType, Type, VectorType

# Each of these gives the address of its first operand, or one further into the same object.
_SAME_START = {
    "llvm.addrspacecast",
    "llvm.bitcast",
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.memory_space_cast",
    "memref.reshape",
    "memref.transpose",
    "vector.type_cast",
}
_MOVING = {"llvm.getelementptr", "memref.subview", "memref.view", "memref.reinterpret_cast"}
_SHORT_TRAIL = 6
DERIVING_OPS = frozenset(_SAME_START | _MOVING)


class Address(Record):
    """For a memref, that of its first element."""

    buffer: Buffer
    offset: Sum | None  # in bytes from the buffer's start; None where nothing is known

    @property
    def exact_offset(self) -> int | None:
        return None if self.offset is None else self.offset.exact

    def moved(self, distance: Sum | None) -> Address:
        total = None if self.offset is None or distance is None else self.offset + distance
        return Address(self.buffer, total if total is not None and total.is_small else None)


class Addresses:
    def __init__(self, integers: Integers) -> None:
        self._integers = integers
        self._tracer = Tracer(_inputs, self._derive)

    def address_of(self, value: Value) -> Address:
        """Where the trail ends early, the buffer is of the kind "unknown", and stands for the last value on it."""
        return self._tracer.trace(value)

    def buffer_behind(self, value: Value) -> Buffer:
        """The buffer of `address_of`, mostly without the work of following the offset."""
        for _ in range(_SHORT_TRAIL):
            source = next(iter(_inputs(value)), None)
            if source is None:
                break
            value = source
        return self.address_of(value).buffer

    def address(self, op: Operation, operand: Operand | str, indices: str = "") -> Address | None:
        """Of a valid op's operand. `indices` names the operands that pick a memref's element or a group's barrier."""
        found = op.statement.optional(operand) if isinstance(operand, str) else operand
        value = op.value(found) if found else None
        if found is None or value is None:
            return None
        start = self.address_of(value)
        if not indices:
            return start
        return start.moved(_distance(found.type, [self._sum(op, index) for index in op.statement.group(indices)]))

    def _sum(self, op: Operation, operand: Operand) -> Sum | None:
        value = op.value(operand)
        return self._integers.sum_of(value) if value else None

    def _mixed(self, op: Operation, operands: str, numbers: str, marker: int) -> list[Sum | None]:
        """A list of numbers in which `marker` stands for the next operand."""
        given = (self._sum(op, operand) for operand in op.statement.group(operands))
        return [next(given, None) if number == marker else Sum(number) for number in op.statement.integers(numbers)]

    def _derive(self, value: Value) -> Address:
        op = value.defined_by
        source = next((self._tracer.known(one) for one in _inputs(value)), None)
        if op is None or source is None:
            return Address(buffer_of(value), Sum())
        return source if op.name in _SAME_START else source.moved(self._move(op))

    def _move(self, op: Operation) -> Sum | None:
        statement = op.statement
        source = statement.operands[0].type
        if op.name == "llvm.getelementptr":
            indices = self._mixed(op, "dynamicIndices", "rawConstantIndices", FROM_OPERAND)
            return _gep_distance(statement.type_attribute("elem_type"), indices)
        if op.name == "memref.view":
            return self._sum(op, statement.operand("byte_shift"))
        offsets = self._mixed(op, "offsets", "static_offsets", DYNAMIC)
        if op.name == "memref.subview":
            return _distance(source, offsets)
        # `memref.reinterpret_cast` replaces the offset that its source has.
        if not isinstance(source, MemRefType) or not offsets or offsets[0] is None:
            return None
        layout, size = strided_layout(source), size_of(source.element)
        if layout is None or layout.offset is None or size is None:
            return None
        return (offsets[0] - Sum(layout.offset)) * size


def addresses_of(function: Function) -> Addresses:
    if Addresses not in function.shared:
        function.shared[Addresses] = Addresses(integers_of(function))
    found: Addresses = function.shared[Addresses]
    return found


def byte_strides(type_: Type) -> list[int | None] | None:
    """How far apart the neighbours in each dimension of a memref, or the barriers of a group, are."""
    if isinstance(type_, DialectType) and type_.name == "nvgpu.mbarrier.group":
        return [MBARRIER_BYTES]
    if not isinstance(type_, MemRefType):
        return None
    layout, size = strided_layout(type_), size_of(type_.element)
    if layout is None or size is None:
        return None
    return [None if stride is None else stride * size for stride in layout.strides]


def _inputs(value: Value) -> list[Value | None]:
    op = value.defined_by
    if op is None or op.name not in DERIVING_OPS or not isinstance(value.type, PointerType | MemRefType):
        return []
    return [op.value(op.statement.operands[0])]


def _distance(indexed: Type, indices: list[Sum | None]) -> Sum | None:
    strides = byte_strides(indexed)
    if strides is None or len(indices) != len(strides):
        return None
    return _total(zip(indices, strides, strict=True))


def _total(steps: Iterable[tuple[Sum | None, int | None]]) -> Sum | None:
    total = Sum()
    for index, stride in steps:
        if index is not None and index.exact == 0:
            continue
        if index is None or stride is None:
            return None
        total += index * stride
    return total


def _gep_distance(element: Type, indices: list[Sum | None]) -> Sum | None:
    steps: list[tuple[Sum | None, int | None]] = [(index, size_of(element)) for index in indices[:1]]
    for index in indices[1:]:
        if isinstance(element, ArrayType | VectorType):
            element = element.element
            steps.append((index, size_of(element)))
        elif isinstance(element, StructType) and index is not None and index.exact in range(len(element.fields)):
            steps.append((Sum(1), field_offset(element, index.constant)))
            element = element.fields[index.constant]
        else:
            return None
    return _total(steps)
