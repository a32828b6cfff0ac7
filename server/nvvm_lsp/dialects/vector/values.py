"""A vector in LLVM IR: nested arrays of 1-D vectors, here called rows. A 0-D vector is a row of one lane."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, poison
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I64, ArrayType, Type, VectorType

Position = tuple[int, ...]
# Which of the sources an element comes from, and its position there; None leaves it poison.
Pick = tuple[int, Position] | None
_MOST_ELEMENTS = 1 << 16


def vector_type(op: Statement, name: str = "") -> VectorType:
    """The type of an operand or result that the signature makes a vector; with no name, of the first result."""
    type_ = op.type_of(name) if name else op.result.type
    if not isinstance(type_, VectorType):
        raise CannotLowerError(f"NVPTX has no type for {type_}")
    return type_


def positions(shape: Iterable[int]) -> list[Position]:
    """Every position in the shape, in row-major order."""
    sizes = list(shape)
    if (count := math.prod(sizes)) > _MOST_ELEMENTS:
        raise CannotLowerError(f"a thread cannot work on {count} elements at once; the limit is {_MOST_ELEMENTS}")
    return list(itertools.product(*map(range, sizes)))


def layout_of(converted: Type) -> tuple[list[Position], VectorType]:
    """The path to each row, and the rows' type."""
    outer = []
    while isinstance(converted, ArrayType):
        outer.append(converted.count)
        converted = converted.element
    assert isinstance(converted, VectorType)
    if converted.scalable:
        raise CannotLowerError("NVPTX has no scalable vectors")
    positions([*outer, converted.count])
    return positions(outer), converted


def member(emit: Emitter, value: LlvmValue, path: Sequence[int]) -> LlvmValue:
    return emit.extract(value, *path) if path else value


def with_member(emit: Emitter, value: LlvmValue, new: LlvmValue, path: Sequence[int]) -> LlvmValue:
    return emit.insert(value, new, *path) if path else new


def rows_of(emit: Emitter, value: LlvmValue) -> list[LlvmValue]:
    return [member(emit, value, path) for path in layout_of(value.type)[0]]


def from_rows(emit: Emitter, converted: Type, rows: Iterable[LlvmValue]) -> LlvmValue:
    value = poison(converted)
    for path, row in zip(layout_of(converted)[0], rows, strict=True):
        value = with_member(emit, value, row, path)
    return value


def row_by_row(emit: Emitter, make: Callable[..., LlvmValue], converted: Type, *vectors: LlvmValue) -> LlvmValue:
    """The vector whose rows `make` computes from the matching rows of others."""
    return from_rows(emit, converted, list(map(make, *(rows_of(emit, vector) for vector in vectors))))


def lane_of(emit: Emitter, row: LlvmValue, lane: LlvmValue | int) -> LlvmValue:
    assert isinstance(row.type, VectorType)
    where = f"i64 {lane}" if isinstance(lane, int) else lane
    return emit.instruction(row.type.element, f"extractelement {row}, {where}")


def with_lane(emit: Emitter, row: LlvmValue, element: LlvmValue, lane: LlvmValue | int) -> LlvmValue:
    where = f"i64 {lane}" if isinstance(lane, int) else lane
    return emit.instruction(row.type, f"insertelement {row}, {element}, {where}")


def elements_of(emit: Emitter, value: LlvmValue) -> list[LlvmValue]:
    """A vector's elements in row-major order. A scalar is its own only element."""
    if not isinstance(value.type, ArrayType | VectorType):
        return [value]
    return [element for row in rows_of(emit, value) for element in emit.unpack(row)]


def elements_at(emit: Emitter, value: LlvmValue, shape: Iterable[int]) -> dict[Position, LlvmValue]:
    return dict(zip(positions(shape), elements_of(emit, value), strict=True))


def from_elements(emit: Emitter, converted: Type, elements: Sequence[LlvmValue]) -> LlvmValue:
    if not isinstance(converted, ArrayType | VectorType):
        return elements[0]
    row = layout_of(converted)[1]
    starts = range(0, len(elements), row.count)
    return from_rows(emit, converted, [emit.pack(row, elements[start : start + row.count]) for start in starts])


def shuffled(emit: Emitter, first: LlvmValue, second: LlvmValue | None, lanes: Sequence[int | None]) -> LlvmValue:
    assert isinstance(first.type, VectorType)
    mask = ", ".join(f"i32 {'poison' if lane is None else lane}" for lane in lanes)
    text = f"shufflevector {first}, {second or poison(first.type)}, <{len(lanes)} x i32> <{mask}>"
    return emit.instruction(VectorType((len(lanes),), first.type.element), text)


def splat(emit: Emitter, converted: Type, element: LlvmValue) -> LlvmValue:
    paths, row = layout_of(converted)
    filled = shuffled(emit, with_lane(emit, poison(row), element, 0), None, [0] * row.count)
    return from_rows(emit, converted, [filled] * len(paths))


def counting(count: int) -> LlvmValue:
    """The row of the i64 numbers from 0 on."""
    return LlvmValue(VectorType((count,), I64), f"<{', '.join(f'i64 {lane}' for lane in range(count))}>")


def rearranged(emit: Emitter, converted: Type, sources: Sequence[LlvmValue], picks: Sequence[Pick]) -> LlvmValue:
    """The vector whose elements, in row-major order, are these picks from other vectors."""
    paths, row_type = layout_of(converted)
    width = row_type.count
    in_place = sources[0].type == converted  # then the rows that stay as they are cost nothing
    result = sources[0] if in_place else poison(converted)

    @cache
    def source_row(source: int, path: Position) -> LlvmValue:
        return member(emit, sources[source], path)

    for number, path in enumerate(paths):
        wanted = picks[number * width : (number + 1) * width]
        if not in_place or any(pick and pick != (0, (*path, lane)) for lane, pick in enumerate(wanted)):
            lanes = [pick and (source_row(pick[0], pick[1][:-1]), (pick[1] or (0,))[-1]) for pick in wanted]
            result = with_member(emit, result, _row_from(emit, row_type, lanes), path)
    return result


def _row_from(emit: Emitter, row_type: VectorType, lanes: Sequence[tuple[LlvmValue, int] | None]) -> LlvmValue:
    rows = list(dict.fromkeys(lane[0] for lane in lanes if lane))
    if len(rows) == 1 and rows[0].type == row_type and list(lanes) == [(rows[0], n) for n in range(len(lanes))]:
        return rows[0]
    if len(rows) in (1, 2) and rows[0].type == rows[-1].type:
        width = layout_of(rows[0].type)[1].count
        mask = [lane and rows.index(lane[0]) * width + lane[1] for lane in lanes]
        return shuffled(emit, rows[0], rows[1] if rows[1:] else None, mask)
    row = poison(row_type)
    for position, lane in enumerate(lanes):
        if lane:
            row = with_lane(emit, row, lane_of(emit, *lane), position)
    return row
