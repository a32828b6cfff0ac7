"""Where a pointer, a memref or a group of mbarriers points, traced through address arithmetic, casts and views."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

from nvvm_lsp.checks.facts.buffers import MBARRIER_BYTES, Buffer, buffer_of
from nvvm_lsp.checks.flow.passes import Instance, Pass, Tracer
from nvvm_lsp.checks.flow.sums import Sum, unknown
from nvvm_lsp.checks.flow.values import values_of, width_of
from nvvm_lsp.checks.function import Function
from nvvm_lsp.dialects.effects import Computes
from nvvm_lsp.dialects.llvm.addresses import FROM_OPERAND
from nvvm_lsp.ir.attributes import DYNAMIC
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.sizes import field_offset, size_of
from nvvm_lsp.ir.type_facts import strided_layout
from nvvm_lsp.ir.types import ArrayType, DialectType, MemRefType, PointerType, StructType, Type, VectorType

ADDRESS_TYPES = (PointerType, MemRefType, DialectType)
_DERIVING = ("copy", "getelementptr", "subview", "view", "reinterpret")  # each starts from its first operand
_ADDRESS_BITS = 0x3FFF  # of a matrix descriptor
_LONGEST_DESCRIPTOR = 12  # ops between a pointer and its descriptor


class Address(NamedTuple):
    """A place in a buffer. A memref's address is that of its first element."""

    buffer: Buffer  # of the kind "unknown" where the trail ends early
    offset: Sum  # in bytes from the buffer's start

    def moved(self, distance: Sum | None) -> Address:
        total = distance and self.offset + distance
        return Address(self.buffer, total if total and total.is_small else unknown(None))


class Addresses:
    def __init__(self, function: Function, *, is_rough: bool = False) -> None:
        """If it `is_rough`, the operands that index a pointer are left unknown, which saves most of the work."""
        self._function, self._values, self._is_rough = function, values_of(function), is_rough
        self._tracer: Tracer[Address] = Tracer(self._inputs, self._derive)

    def of(self, value: Value | None, pass_: Pass) -> Address | None:
        if value and width_of(value.type):
            return self._described(value, pass_)
        instance = self._values.instance(value, pass_)
        return instance and self._tracer.trace(instance)

    def operand(self, op: Operation, name: str, indices: str, pass_: Pass) -> Address | None:
        """`indices` names the operands that pick a memref's element or a group's barrier, if there are any."""
        operand = op.statement.operand(name)
        start = self.of(op.value(operand), pass_)
        if start is None or not indices:
            return start
        return start.moved(element_distance(operand.type, self._values.indices(op, indices, pass_)))

    def derives_address(self, op: Operation) -> bool:
        computes, statement = self._function.find(op, Computes), op.statement
        if not (computes and computes.operation in _DERIVING and isinstance(statement.result.type, ADDRESS_TYPES)):
            return False
        source = statement.operands[0].type  # a cast between two kinds of address is some other pass's business
        return type(source) is type(statement.result.type) or op.name != "builtin.unrealized_conversion_cast"

    def _inputs(self, instance: Instance) -> list[Instance | None]:
        value, pass_ = instance
        if merge := self._values.graph.merges.get(value.key):
            return self._values.merged(merge, pass_)
        op = value.defined_by
        is_derived = op and self.derives_address(op)
        return [self._values.instance(op.value(op.statement.operands[0]), pass_)] if op and is_derived else []

    def _derive(self, instance: Instance, inputs: list[Address]) -> Address:
        value, pass_ = instance
        if len(set(inputs)) != 1:
            buffer = buffer_of(value)
            return Address(buffer if buffer.is_known else replace(buffer, identity=(buffer.identity, pass_)), Sum())
        computes = self._function.find(value.defined_by, Computes)
        if computes is None or computes.operation == "copy":
            return inputs[0]
        return inputs[0].moved(self._distance(value.owner, computes.operation, pass_))

    def _distance(self, op: Operation, operation: str, pass_: Pass) -> Sum | None:
        def mixed(operands: str, numbers: str, marker: int) -> list[Sum]:
            """A list of numbers in which `marker` stands for the next operand."""
            given = map(unknown, repeat(None)) if self._is_rough else iter(self._values.indices(op, operands, pass_))
            return [next(given) if number == marker else Sum(number) for number in op.statement.integers(numbers)]

        source = op.statement.operands[0].type
        if operation == "getelementptr":
            indices = mixed("dynamicIndices", "rawConstantIndices", FROM_OPERAND)
            return _gep_distance(op.statement.type_attribute("elem_type"), indices)
        if operation == "view":
            return self._values.operand(op, "byte_shift", pass_)
        offsets = mixed("offsets", "static_offsets", DYNAMIC)
        if operation == "subview":
            return element_distance(source, offsets)
        # A reinterpretation replaces the offset that its source has.
        if not (isinstance(source, MemRefType) and offsets and (layout := strided_layout(source))):
            return None
        return None if layout.offset is None else _total([(offsets[0] - Sum(layout.offset), size_of(source.element))])

    def _described(self, descriptor: Value | None, pass_: Pass) -> Address | None:
        """The start of the matrix that a descriptor names, where constants are packed around a pointer's bits."""
        for _ in range(_LONGEST_DESCRIPTOR):
            op = descriptor.defined_by if descriptor else None
            if op is None or (computes := self._function.find(op, Computes)) is None:
                return None
            sources = [op.value(operand) for operand in op.statement.operands]
            if computes.operation == "ptrtoint":
                return self.of(sources[0], pass_)
            numbers = [self._values.of(source, pass_).exact for source in sources]
            is_moved = computes.operation in ("add", "or") and any((n or 0) & _ADDRESS_BITS for n in numbers)
            is_packing = computes.operation in ("add", "or", "and", "lshr", "ashr", "shl", "zext", "sext")
            if is_moved or not is_packing or numbers.count(None) != 1:
                return None
            descriptor = sources[numbers.index(None)]
        return None


def element_distance(indexed: Type, indices: list[Sum]) -> Sum | None:
    """The bytes from the first element of a memref, or the first barrier of a group, to the indexed one."""
    if isinstance(indexed, DialectType) and indexed.name == "nvgpu.mbarrier.group":
        return indices[0] * MBARRIER_BYTES
    if not (isinstance(indexed, MemRefType) and (layout := strided_layout(indexed))):
        return None
    size = size_of(indexed.element)
    strides = [None if stride is None or size is None else stride * size for stride in layout.strides]
    return _total(zip(indices, strides, strict=True)) if len(indices) == len(strides) else None


def _total(steps: Iterable[tuple[Sum, int | None]]) -> Sum | None:
    total = Sum()
    for index, stride in steps:
        if stride is None and index.exact != 0:
            return None
        total += index * (stride or 0)
    return total


def _gep_distance(element: Type, indices: list[Sum]) -> Sum | None:
    steps = [(index, size_of(element)) for index in indices[:1]]
    for index in indices[1:]:
        if isinstance(element, ArrayType | VectorType):
            element = element.element
            steps.append((index, size_of(element)))
        elif isinstance(element, StructType) and index.exact in range(len(element.fields)):
            steps.append((Sum(1), field_offset(element, index.constant)))
            element = element.fields[index.constant]
        else:
            return None
    return _total(steps)
