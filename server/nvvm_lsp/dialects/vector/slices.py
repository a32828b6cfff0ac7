"""Boxes of elements within a vector."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector.rules import POSITION, SHAPE, check_result, extents, type_span
from nvvm_lsp.dialects.vector.values import Pick, positions, rearranged, vector_type
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import VectorType
from nvvm_lsp.ir.wording import counted

family = Family(effects=[effects.Computes()])

extract = family.op(
    "vector.extract_strided_slice",
    "The box at `offsets` with these `sizes`. Dimensions that the lists leave out are taken whole. Strides must be 1.",
)
insert = family.op(
    "vector.insert_strided_slice", "A copy of the vector with the box at `offsets` replaced. Strides must be 1."
)
scalable_extract = family.op("vector.scalable.extract", "A part of a scalable vector. NVPTX has no such vectors.")
scalable_insert = family.op("vector.scalable.insert", "Replaces a part of a scalable vector. NVPTX has none.")
vscale = family.op("vector.vscale", "The factor by which scalable vectors are longer. NVPTX has no such vectors.")


def _check_length(op: Statement, name: str, wanted: int, reason: str) -> Findings:
    if (given := len(op.integers(name))) != wanted:
        message = f"`{name}` needs {counted(wanted, 'entry', 'entries')}, {reason}, not {given}"
        yield POSITION.at(op.span_of(name), message)


def _check_box(op: Statement, whole: VectorType, sizes: Sequence[int]) -> Findings:
    if set(op.integers("strides")) - {1}:
        yield POSITION.at(op.span_of("strides"), "each stride must be 1")
    for dimension, (offset, size, extent) in enumerate(zip(op.integers("offsets"), sizes, whole.shape, strict=False)):
        if size < 1:
            yield POSITION.at(op.span_of("sizes"), "each size must be at least 1")
        if offset < 0 or offset + size > extent:
            message = f"this covers {offset} to {offset + size - 1}, but dimension {dimension} of {whole} has 0 to"
            yield POSITION.at(op.span_of("offsets"), f"{message} {extent - 1}")
        if dimension in whole.scalable and size != extent:
            yield SHAPE.at(op.span_of("offsets"), f"dimension {dimension} of {whole} is scalable; it cannot be cut")


@extract.rule
def _check_extract(op: Statement) -> Findings:
    source, sizes, listed = vector_type(op, "source"), op.integers("sizes"), len(op.integers("offsets"))
    for name in ("sizes", "strides"):
        yield from _check_length(op, name, listed, "as many as `offsets`")
    if listed > len(source.shape):
        yield from _check_length(op, "offsets", len(source.shape), f"at most, for {source}")
    yield from _check_box(op, source, sizes)
    yield from check_result(op, replace(source, shape=(*sizes, *source.shape[listed:])))


@extract.lowering
def _lower_extract(op: Statement, emit: Emitter) -> None:
    shape = vector_type(op).shape
    offsets = [*op.integers("offsets"), *[0] * len(shape)]
    picks = [(0, tuple(map(int.__add__, position, offsets))) for position in positions(shape)]
    emit.define(rearranged(emit, emit.result_type, emit.operands(), picks))


@insert.rule
def _check_insert(op: Statement) -> Findings:
    part, whole = vector_type(op, "valueToStore"), vector_type(op, "dest")
    yield from _check_length(op, "offsets", len(whole.shape), f"one for each dimension of {whole}")
    yield from _check_length(op, "strides", len(part.shape), f"one for each dimension of {part}")
    leading = len(whole.shape) - len(part.shape)
    if leading < 0:
        yield SHAPE.at(type_span(op, "valueToStore"), f"{part} has more dimensions than {whole}")
    fixed = replace(whole, scalable=frozenset())
    yield from _check_box(op, fixed, (*[1] * leading, *part.shape))
    for have, room in zip(extents(part), extents(whole)[leading:], strict=True):
        if (have[1] or room[1]) and have != room:
            yield SHAPE.at(type_span(op, "valueToStore"), f"{part} and {whole} must agree in their scalable dimensions")


@insert.lowering
def _lower_insert(op: Statement, emit: Emitter) -> None:
    part, whole, offsets = vector_type(op, "valueToStore"), vector_type(op, "dest"), op.integers("offsets")
    leading = len(whole.shape) - len(part.shape)
    picks: dict[tuple[int, ...], Pick] = {position: (0, position) for position in positions(whole.shape)}
    for position in positions(part.shape):
        picks[(*offsets[:leading], *map(int.__add__, position, offsets[leading:]))] = (1, position)
    emit.define(rearranged(emit, emit.result_type, emit.operands("dest", "valueToStore"), list(picks.values())))


@(scalable_extract | scalable_insert).rule
def _check_position(op: Statement) -> Findings:
    part = vector_type(op, "valueToStore" if "valueToStore" in op.operand_groups else "result")
    if op.integer("pos") % part.count:
        yield POSITION.at(op.span_of("pos"), f"the position of a {part} must be a multiple of {part.count}")


@(scalable_extract | scalable_insert | vscale).lowering
def _refuse_scalable(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError("NVPTX has no scalable vectors")
