"""Ops that take elements out of a vector, or put them in."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.index_lists import (
    check_index_list,
    index_values,
    read_index_list,
    static_entries,
)
from nvvm_lsp.dialects.common.indexing import index, number_in
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, poison
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector import values
from nvvm_lsp.dialects.vector.rules import (
    ELEMENT,
    POSITION,
    SHAPE,
    check_result,
    extents,
    type_span,
    vector_or_scalar,
)
from nvvm_lsp.dialects.vector.values import vector_type
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, shape_of
from nvvm_lsp.ir.types import ArrayType, VectorType
from nvvm_lsp.ir.wording import counted

family = Family(effects=[effects.Computes()])
family.directive("DynamicIndexList")(read_index_list)

extract = family.op(
    "vector.extract",
    "The element at a position, or with fewer indices than dimensions, the smaller vector there. A position that is "
    "not a constant can force the vector out of registers.",
)
insert = family.op(
    "vector.insert", "A copy of the vector with one element, or one smaller vector, replaced. The operand is unchanged."
)
broadcast = family.op(
    "vector.broadcast", "Repeats a scalar or a vector along new leading dimensions, and along those of size 1."
)
from_elements = family.op("vector.from_elements", "The vector of these scalars, in row-major order.")
to_elements = family.op("vector.to_elements", "All of a vector's elements, in row-major order.")
step = family.op("vector.step", "The vector of the indices 0, 1, 2, and so on.")

_POISON = -1  # a position that gives poison


def _check_position(op: Statement, whole: VectorType) -> Findings:
    yield from check_index_list(op, "dynamic_position", "static_position")
    position = static_entries(op, "static_position")
    if len(position) > len(whole.shape):
        message = f"{whole} has {counted(len(whole.shape), 'dimension')}, but this position has {len(position)}"
        yield POSITION.at(op.span_of("static_position"), message)
    for dimension, (at, size) in enumerate(zip(position, whole.shape, strict=False)):
        if at is not None and not _POISON <= at < size:
            message = f"dimension {dimension} of {whole} has the positions 0 to {size - 1}, not {at}"
            yield POSITION.at(op.span_of_entry("static_position", dimension), message)


@extract.rule
def _check_extract(op: Statement) -> Findings:
    source = vector_type(op, "source")
    yield from _check_position(op, source)
    wanted = vector_or_scalar(extents(source)[len(op.integers("static_position")) :], source.element)
    # Up to 22, MLIR mixes a scalar and a vector of one.
    if op.release >= 23 or {shape_of(wanted), shape_of(op.result.type)} != {None, (1,)}:
        yield from check_result(op, wanted)


def _position(emit: Emitter, whole: VectorType) -> list[LlvmValue] | None:
    """Returns None where the result is poison."""
    position = index_values(emit, "dynamic_position", "static_position")
    if any(not 0 <= (number_in(at) or 0) < size for at, size in zip(position, whole.shape, strict=False)):
        return None
    return position if whole.shape else [index(0)]


def _extracted(emit: Emitter, whole: LlvmValue, position: Sequence[LlvmValue]) -> LlvmValue:
    for at in position:
        if not isinstance(whole.type, ArrayType):
            whole = values.lane_of(emit, whole, at)
        elif (known := number_in(at)) is not None:
            whole = emit.extract(whole, known)
        else:  # LLVM indexes an array only by constants
            whole, *others = emit.unpack(whole)
            for candidate, other in enumerate(others, 1):
                whole = emit.select(emit.compare("icmp eq", at, candidate), other, whole)
    return whole


@extract.lowering
def _lower_extract(op: Statement, emit: Emitter) -> None:
    position = _position(emit, vector_type(op, "source"))
    part = poison(emit.result_type) if position is None else _extracted(emit, emit.operand("source"), position)
    if part.type != emit.result_type:
        part = values.from_elements(emit, emit.result_type, values.elements_of(emit, part))
    emit.define(part)


@insert.rule
def _check_insert(op: Statement) -> Findings:
    part, whole = op.type_of("valueToStore"), vector_type(op, "dest")
    yield from _check_position(op, whole)
    wanted = vector_or_scalar(extents(whole)[len(op.integers("static_position")) :], whole.element)
    if len(extents(part)) != len(extents(wanted)) or isinstance(part, VectorType) != isinstance(wanted, VectorType):
        yield SHAPE.at(type_span(op, "valueToStore"), f"this position in {whole} holds {wanted}, not {part}")


def _inserted(emit: Emitter, whole: LlvmValue, part: LlvmValue, position: Sequence[LlvmValue]) -> LlvmValue:
    if not position:
        if part.type != whole.type:  # MLIR compares only the ranks
            raise CannotLowerError("the inserted vector does not have the shape of the part that it replaces")
        return part
    at, *inner = position
    if not isinstance(whole.type, ArrayType):
        return values.with_lane(emit, whole, part, at)
    if (known := number_in(at)) is not None:
        return emit.insert(whole, _inserted(emit, emit.extract(whole, known), part, inner), known)
    changed = _inserted(emit, _extracted(emit, whole, [at]), part, inner)
    members = [emit.select(emit.compare("icmp eq", at, n), changed, old) for n, old in enumerate(emit.unpack(whole))]
    return emit.pack(whole.type, members)


@insert.lowering
def _lower_insert(op: Statement, emit: Emitter) -> None:
    whole, position = emit.operand("dest"), _position(emit, vector_type(op, "dest"))
    part = emit.operand("valueToStore")
    emit.define(poison(whole.type) if position is None else _inserted(emit, whole, part, position))


@broadcast.rule
def _check_broadcast(op: Statement) -> Findings:
    source, result = op.type_of("source"), vector_type(op)
    if not isinstance(source, VectorType):
        if source != result.element:
            yield SHAPE.at(type_span(op, "source"), f"only {result.element} or a vector of it can fill {result}")
        return
    if len(source.shape) > len(result.shape):
        yield SHAPE.at(op.result.span, f"a broadcast cannot drop dimensions, as from {source} to {result}")
    for have, want in zip(reversed(extents(source)), reversed(extents(result)), strict=False):
        if have not in (want, (1, False)):
            message = f"{source} must match the last dimensions of {result}, except where its size is 1"
            yield SHAPE.at(op.result.span, message)


@broadcast.lowering
def _lower_broadcast(op: Statement, emit: Emitter) -> None:
    source, result = op.type_of("source"), vector_type(op)
    if not isinstance(source, VectorType):
        emit.define(values.splat(emit, emit.result_type, emit.operand("source")))
        return
    added = len(result.shape) - len(source.shape)
    picks = [
        (0, tuple(at % size for at, size in zip(position[added:], source.shape, strict=True)))
        for position in values.positions(result.shape)
    ]
    emit.define(values.rearranged(emit, emit.result_type, emit.operands(), picks))


@from_elements.lowering
def _lower_from_elements(op: Statement, emit: Emitter) -> None:
    emit.define(values.from_elements(emit, emit.result_type, emit.operands()))


@to_elements.lowering
def _lower_to_elements(op: Statement, emit: Emitter) -> None:
    emit.define(*values.elements_of(emit, emit.operand("source")))


@step.rule
def _check_step(op: Statement) -> Findings:
    if (bit_width(element := vector_type(op).element) or 64) < 8:
        yield ELEMENT.at(op.result.span, f"a step counts in `index` or in integers of at least 8 bits, not {element}")


@step.lowering
def _lower_step(op: Statement, emit: Emitter) -> None:
    row = values.layout_of(emit.result_type)[1]
    emit.define(emit.cast("trunc" if (bit_width(row.element) or 0) < 64 else "zext", values.counting(row.count), row))
