"""Views that split, merge or reorder a memref's dimensions."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.index_lists import check_index_list, index_values, static_entries
from nvvm_lsp.dialects.common.indexing import index, product, row_major_strides
from nvvm_lsp.dialects.common.memrefs import Descriptor, dimensions, memref_type
from nvvm_lsp.dialects.common.permutations import picked_dimensions
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.rules import (
    LAYOUT,
    has_default_layout,
    judged_layout,
    static_product,
    with_strides,
    wrong_view,
)
from nvvm_lsp.ir.attributes import AffineMap, ArrayAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import MemRefType, Shape
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

REGROUPING = Rule(
    "mlir/memref-regrouping",
    "`expand_shape` and `collapse_shape` list, for each dimension of the lower rank, the consecutive dimensions of the "
    "higher rank that make it up, and the sizes must multiply out. `transpose` names each dimension once.",
    given="%flat: memref<32xf32>",
    wrong="%tile = memref.expand_shape %flat [[0, 1]] output_shape [4, 4] : memref<32xf32> into memref<4x4xf32>",
    right="%tile = memref.expand_shape %flat [[0, 1]] output_shape [4, 8] : memref<32xf32> into memref<4x8xf32>",
)

expand = family.op("memref.expand_shape", "A view in which dimensions are split, each into one group of the list.")
collapse = family.op(
    "memref.collapse_shape", "A view in which each group of dimensions is one. A group must have no gaps in memory."
)
transpose = family.op(
    "memref.transpose", "A view with its dimensions reordered. Only the strides change; no data moves."
)

(expand | collapse | transpose).effects(effects.Computes("copy"))


def _groups(op: Statement) -> list[list[int]]:
    groups = [group for group in op.attribute("reassociation", ArrayAttr).items if isinstance(group, ArrayAttr)]
    return [[entry.value for entry in group.items if isinstance(entry, IntegerAttr)] for group in groups]


def _check_groups(op: Statement, merged: MemRefType, split: MemRefType) -> Findings:
    groups, span, few, many = _groups(op), op.span_of("reassociation"), dimensions(merged), dimensions(split)
    if len(few) > len(many):
        other = "collapse" if op.name == "memref.expand_shape" else "expand"
        yield REGROUPING.at(op.result.span, f"the rank changes the other way; that is `memref.{other}_shape`")
    if len(groups) != len(few):
        yield REGROUPING.at(span, f"{merged} needs {counted(len(few), 'group')}, not {len(groups)}")
    if not few and any(size != 1 for size in many):
        yield REGROUPING.at(op.result.span, f"{merged} has one element, so each size of {split} must be 1")
    if few and [dimension for group in groups for dimension in group] != list(range(len(many))):
        yield REGROUPING.at(span, f"the groups must list the dimensions 0 to {len(many) - 1} of {split}, in order")
    for group, size in zip(groups, few, strict=True):
        sizes = [many[dimension] for dimension in group]
        total = None if None in sizes else static_product(*sizes)
        if size != total:
            message = f"the dimensions {group} of {split} make a size of {total}, but {merged} has {size}"
            yield REGROUPING.at(op.result.span, message.replace("None", "`?`"))


def _check_type(op: Statement, strides: Shape, offset: int | None) -> Findings:
    source, result = memref_type(op, "src"), memref_type(op)
    wanted = replace(source, shape=result.shape, layout=None)
    if not has_default_layout(source):
        wanted = with_strides(source, dimensions(result), strides, offset)
    if result != wanted:
        yield wrong_view(op, wanted)


@expand.rule
def _check_expand(op: Statement) -> Findings:
    source, shape = memref_type(op, "src"), dimensions(memref_type(op))
    yield from _check_groups(op, source, memref_type(op))
    if layout := judged_layout(source):
        strides = [
            static_product(stride, *(shape[inner] for inner in group[position + 1 :]))
            for group, stride in zip(_groups(op), layout.strides, strict=True)
            for position in range(len(group))
        ]
        yield from _check_type(op, (*strides, *[1] * (len(shape) - len(strides))), layout.offset)
    stated = static_entries(op, "static_output_shape")
    if len(stated) != len(shape):
        message = f"`output_shape` needs {counted(len(shape), 'size')} for {op.result.type}, not {len(stated)}"
        yield REGROUPING.at(op.span_of("static_output_shape"), message)
    yield from check_index_list(op, "output_shape", "static_output_shape")
    for dimension, (size, given) in enumerate(zip(shape, stated, strict=True)):
        if size is not None and size != given:
            span = op.span_of_entry("static_output_shape", dimension)
            yield REGROUPING.at(
                span, f"{op.result.type} has a size of {size} here", fix=None if op.generic else str(size), safe=False
            )
        if size is None and given is not None and op.release >= 23:
            span = op.span_of_entry("static_output_shape", dimension)
            yield REGROUPING.at(span, f"{op.result.type} has `?` here, so this size must be an operand")


@expand.lowering
def _lower_expand(op: Statement, emit: Emitter) -> None:
    source, sizes = Descriptor.of(emit, "src"), index_values(emit, "output_shape", "static_output_shape")
    strides = [
        stride
        for dimension, group in enumerate(_groups(op))
        for stride in row_major_strides(emit, [sizes[inner] for inner in group], source.stride(dimension))
    ]
    emit.define(source.view(memref_type(op), source.offset(), *sizes, *(strides or [index(1)] * len(sizes))))


def _without_trailing_ones(group: list[int], shape: Shape) -> list[int]:
    """The stride of a dimension of size 1 means nothing."""
    while len(group) > 1 and shape[group[-1]] == 1:
        group = group[:-1]
    return group


@collapse.rule
def _check_collapse(op: Statement) -> Findings:
    source = memref_type(op, "src")
    yield from _check_groups(op, memref_type(op), source)
    shape, layout, strides = dimensions(source), judged_layout(source), []
    if layout is None or [] in _groups(op):
        return
    for group in _groups(op):
        *outer, last = _without_trailing_ones(group, shape)
        strides.append(None if outer and shape[last] is None else layout.strides[last])
        for position, dimension in enumerate(group[:-1]):
            gapless = static_product(strides[-1], *(shape[inner] for inner in group[position + 1 :]))
            stride = layout.strides[dimension]
            if source.layout and shape[dimension] != 1 and None not in (gapless, stride) and gapless != stride:
                message = (
                    f"the dimensions {group} of {source} have gaps: the stride {stride} would have to be {gapless}"
                )
                yield LAYOUT.at(op.operand("src").type_span, message)
    yield from _check_type(op, tuple(strides), layout.offset)


def _merged_stride(emit: Emitter, source: Descriptor, group: list[int]) -> LlvmValue:
    """The stride of the innermost dimension whose size is not 1, which may be known only at run time."""
    first, *others = _without_trailing_ones(group, source.shape)
    stride = source.stride(first)
    for dimension in others:
        if source.shape[dimension] is None:
            stride = emit.select(emit.compare("icmp eq", source.size(dimension), 1), stride, source.stride(dimension))
        elif source.shape[dimension] != 1:
            stride = source.stride(dimension)
    return stride


@collapse.lowering
def _lower_collapse(op: Statement, emit: Emitter) -> None:
    source, groups = Descriptor.of(emit, "src"), _groups(op)
    sizes = [product(emit, map(source.size, group)) for group in groups]
    strides = [_merged_stride(emit, source, group) if group else index(1) for group in groups]
    emit.define(source.view(memref_type(op), source.offset(), *sizes, *strides))


transpose.form("$in `(i, j) -> (j, i)` attr-dict `:` type($in) `to` type(results)")


@transpose.syntax
def _parse_transpose(p: OpParser) -> None:
    p.operand("in")
    start = p.reader.start
    p.set("permutation", p.reader.affine_map(), p.reader.since(start))
    p.attribute_dictionary()
    p.expect(":")
    p.type_for("in")
    p.expect("to")
    p.type_for("_0")


def _order(op: Statement) -> list[int]:
    return [-1 if picked is None else picked for picked in picked_dimensions(op.attribute("permutation", AffineMap))]


@transpose.rule
def _check_transpose(op: Statement) -> Findings:
    source, result, order = memref_type(op, "in"), memref_type(op), _order(op)
    shape = dimensions(source)
    if sorted(order) != list(range(len(shape))) or op.attribute("permutation", AffineMap).dimensions != len(shape):
        message = f"the map must name each of the {counted(len(shape), 'dimension')} of {source} once"
        yield REGROUPING.at(op.span_of("permutation"), message)
    layout, written = judged_layout(source), judged_layout(result)
    if layout and written:
        wanted = with_strides(source, [shape[d] for d in order], [layout.strides[d] for d in order], layout.offset)
        if replace(result, layout=written) != wanted:
            yield wrong_view(op, wanted)


@transpose.lowering
def _lower_transpose(op: Statement, emit: Emitter) -> None:
    source, order = Descriptor.of(emit, "in"), _order(op)
    emit.define(source.view(memref_type(op), source.offset(), *map(source.size, order), *map(source.stride, order)))
