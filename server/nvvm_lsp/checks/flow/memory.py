"""Which ops touch which bytes of shared memory, thread by thread."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from nvvm_lsp.checks.facts.addresses import DERIVING_OPS, Address, addresses_of, byte_strides
from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.facts.sizes import buffer_layout, size_of
from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.checks.flow.graph import Graph
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.flow.threads import ThreadValues
from nvvm_lsp.checks.flow.uniformity import Uniformity
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import DialectType, MemRefType, PointerType, VectorType

_UNTRACED = "?"  # in place of the indices of an op whose first byte is not simply at them
# For each op, the operand that it accesses and the indices into that.
READS = {
    "llvm.load": ("addr", ""),
    "memref.load": ("memref", "indices"),
    "vector.load": ("base", "indices"),
    "vector.transfer_read": ("base", _UNTRACED),
    "affine.load": ("memref", _UNTRACED),
    "affine.vector_load": ("memref", _UNTRACED),
    "nvvm.ldmatrix": ("ptr", ""),
    "nvvm.wmma.load": ("ptr", ""),
    "nvgpu.ldmatrix": ("srcMemref", "indices"),
    "gpu.subgroup_mma_load_matrix": ("srcMemref", "indices"),
}
WRITES = {
    "llvm.store": ("addr", ""),
    "memref.store": ("memref", "indices"),
    "vector.store": ("base", "indices"),
    "vector.transfer_write": ("base", _UNTRACED),
    "affine.store": ("memref", _UNTRACED),
    "affine.vector_store": ("memref", _UNTRACED),
    "nvvm.stmatrix": ("ptr", ""),
    "nvvm.wmma.store": ("ptr", ""),
    "nvgpu.warpgroup.mma.store": ("dstMemref", ""),
    "gpu.subgroup_mma_store_matrix": ("dstMemref", "indices"),
}
ASYNC_COPIES = {"nvvm.cp.async.shared.global": ("dst", ""), "nvgpu.device_async_copy": ("dst", "dstIndices")}
BULK_LOADS = {
    "nvvm.cp.async.bulk.shared.cluster.global": ("dstMem", ""),
    "nvvm.cp.async.bulk.tensor.shared.cluster.global": ("dstMem", ""),
    "nvgpu.tma.async.load": ("dst", ""),
}
BULK_STORES = {
    "nvvm.cp.async.bulk.global.shared.cta": ("srcMem", ""),
    "nvvm.cp.async.bulk.shared.cluster.shared.cta": ("srcMem", ""),
    "nvvm.cp.async.bulk.tensor.global.shared.cta": ("srcMem", ""),
    "nvvm.cp.async.bulk.tensor.reduce": ("srcMem", ""),
    "nvgpu.tma.async.store": ("src", ""),
}
TILE_DESCRIPTOR = "nvgpu.warpgroup.generate.descriptor"  # names the tile that a wgmma reads later
_ACCESSED = READS | WRITES | ASYNC_COPIES | BULK_LOADS | BULK_STORES | {TILE_DESCRIPTOR: ("tensor", "")}
_MATRIX_ROWS = {"nvvm.ldmatrix": "num", "nvgpu.ldmatrix": "numTiles"}
_WARPGROUP = 128
_OPS_A_STEP = 100


class Footprint(Record):
    """Bytes that an op certainly touches in the first pass of its loops. It may touch more."""

    starts: list[int]  # sorted
    threads: dict[int, int]  # as bits, by start
    width: int
    shift: frozenset[object]  # the terms that are added to each start and are not known
    shift_is_uniform: bool

    def meetings(self, other: Footprint) -> Iterator[tuple[int, int, int]]:
        """For each two places that overlap: this op's threads there, the other's threads, and the other's start."""
        if self.shift != other.shift or not other.starts:
            return
        first = bisect_left(self.starts, other.starts[0] - self.width + 1)
        for start in self.starts[first : bisect_left(self.starts, other.starts[-1] + other.width)]:
            low = bisect_left(other.starts, start - other.width + 1)
            for near in other.starts[low : bisect_left(other.starts, start + self.width)]:
                yield self.threads[start], other.threads[near], near


class Memory:
    def __init__(self, function: Function, graph: Graph, values: ThreadValues, uniformity: Uniformity) -> None:
        self._graph, self._values, self._uniformity = graph, values, uniformity
        self._addresses, self._integers = addresses_of(function), integers_of(function)
        self._footprints: dict[object, Footprint | None] = {}
        self._users: dict[Buffer, list[tuple[Operation, str]]] | None = None

    def address(self, op: Operation) -> Address | None:
        operand, indices = _ACCESSED[op.name]
        if indices != _UNTRACED:
            return self._addresses.address(op, operand, indices)
        start = self._addresses.address(op, operand)
        return start and start.moved(None)

    def buffer(self, op: Operation) -> Buffer | None:
        address = self._addresses.address(op, _ACCESSED[op.name][0])
        return address.buffer if address else None

    def by_buffer(self, ops: Iterable[Operation]) -> Work[dict[Buffer, list[Operation]]]:
        grouped: dict[Buffer, list[Operation]] = {}
        for done, op in enumerate(ops, 1):
            if buffer := self.buffer(op):
                grouped.setdefault(buffer, []).append(op)
            if done % _OPS_A_STEP == 0:
                yield None
        return grouped

    def users(self) -> Work[dict[Buffer, list[tuple[Operation, str]]]]:
        """Every op that is given an address in a buffer, with the operand's name, but those that only derive one."""
        if self._users is None:
            users: dict[Buffer, list[tuple[Operation, str]]] = {}
            for op, position in self._graph.positions.items():
                for name, group in op.statement.operand_groups.items() if op.name not in DERIVING_OPS else ():
                    for operand in group:
                        is_address = isinstance(operand.type, PointerType | MemRefType | DialectType)
                        if is_address and (address := self._addresses.address(op, operand)):
                            users.setdefault(address.buffer, []).append((op, name))
                if position % _OPS_A_STEP == 0:
                    yield None
            self._users = users
        return self._users

    def footprint(self, op: Operation, threads: int) -> Footprint | None:
        """`threads` are those that run the op. Unrolled code repeats its addresses, and then gets the same object."""
        if op not in self._footprints:
            address = self.address(op)
            key = (op.statement, self.width(op), address and address.offset, self._graph.node_of(op).loop, threads)
            if key not in self._footprints:
                self._footprints[key] = self._measure(op, threads)
            self._footprints[op] = self._footprints[key]
        return self._footprints[op]

    def _measure(self, op: Operation, threads: int) -> Footprint | None:
        address, node = self.address(op), self._graph.node_of(op)
        if address is None or address.offset is None or _is_packed(op):
            return None
        starts, shift, uniform = list(self._values.each((address.offset.constant,))), set[object](), True
        for value, factor in address.offset.terms:
            if numbers := self._values.of(value, node, first_pass=True):
                starts = [start + factor * n for start, n in zip(starts, self._values.each(numbers), strict=True)]
            else:
                shift.add((key_of(value), factor))
                uniform &= self._uniformity.is_uniform(value)
        if op.name == "nvgpu.warpgroup.mma.store":
            strides = byte_strides(op.statement.type_of("dstMemref")) or []
            if len(starts) != _WARPGROUP or len(strides) != 2 or not (strides[0] and strides[1]):
                return None
            # Of its part of the accumulator, this is each thread's first element.
            rows, columns = strides[0], strides[1]
            starts = [s + (n // 32 * 16 + n % 32 // 4) * rows + n % 4 * 2 * columns for n, s in enumerate(starts)]
        lanes, by_start = _addressing_lanes(op), dict[int, int]()
        for thread, start in enumerate(starts):
            if threads >> thread & 1 and thread % 32 < lanes:
                by_start[start] = by_start.get(start, 0) | 1 << thread
        return Footprint(sorted(by_start), by_start, max(self.width(op) or 1, 1), frozenset(shift), uniform)

    def width(self, op: Operation) -> int | None:
        """How many bytes in a row a thread touches."""
        statement = op.statement
        accessed = statement.type_of(_ACCESSED[op.name][0])
        if _is_packed(op):
            return None
        if op.name in _MATRIX_ROWS or op.name == "nvvm.stmatrix":
            return 16
        if op.name == "nvvm.cp.async.shared.global":
            return statement.integer("size")
        if op.name == "nvgpu.device_async_copy" and isinstance(accessed, MemRefType):
            return (size_of(accessed.element) or 0) * statement.integer("dstElements")
        if op.name.startswith("nvgpu.tma.") and isinstance(accessed, MemRefType):
            whole = buffer_layout(MemRefType(accessed.shape, accessed.element))
            return whole.size if whole else None
        if "size" in statement.operand_groups:
            return self._integers.constant(op, "size")
        if op.name.startswith(("llvm.", "memref.", "vector.")):
            moved = statement.result.type if op.name in READS else statement.operands[0].type
            padded = isinstance(moved, VectorType) and (len(moved.shape) != 1 or moved.count.bit_count() != 1)
            return None if padded else size_of(moved)
        return None


def is_access(op: Operation, operand: str) -> bool:
    """Whether the op only reads or writes through that operand, so that the address goes nowhere else."""
    return _ACCESSED.get(op.name, ("", ""))[0] == operand


def accessed_operand(op: Operation) -> str:
    return _ACCESSED[op.name][0]


def _is_packed(op: Operation) -> bool:
    """Whether several elements may share a byte."""
    accessed = op.statement.type_of(accessed_operand(op))
    return isinstance(accessed, MemRefType) and (bit_width(accessed.element) or 8) < 8


def _addressing_lanes(op: Operation) -> int:
    if op.name == "nvvm.stmatrix":
        return 8 * len(op.statement.group("sources"))
    return 8 * op.statement.integer(_MATRIX_ROWS[op.name]) if op.name in _MATRIX_ROWS else 32
