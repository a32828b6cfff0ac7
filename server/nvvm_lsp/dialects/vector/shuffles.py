"""Ops that reorder elements in a way that is fixed at compile time."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector.rules import POSITION, SHAPE, check_result, extents, type_span, vector_of
from nvvm_lsp.dialects.vector.values import Pick, positions, rearranged, vector_type
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import Type, VectorType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

shuffle = family.op(
    "vector.shuffle",
    "Picks along the first dimension of the two vectors laid end to end; -1 gives poison. It stays within one thread: "
    "`gpu.shuffle` is what crosses lanes of a warp.",
)
transpose = family.op("vector.transpose", "Reorders dimensions: entry N names the source's that becomes dimension N.")
interleave = family.op("vector.interleave", "Alternates the elements of two vectors along the last dimension.")
deinterleave = family.op("vector.deinterleave", "Splits the last dimension into its even and its odd elements.")

_POISON = -1


def _shuffled_type(first: VectorType, picks: int) -> Type:
    return VectorType((picks, *first.shape[1:]), first.element)


@shuffle.inference
def _infer_shuffle(p: OpParser) -> None:
    first, mask = p.type_of("v1"), p.attributes.get("mask")
    if isinstance(first, VectorType) and isinstance(mask, DenseArrayAttr):
        p.add_types("vector", [_shuffled_type(first, len(mask.values))])


@shuffle.rule
def _check_shuffle(op: Statement) -> Findings:
    first, second, mask = vector_type(op, "v1"), vector_type(op, "v2"), op.integers("mask")
    if len(first.shape) != len(second.shape) or first.shape[1:] != second.shape[1:]:
        yield SHAPE.at(type_span(op, "v2"), f"{first} and {second} can differ only in the size of the first dimension")
    if not mask:
        yield POSITION.at(op.span_of("mask"), "a shuffle must pick something")
    available = sum((vector.shape or (1,))[0] for vector in (first, second))
    for pick in mask:
        if not _POISON <= pick < available:
            yield POSITION.at(
                op.span_of("mask"), f"the two vectors have the positions 0 to {available - 1}, not {pick}"
            )
    yield from check_result(op, _shuffled_type(first, len(mask)))


@shuffle.lowering
def _lower_shuffle(op: Statement, emit: Emitter) -> None:
    mask, (length, *_) = op.integers("mask"), vector_type(op, "v1").shape or (1,)
    picks: list[Pick] = []
    for at, *inner in positions(vector_type(op).shape):
        source = int(mask[at] >= length)
        picks.append(None if mask[at] == _POISON else (source, (mask[at] - source * length, *inner)))
    emit.define(rearranged(emit, emit.result_type, emit.operands(), picks))


@transpose.rule
def _check_transpose(op: Statement) -> Findings:
    source, order = vector_type(op, "vector"), op.integers("permutation")
    if sorted(order) != list(range(len(source.shape))):
        yield POSITION.at(op.span_of("permutation"), f"the list must name each dimension of {source} once")
    if vector_type(op).shape != tuple(source.shape[dimension] for dimension in order):
        yield from check_result(op, vector_of((extents(source)[dimension] for dimension in order), source.element))


@transpose.lowering
def _lower_transpose(op: Statement, emit: Emitter) -> None:
    order = op.integers("permutation")
    inverse = [order.index(dimension) for dimension in range(len(order))]
    picks = [(0, tuple(position[at] for at in inverse)) for position in positions(vector_type(op).shape)]
    emit.define(rearranged(emit, emit.result_type, emit.operands(), picks))


@interleave.lowering
def _lower_interleave(op: Statement, emit: Emitter) -> None:
    picks = [(lane % 2, (*outer, lane // 2)) for *outer, lane in positions(vector_type(op).shape)]
    emit.define(rearranged(emit, emit.result_type, emit.operands(), picks))


@deinterleave.rule
def _check_deinterleave(op: Statement) -> Findings:
    if vector_type(op, "source").shape[-1] % 2:
        yield SHAPE.at(type_span(op, "source"), f"the last size of {op.type_of('source')} must be even")


@deinterleave.lowering
def _lower_deinterleave(op: Statement, emit: Emitter) -> None:
    places = positions(vector_type(op).shape)
    halves = [[(0, (*outer, 2 * lane + odd)) for *outer, lane in places] for odd in (0, 1)]
    emit.define(*(rearranged(emit, emit.result_type, emit.operands(), picks) for picks in halves))
