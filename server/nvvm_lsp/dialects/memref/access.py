"""Loads, stores, copies and prefetches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.indexing import check_index_count, counting_to, product
from nvvm_lsp.dialects.common.memrefs import (
    Descriptor,
    aligned,
    byte_size,
    hinted_load,
    hinted_store,
    natural_alignment,
)
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import contiguous_strides
from nvvm_lsp.ir.types import I1, I32
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

load = family.op("memref.load", "Reads one element. The indices must be in bounds; nothing checks that they are.")
store = family.op("memref.store", "Writes one element. The indices must be in bounds; nothing checks that they are.")
prefetch = family.op("memref.prefetch", "A hint for a CPU's cache. NVPTX drops it; `nvvm.prefetch` is the GPU's own.")
copy = family.op(
    "memref.copy",
    "Copies all elements between two memrefs of one shape. Each thread that gets here makes the whole copy.",
)

load.limits(limits.element("memref"))
store.limits(limits.element("memref", writes=True))

prefetch.effects()
copy.effects(effects.Reads("source", width=0), effects.Writes("target", width=0))


@(load | store | prefetch).rule
def _check_indices(op: Statement) -> Findings:
    return check_index_count(op, "memref", "indices")


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    memref = Descriptor.of(emit, "memref")
    emit.define(hinted_load(emit, memref.element, memref.address(emit.operands("indices"))))


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    hinted_store(emit, emit.operand("value"), Descriptor.of(emit, "memref").address(emit.operands("indices")))


prefetch.form("$memref `[` $indices `]` `, read, locality<3>, data` `:` type($memref)")


@prefetch.syntax
def _parse_prefetch(p: OpParser) -> None:
    def choice(attribute: str, false: str, true: str) -> None:
        span, chosen = p.reader.span, p.accept(true)
        if not chosen:
            p.expect(false)
        p.set(attribute, IntegerAttr(int(chosen), I1), span)

    p.operand("memref")
    p.operands("indices", "[")
    p.expect(",")
    choice("isWrite", "read", "write")
    p.expect(",", "locality", "<")
    p.attribute("localityHint")
    p.expect(">", ",")
    choice("isDataCache", "instr", "data")
    p.attribute_dictionary()
    p.expect(":")
    p.type_for("memref")


@prefetch.lowering
def _lower_prefetch(op: Statement, emit: Emitter) -> None:
    hints = [constant(op.integer(name), I32) for name in ("isWrite", "localityHint", "isDataCache")]
    emit.intrinsic("llvm.prefetch", [Descriptor.of(emit, "memref").address(emit.operands("indices")), *hints])


def _is_contiguous(memref: Descriptor) -> bool:
    strides = zip(memref.shape, memref.layout.strides, contiguous_strides(memref.shape), strict=True)
    return memref.type.layout is None or all(
        size == 1 or (have is not None and have == want) for size, have, want in strides
    )


@copy.lowering
def _lower_copy(op: Statement, emit: Emitter) -> None:
    source, target = Descriptor.of(emit, "source"), Descriptor.of(emit, "target")
    element, sizes = source.element, source.sizes()
    if _is_contiguous(source) and _is_contiguous(target):
        ends = ", ".join(aligned(memref.address(), natural_alignment(element)) for memref in (target, source))
        emit.effect(f"call void @llvm.memcpy({ends}, {byte_size(emit, element, product(emit, sizes))}, i1 false)")
        return
    with ExitStack() as loops:
        indices = [loops.enter_context(counting_to(emit, size)) for size in sizes]
        emit.store(emit.load(element, source.address(indices)), target.address(indices))


@(load | store).variant_effects
def _access_effects(op: Statement) -> Iterator[effects.Effect]:
    if op.results:
        yield effects.Reads("memref", "indices", effects.bytes_in_a_row(op.result.type))
    else:
        yield effects.Writes("memref", "indices", effects.bytes_in_a_row(op.type_of("value")), value="value")
