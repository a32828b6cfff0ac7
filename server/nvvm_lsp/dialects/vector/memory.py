"""Loads and stores of whole vectors: plain, masked, compressed and scattered."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.indexing import check_index_count, index, plus
from nvvm_lsp.dialects.common.memrefs import (
    Descriptor,
    aligned,
    dimensions,
    hinted_load,
    hinted_store,
    memref_type,
    natural_alignment,
)
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.rules import LAYOUT
from nvvm_lsp.dialects.vector.masking import define_through_mask, enclosing_mask
from nvvm_lsp.dialects.vector.rules import ELEMENT, SHAPE, type_span
from nvvm_lsp.dialects.vector.values import from_rows, layout_of, row_by_row, rows_of, splat, vector_type
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, strided_layout
from nvvm_lsp.ir.types import I64, POINTER, MemRefType, TensorType, Type, VectorType

family = Family()

load = family.op(
    "vector.load",
    "Reads a vector from consecutive elements, starting at the indices. It becomes one wide instruction only where "
    "LLVM knows the address to be aligned: set `alignment`, or use `memref.assume_alignment`.",
)
store = family.op(
    "vector.store",
    "Writes a vector to consecutive elements, starting at the indices. It becomes one wide instruction only where "
    "LLVM knows the address to be aligned: set `alignment`, or use `memref.assume_alignment`.",
)
masked_load = family.op("vector.maskedload", "Reads the lanes whose mask bit is set; `pass_thru` gives the others.")
masked_store = family.op("vector.maskedstore", "Writes the lanes whose mask bit is set, and touches no other element.")
expand_load = family.op("vector.expandload", "Reads consecutive elements into the lanes whose mask bit is set.")
compress_store = family.op("vector.compressstore", "Writes the lanes whose mask bit is set to consecutive elements.")
gather = family.op("vector.gather", "Reads each unmasked lane from its own distance, in elements, past the indices.")
scatter = family.op("vector.scatter", "Writes each unmasked lane to its own distance, in elements, past the indices.")

(masked_load | expand_load | gather).effects(effects.Reads("base", width=0))
(masked_store | compress_store | scatter).effects(effects.Writes("base", width=0))


def _moved(op: Statement) -> str:
    """The name of the vector that goes to or comes from memory."""
    return "valueToStore" if "valueToStore" in op.operand_groups else "result"


def _check_access(op: Statement) -> Findings:
    base, vector = op.type_of("base"), vector_type(op, _moved(op))
    if element_of(base) != vector.element:
        message = f"{base} holds {element_of(base)}, but the elements of {vector} are {vector.element}"
        yield ELEMENT.at(type_span(op, _moved(op)), message)
    yield from check_index_count(op, "base", "offsets" if "offsets" in op.operand_groups else "indices")


def _check_unit_stride(op: Statement) -> Findings:
    base, vector = memref_type(op, "base"), vector_type(op, _moved(op))
    layout = strided_layout(base)
    if (vector.count > 1 or vector.scalable) and layout and layout.strides[-1:] not in ((), (1,)):
        message = f"the last dimension of {base} needs a stride of 1; a `vector.transfer_*` op takes any"
        yield LAYOUT.at(type_span(op, "base"), message)


@(load | store | masked_load | masked_store | expand_load | compress_store | gather | scatter).rule
def _check_strides(op: Statement) -> Findings:
    base = op.type_of("base")
    if op.release < 24 or not isinstance(base, MemRefType):
        return
    if (layout := strided_layout(base)) and any((stride or 0) < 0 for stride in layout.strides):
        yield LAYOUT.at(type_span(op, "base"), f"`{op.name}` takes no negative stride, and {base} has one")
    if "offsets" not in op.operand_groups:
        yield from _check_unit_stride(op)


@(load | store).rule
def _check_load_or_store(op: Statement) -> Findings:
    base, vector = memref_type(op, "base"), vector_type(op, _moved(op))
    yield from _check_unit_stride(op)
    if isinstance(base.element, VectorType):
        if base.element != vector:
            yield ELEMENT.at(type_span(op, _moved(op)), f"each element of {base} is {base.element}, not {vector}")
        yield from check_index_count(op, "base", "indices")
    else:
        yield from _check_access(op)
    if len(vector.shape) > len(dimensions(base)):
        yield SHAPE.at(type_span(op, _moved(op)), f"{vector} has more dimensions than {base}")


@(masked_load | masked_store | expand_load | compress_store | gather | scatter).rule
def _check_shape(op: Statement) -> Findings:
    base, vector = op.type_of("base"), vector_type(op, _moved(op))
    yield from _check_access(op)
    is_packed = op.name in ("vector.expandload", "vector.compressstore")
    compared = 1 if is_packed and op.release < 24 else None
    if is_packed and op.release >= 24 and vector_type(op, "mask").scalable != vector.scalable:
        yield SHAPE.at(type_span(op, "mask"), f"`mask` must be scalable exactly where {vector} is")
    for name in ("indices", "mask") if "offsets" in op.operand_groups else ("mask",):
        if vector_type(op, name).shape[:compared] != vector.shape[:compared]:
            yield SHAPE.at(type_span(op, name), f"`{name}` needs the shape of {vector}, but is {op.type_of(name)}")
    if "pass_thru" in op.operand_groups and op.type_of("pass_thru") != vector:
        message = f"`pass_thru` stands in for the result, so it must be {vector}, not {op.type_of('pass_thru')}"
        yield SHAPE.at(type_span(op, "pass_thru"), message)
    if isinstance(base, TensorType) and base.shape is None:
        yield SHAPE.at(type_span(op, "base"), f"`{op.name}` needs a base with a rank")
    if isinstance(base, TensorType) and op.has("alignment") and op.release >= 23:
        yield LAYOUT.at(op.span_of("alignment"), "a tensor has no address, so it takes no `alignment`")


def _base(op: Statement, emit: Emitter) -> Descriptor:
    return Descriptor(emit, memref_type(op, "base"), emit.operand("base"))


def _row_addresses(emit: Emitter, base: Descriptor, converted: Type) -> list[LlvmValue]:
    start, (paths, row) = emit.operands("indices"), layout_of(converted)
    if len(paths[0]) >= max(len(start), 1):
        raise CannotLowerError(f"the vector has more dimensions than {base.type}")
    if row.count > 1 and base.layout.strides[-1:] not in ((), (1,)):
        raise CannotLowerError(f"the last dimension of {base.type} needs a stride of 1")
    addresses = []
    for path in paths:
        steps = [*[0] * (len(start) - len(path) - 1), *path, 0]
        addresses.append(base.address([plus(emit, at, index(step)) for at, step in zip(start, steps, strict=False)]))
    return addresses


def _alignments(op: Statement, base: Descriptor, rows: int) -> list[int]:
    """The op's `alignment` speaks of the first row only."""
    natural = natural_alignment(base.element)
    first = op.integer("alignment") if op.has("alignment") else natural
    return [first, *[min(first, natural)] * (rows - 1)]


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    base, result = _base(op, emit), emit.result_type
    if base.element == result:
        emit.define(hinted_load(emit, result, base.address(emit.operands("indices"))))
        return
    addresses, row = _row_addresses(emit, base, result), layout_of(result)[1]
    alignments = _alignments(op, base, len(addresses))
    rows = [hinted_load(emit, row, *place) for place in zip(addresses, alignments, strict=True)]
    emit.define(from_rows(emit, result, rows))


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    base, value = _base(op, emit), emit.operand("valueToStore")
    if base.element == value.type:
        hinted_store(emit, value, base.address(emit.operands("indices")))
        return
    addresses = _row_addresses(emit, base, value.type)
    for place in zip(rows_of(emit, value), addresses, _alignments(op, base, len(addresses)), strict=True):
        hinted_store(emit, *place)


def masked_read(
    emit: Emitter, address: LlvmValue, alignment: int, mask: LlvmValue, other: LlvmValue, kind: str = "load"
) -> LlvmValue:
    """`kind` is the end of the name of one of LLVM's `llvm.masked` intrinsics."""
    call = f"@llvm.masked.{kind}({aligned(address, alignment)}, {mask}, {other})"
    return emit.instruction(other.type, f"call {type_text(other.type)} {call}")


def masked_write(
    emit: Emitter, address: LlvmValue, alignment: int, mask: LlvmValue, row: LlvmValue, kind: str = "store"
) -> None:
    emit.effect(f"call void @llvm.masked.{kind}({row}, {aligned(address, alignment)}, {mask})")


_INTRINSICS = {
    "vector.maskedload": "load",
    "vector.maskedstore": "store",
    "vector.expandload": "expandload",
    "vector.compressstore": "compressstore",
    "vector.gather": "gather",
    "vector.scatter": "scatter",
}


def _scattered_addresses(emit: Emitter, base: Descriptor) -> list[LlvmValue]:
    start, distances = base.address(emit.operands("offsets")), emit.operand("indices")
    pointers = VectorType(layout_of(distances.type)[1].shape, start.type)
    text = f"getelementptr {type_text(base.element)}, {start}"
    rows = rows_of(emit, distances)
    if base.layout.strides[-1:] not in ((), (1,)):
        stride = splat(emit, VectorType(pointers.shape, I64), base.stride(len(base.shape) - 1))
        rows = [emit.binary("mul", emit.resize(row, stride.type, signed=True), stride) for row in rows]
    return [emit.instruction(pointers, f"{text}, {row}") for row in rows]


@(masked_load | masked_store | expand_load | compress_store | gather | scatter).lowering
def _lower_masked_access(op: Statement, emit: Emitter) -> None:
    base, kind, reads = _base(op, emit), _INTRINSICS[op.name], "pass_thru" in op.operand_groups
    vector = emit.operand("pass_thru" if reads else "valueToStore")
    if kind in ("expandload", "compressstore") and not isinstance(vector.type, VectorType):
        raise CannotLowerError(f"`{op.name}` has a meaning only for a 1-D vector; `vector.shape_cast` it first")
    if kind in ("gather", "scatter"):
        addresses = _scattered_addresses(emit, base)
        alignments = _alignments(op, base, 1) * len(addresses)
    else:
        addresses = _row_addresses(emit, base, vector.type)
        alignments = _alignments(op, base, len(addresses))
    if kind in ("expandload", "compressstore"):  # these two intrinsics take only generic addresses
        addresses = [emit.cast("addrspacecast", address, POINTER) for address in addresses]
    mask = emit.operand("mask")
    if outer := enclosing_mask(emit):
        mask = row_by_row(emit, partial(emit.binary, "and"), mask.type, mask, outer)
    accesses = list(zip(addresses, alignments, rows_of(emit, mask), rows_of(emit, vector), strict=True))
    if not reads:
        for access in accesses:
            masked_write(emit, *access, kind)
        return
    result = from_rows(emit, vector.type, [masked_read(emit, *access, kind) for access in accesses])
    define_through_mask(emit, result)


@(load | store).variant_limits
def _access_limits(op: Statement) -> Iterator[limits.Limit]:
    moved = op.result.type if op.results else op.type_of("valueToStore")
    width, promised = effects.bytes_in_a_row(moved), op.integer("alignment") if op.flag("alignment") else 1
    alignment = min(promised, width, limits.WIDEST_ACCESS)
    yield limits.Access("base", f"this access to {moved}", alignment, (), "indices", width, writes=not op.results)


@(load | store).variant_effects
def _access_effects(op: Statement) -> Iterator[effects.Effect]:
    if op.results:
        yield effects.Reads("base", "indices", effects.bytes_in_a_row(op.result.type))
    else:
        yield effects.Writes(
            "base", "indices", effects.bytes_in_a_row(op.type_of("valueToStore")), value="valueToStore"
        )
