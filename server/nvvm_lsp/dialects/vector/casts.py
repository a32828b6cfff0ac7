"""Ops that see the same bits under another type."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.indexing import index
from nvvm_lsp.dialects.common.memrefs import Descriptor, dimensions, memref_type
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.allocation import row_major
from nvvm_lsp.dialects.memref.rules import LAYOUT, check_kept
from nvvm_lsp.dialects.vector.rules import ELEMENT, SHAPE, type_span
from nvvm_lsp.dialects.vector.values import from_rows, layout_of, positions, rearranged, rows_of, vector_type
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, shape_of, strided_layout

family = Family(effects=[effects.Computes()])

shape_cast = family.op("vector.shape_cast", "The same elements, in the same row-major order, in another shape.")
bitcast = family.op(
    "vector.bitcast", "The same bits as other elements. Only the last dimension changes; lane 0 has the lowest bits."
)
type_cast = family.op("vector.type_cast", "Sees the last dimensions of a row-major memref as a vector element.")

type_cast.effects(effects.Computes("copy"))


@shape_cast.rule
def _check_shape_cast(op: Statement) -> Findings:
    source, result = vector_type(op, "source"), vector_type(op)
    if source.element != result.element:
        message = f"a shape cast keeps the element type, {source.element}; `vector.bitcast` can change it"
        yield ELEMENT.at(op.result.span, message)
    if source.count != result.count:
        yield SHAPE.at(op.result.span, f"{source} has {source.count} elements, but {result} has {result.count}")
    if len(source.scalable) != len(result.scalable):
        yield SHAPE.at(op.result.span, f"{result} needs as many scalable dimensions as {source}")


@shape_cast.lowering
def _lower_shape_cast(op: Statement, emit: Emitter) -> None:
    picks = [(0, position) for position in positions(vector_type(op, "source").shape)]
    emit.define(rearranged(emit, emit.result_type, emit.operands(), picks))


@bitcast.rule
def _check_bitcast(op: Statement) -> Findings:
    source, result = vector_type(op, "source"), vector_type(op)
    if source.shape[:-1] != result.shape[:-1]:
        yield SHAPE.at(op.result.span, f"a bitcast of {source} can change only the last dimension")
    have, want = ((bit_width(vector.element) or 0) * (vector.shape or (1,))[-1] for vector in (source, result))
    if have and want and have != want:  # the width of `index` is the data layout's to say
        yield SHAPE.at(op.result.span, f"a row of {source} has {have} bits, but one of {result} has {want}")


@bitcast.lowering
def _lower_bitcast(op: Statement, emit: Emitter) -> None:
    row = layout_of(emit.result_type)[1]
    rows = [emit.cast("bitcast", source, row) for source in rows_of(emit, emit.operand("source"))]
    emit.define(from_rows(emit, emit.result_type, rows))


@type_cast.rule
def _check_type_cast(op: Statement) -> Findings:
    source, result = memref_type(op, "memref"), memref_type(op)
    for name, memref in (("memref", source), ("result", result)):
        if strided_layout(memref) not in (None, strided_layout(replace(memref, layout=None))):
            yield LAYOUT.at(type_span(op, name), f"`{op.name}` needs a row-major layout, which {memref} does not have")
    yield from check_kept(op, "memref", "memory space")
    if element_of(source.element) != element_of(result.element):
        yield ELEMENT.at(op.result.span, f"{result} must hold the same scalars as {source}")
    have, want = (dimensions(memref) + (shape_of(memref.element) or ()) for memref in (source, result))
    if have != want:
        yield SHAPE.at(op.result.span, f"the sizes of {result} and of its element must be those of {source}")


@type_cast.lowering
def _lower_type_cast(op: Statement, emit: Emitter) -> None:
    source, result = Descriptor.of(emit, "memref"), replace(memref_type(op), layout=None)
    sizes = [index(size or 0) for size in dimensions(result)]
    emit.define(row_major(emit, result, source.allocated(), source.aligned(), sizes))
