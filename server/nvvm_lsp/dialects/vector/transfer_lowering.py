"""Lowers a transfer row by row: a plain access where a row is contiguous and in bounds, else a masked one."""

from __future__ import annotations

from functools import partial, reduce

from nvvm_lsp.dialects.common.indexing import index, plus
from nvvm_lsp.dialects.common.memrefs import Descriptor, memref_type, natural_alignment
from nvvm_lsp.dialects.common.permutations import picked_dimensions
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.vector import values
from nvvm_lsp.dialects.vector.masking import define_through_mask, enclosing_mask
from nvvm_lsp.dialects.vector.memory import masked_read, masked_write
from nvvm_lsp.dialects.vector.transfer_maps import masked_dimensions, vector_name
from nvvm_lsp.ir.attributes import AffineMap
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import boolean_like
from nvvm_lsp.ir.types import VectorType


class _Row(Record):
    address: LlvmValue  # one pointer, or one for each lane
    mask: LlvmValue | None  # None where every lane takes part

    @property
    def is_scattered(self) -> bool:
        return isinstance(self.address.type, VectorType)


class _Transfer:
    def __init__(self, op: Statement, emit: Emitter) -> None:
        self._emit = emit
        self.base = Descriptor(emit, memref_type(op, "base"), emit.operand("base"))
        self.vector = values.vector_type(op, vector_name(op.name))
        self.start = emit.operands("indices")
        self._map = op.attribute("permutation_map", AffineMap)
        self._along = picked_dimensions(self._map)
        self._in_bounds = op.integers("in_bounds")
        self._paths, self.row_type = values.layout_of(emit.convert(self.vector))
        self._mask_type = boolean_like(self.row_type)
        self._own_mask = self._in_vector_order(emit.optional("mask"))
        self.enclosing_mask = self._in_vector_order(enclosing_mask(emit))
        self.alignment = natural_alignment(self.base.element)
        self.is_one_element = self.base.type.element == self.vector
        if self.base.type.element != self.vector.element and not self.is_one_element:
            raise CannotLowerError(f"{self.vector} does not have the elements of {self.base.type}; cast one of them")

    def rows(self) -> list[_Row]:
        masks = [values.rows_of(self._emit, mask) for mask in (self._own_mask, self.enclosing_mask) if mask]
        return [self._row(path, [rows[number] for rows in masks]) for number, path in enumerate(self._paths)]

    def _in_vector_order(self, mask: LlvmValue | None) -> LlvmValue | None:
        if mask is None:
            return None
        order = masked_dimensions(self._map)
        picks = [(0, tuple(position[d] for d in order)) for position in values.positions(self.vector.shape)]
        converted = self._emit.convert(boolean_like(self.vector))
        return values.rearranged(self._emit, converted, [mask], picks)

    def _is_checked(self, dimension: int) -> bool:
        return not self._in_bounds[dimension]

    def _row(self, path: values.Position, conditions: list[LlvmValue]) -> _Row:
        emit, base, place = self._emit, self.base, list(self.start)
        for dimension, (step, along) in enumerate(zip(path, self._along, strict=False)):
            if along is not None:
                place[along] = plus(emit, place[along], index(step))
                if self._is_checked(dimension):
                    inside = emit.compare("icmp slt", place[along], base.size(along))
                    conditions.append(values.splat(emit, self._mask_type, inside))
        address, lanes = base.address(place), values.counting(self.row_type.count)
        along = self._along[-1] if self._along else None
        if along is not None and self._is_checked(-1):
            room = values.splat(emit, lanes.type, emit.binary("sub", base.size(along), place[along]))
            conditions.append(emit.compare("icmp slt", lanes, room))
        if self.row_type.count > 1 and (along is None or base.layout.strides[along] != 1):
            stride = values.splat(emit, lanes.type, index(0) if along is None else base.stride(along))
            spread = f"getelementptr {type_text(base.element)}, {address}, {emit.binary('mul', stride, lanes)}"
            address = emit.instruction(VectorType(self.row_type.shape, address.type), spread)
        return _Row(address, reduce(partial(emit.binary, "and"), conditions) if conditions else None)

    def mask_of(self, row: _Row) -> LlvmValue:
        return row.mask or constant(1, self._mask_type)


def lower_read(op: Statement, emit: Emitter) -> None:
    transfer = _Transfer(op, emit)
    if transfer.is_one_element:
        define_through_mask(emit, emit.load(emit.result_type, transfer.base.address(transfer.start)))
        return
    loaded, padding = [], None
    for row in transfer.rows():
        if row.mask is None and not row.is_scattered:
            loaded.append(emit.load(transfer.row_type, row.address, transfer.alignment))
            continue
        padding = padding or values.splat(emit, transfer.row_type, emit.operand("padding"))
        kind = "gather" if row.is_scattered else "load"
        loaded.append(masked_read(emit, row.address, transfer.alignment, transfer.mask_of(row), padding, kind))
    define_through_mask(emit, values.from_rows(emit, emit.result_type, loaded), transfer.enclosing_mask)


def lower_write(op: Statement, emit: Emitter) -> None:
    transfer = _Transfer(op, emit)
    if transfer.is_one_element:
        emit.store(emit.operand("valueToStore"), transfer.base.address(transfer.start))
        return
    for row, stored in zip(transfer.rows(), values.rows_of(emit, emit.operand("valueToStore")), strict=True):
        if row.mask is None and not row.is_scattered:
            emit.store(stored, row.address, transfer.alignment)
        else:
            kind = "scatter" if row.is_scattered else "store"
            masked_write(emit, row.address, transfer.alignment, transfer.mask_of(row), stored, kind)
