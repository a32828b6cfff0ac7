"""Rules that several of the memref dialect's families share."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.common.index_lists import INDEX_LIST, check_index_list, static_entries
from nvvm_lsp.dialects.common.memrefs import dimensions, memref_type
from nvvm_lsp.ir.attributes import StridedLayout
from nvvm_lsp.ir.findings import Finding, Findings, Rule
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import strided_layout
from nvvm_lsp.ir.types import MemRefType
from nvvm_lsp.ir.wording import counted

DYNAMIC_SIZES = Rule(
    "mlir/memref-dynamic-sizes",
    "An op that makes a memref takes one operand for each `?` in its shape, and one for each symbol in its layout.",
    given="%rows: index",
    wrong="%scratch = memref.alloca() : memref<?x4xf32>",
    right="%scratch = memref.alloca(%rows) : memref<?x4xf32>",
)
VIEW_TYPE = Rule(
    "mlir/memref-view-type",
    "The type of a view follows from its source: it stays in the same memory space, and its shape, strides and offset "
    "are the ones that the op computes. A window into a matrix keeps the matrix's strides.",
    given="%tile: memref<8x8xf32>",
    wrong="%part = memref.subview %tile[0, 4] [4, 4] [1, 1] : memref<8x8xf32> to memref<4x4xf32>",
    right="%part = memref.subview %tile[0, 4] [4, 4] [1, 1]\n"
    "    : memref<8x8xf32> to memref<4x4xf32, strided<[8, 1], offset: 4>>",
)
LAYOUT = Rule(
    "mlir/memref-layout",
    "The op cannot work with this layout. Some need the default, row-major one, and some a stride of 1 in the last "
    "dimension.",
    given="%bytes: memref<64xi8>, %spaced: memref<64xi8, strided<[2]>>, %at: index",
    wrong="%words = memref.view %spaced[%at][] : memref<64xi8, strided<[2]>> to memref<4xi32>",
    right="%words = memref.view %bytes[%at][] : memref<64xi8> to memref<4xi32>",
)
_FIELDS = {"memory space": "space", "element type": "element"}


def has_default_layout(memref: MemRefType) -> bool:
    """Whether the layout's map is the identity, which is how MLIR judges it. Of explicit strides, only `[1]` is."""
    return memref.layout in (None, StridedLayout((1,)))


def judged_layout(memref: MemRefType) -> StridedLayout | None:
    """The strides that MLIR compares. It takes those outside a dimension of size 0 as unknown."""
    return strided_layout(replace(memref, shape=memref.shape and tuple(size or None for size in memref.shape)))


def check_dynamic_sizes(op: Statement, operands: str) -> Findings:
    wanted, given = dimensions(memref_type(op)).count(None), len(op.group(operands))
    if given != wanted:
        message = f"{op.result.type} takes {counted(wanted, 'size')}, one for each `?`, not {given}"
        yield DYNAMIC_SIZES.at(op.span_of(operands) if given else op.result.span, message)


def check_kept(op: Statement, source: str, *aspects: str) -> Findings:
    """The result has the source's "memory space" or "element type"."""
    given, result = memref_type(op, source), memref_type(op)
    for aspect in aspects:
        kept = getattr(given, _FIELDS[aspect])
        if kept != getattr(result, _FIELDS[aspect]):
            message = f"`{op.name}` keeps the {aspect} of {given}, so it cannot give {result}"
            yield VIEW_TYPE.at(op.result.span, message, fix=str(replace(result, **{_FIELDS[aspect]: kept})))


def check_row_major(op: Statement, *names: str) -> Findings:
    for name in names:
        if not has_default_layout(memref_type(op, name)):
            span = op.operand(name).type_span if name in op.operand_groups else op.span_of(name)
            yield LAYOUT.at(span, f"`{op.name}` needs the default layout, which {op.type_of(name)} does not have")


def check_window(op: Statement, offsets: int, rank: int) -> Findings:
    """The three lists of a subview or a reinterpretation."""
    for noun, wanted in (("offset", offsets), ("size", rank), ("stride", rank)):
        name = f"static_{noun}s"
        entries = static_entries(op, name)
        if len(entries) != wanted:
            yield INDEX_LIST.at(op.span_of(name), f"this takes {counted(wanted, noun)}, not {len(entries)}")
        yield from check_index_list(op, f"{noun}s", name)
        for position, entry in enumerate(entries):
            if noun != "stride" and (entry or 0) < 0:
                yield INDEX_LIST.at(op.span_of_entry(name, position), f"{noun}s cannot be negative")


def wrong_view(op: Statement, wanted: MemRefType) -> Finding:
    return VIEW_TYPE.at(op.result.span, f"`{op.name}` gives {wanted} here, not {op.result.type}", fix=str(wanted))


def with_strides(
    memref: MemRefType, shape: Sequence[int | None], strides: Sequence[int | None], offset: int | None
) -> MemRefType:
    return replace(memref, shape=tuple(shape), layout=StridedLayout(tuple(strides), offset))


def static_product(*factors: int | None) -> int | None:
    """The product of the numbers. None, like `?`, is a number that only the running program knows."""
    if 0 in factors:
        return 0
    total = 1
    for factor in factors:
        if factor is None:
            return None
        total *= factor
    return total
