"""Windows into a memref."""

from __future__ import annotations

from collections import Counter

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.index_lists import index_values, read_index_list, static_entries
from nvvm_lsp.dialects.common.indexing import linear_index, plus, times
from nvvm_lsp.dialects.common.memrefs import Descriptor, dimensions, memref_type
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.rules import LAYOUT, check_window, judged_layout, static_product, with_strides, wrong_view
from nvvm_lsp.ir.attributes import AffineMap, StridedLayout
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import Shape

family = Family(effects=[effects.Computes()])
family.directive("DynamicIndexList")(read_index_list)

SUBVIEW_BOUNDS = Rule(
    "mlir/memref-subview-bounds",
    "A subview whose offset, size and stride are constants reaches outside its source.",
    given="%row: memref<8xf32>",
    wrong="%tail = memref.subview %row[6] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 6>>",
    right="%tail = memref.subview %row[6] [2] [1] : memref<8xf32> to memref<2xf32, strided<[1], offset: 6>>",
)

subview = family.op(
    "memref.subview",
    "A window into a memref, given as `[offsets] [sizes] [strides]`; nothing is copied. The strides are steps in the "
    "source's indices, so `1` takes every element. The result's type may leave out dimensions of size 1.",
)

subview.effects(effects.Computes("subview"))


def _kept_dimensions(sizes: Shape, shape: Shape) -> list[int] | None:
    """The dimensions that make up `shape`; None where it is not `sizes` less some of its 1s."""
    kept: list[int] = []
    for dimension, size in enumerate(sizes):
        if len(kept) < len(shape) and size == shape[len(kept)]:
            kept.append(dimension)
        elif size != 1:
            return None
    return kept if len(kept) == len(shape) else None


def _kept_strides(sizes: Shape, strides: Shape, written: Shape) -> Shape:
    """Where several 1s could have been left out, MLIR drops the first ones whose strides the result lacks."""
    surplus = Counter(strides) - Counter(written)
    kept = []
    for size, stride in zip(sizes, strides, strict=True):
        if size == 1 and surplus[stride]:
            surplus[stride] -= 1
        else:
            kept.append(stride)
    return tuple(kept)


def _window_layout(op: Statement, source: StridedLayout) -> StridedLayout:
    skips = [source.offset, *map(static_product, static_entries(op, "static_offsets"), source.strides)]
    strides = tuple(map(static_product, static_entries(op, "static_strides"), source.strides))
    return StridedLayout(strides, None if None in skips else sum(filter(None, skips)))


@subview.rule
def _check_subview(op: Statement) -> Findings:
    source, result = memref_type(op, "source"), memref_type(op)
    yield from check_window(op, len(dimensions(source)), len(dimensions(source)))
    layout, written = judged_layout(source), judged_layout(result)
    if isinstance(source.layout, AffineMap) and len(source.layout.results) != 1:
        yield LAYOUT.at(op.operand("source").type_span, f"a subview needs a source with strides, not {source}")
    if layout is None:
        return
    sizes, window = static_entries(op, "static_sizes"), _window_layout(op, layout)
    kept = _kept_dimensions(sizes, dimensions(result))
    agrees = kept is not None and (source.element, source.space) == (result.element, result.space)
    if agrees and written:
        agrees = written == StridedLayout(_kept_strides(sizes, window.strides, written.strides), window.offset)
    if not agrees:
        kept = list(range(len(sizes))) if kept is None else kept
        yield wrong_view(
            op, with_strides(source, [sizes[d] for d in kept], [window.strides[d] for d in kept], window.offset)
        )
    yield from _check_bounds(op, dimensions(source))


def _check_bounds(op: Statement, shape: Shape) -> Findings:
    lists = [static_entries(op, f"static_{name}") for name in ("offsets", "sizes", "strides")]
    for dimension, (extent, offset, size, stride) in enumerate(zip(shape, *lists, strict=True)):
        if extent is None or offset is None:
            continue
        last = offset if not size or stride is None else offset + (size - 1) * stride
        if max(offset, last) >= extent:
            culprit, reached = ("static_offsets", offset) if offset >= extent else ("static_sizes", last)
            message = f"this reaches index {reached} of dimension {dimension}, whose size is {extent}"
            yield SUBVIEW_BOUNDS.at(op.span_of_entry(culprit, dimension), message)


@subview.lowering
def _lower_subview(op: Statement, emit: Emitter) -> None:
    source, result = Descriptor.of(emit, "source"), memref_type(op)
    offsets, sizes, steps = (index_values(emit, name, f"static_{name}") for name in ("offsets", "sizes", "strides"))
    strides = source.strides()
    kept = _kept_dimensions(static_entries(op, "static_sizes"), dimensions(result)) or []
    offset = plus(emit, source.offset(), linear_index(emit, offsets, strides))
    extents = [*(sizes[d] for d in kept), *(times(emit, strides[d], steps[d]) for d in kept)]
    emit.define(source.view(result, offset, *extents))
