"""Ops that give the same buffer another type."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.index_lists import index_values, static_entries
from nvvm_lsp.dialects.common.indexing import index
from nvvm_lsp.dialects.common.memrefs import Descriptor, dimensions, from_fields, memref_type
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.allocation import given_sizes, row_major
from nvvm_lsp.dialects.memref.globals import space_of
from nvvm_lsp.dialects.memref.rules import (
    VIEW_TYPE,
    check_dynamic_sizes,
    check_kept,
    check_row_major,
    check_window,
    judged_layout,
)
from nvvm_lsp.dialects.memref.unranked import buffer_of, with_rank, without_rank
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, SHARED, SHARED_CLUSTER, same_type
from nvvm_lsp.ir.types import I8, I64, MemRefType, PointerType
from nvvm_lsp.ir.wording import counted

family = Family(effects=[effects.Computes()])

CAST = Rule(
    "mlir/memref-cast",
    "`memref.cast` only adds or forgets what the type knows about sizes, strides and the offset. "
    "`memref.memory_space_cast` changes only the memory space.",
    given="%tile: memref<8xf32, 3>",
    wrong="%any = memref.cast %tile : memref<8xf32, 3> to memref<8xf32>",
    right="%any = memref.memory_space_cast %tile : memref<8xf32, 3> to memref<8xf32>",
)

cast = family.op(
    "memref.cast",
    "Turns sizes, strides or the offset between static and `?`, or drops or restores the rank. Nothing checks that "
    "a static value is the true one.",
)
space_cast = family.op(
    "memref.memory_space_cast",
    "The same buffer, addressed in another memory space. On the GPU that is a conversion to or from generic addresses.",
)
reinterpret_cast = family.op(
    "memref.reinterpret_cast",
    "Gives a buffer a new offset, sizes and strides. The offset counts from the start of the buffer: the source's own "
    "offset is not added.",
)
view = family.op(
    "memref.view",
    "Sees a buffer of i8, from an offset in bytes on, as a row-major memref of any type. This is how dynamic shared "
    "memory is divided. The offset must keep the elements aligned.",
)
reshape = family.op("memref.reshape", "Gives a row-major memref the shape that another, 1-D memref holds.")

(cast | space_cast | reshape).effects(effects.Computes("copy"))
reinterpret_cast.effects(effects.Computes("reinterpret"))
view.effects(effects.Computes("view"))


def _conflict(one: int | None, other: int | None) -> bool:
    return one is not None and other is not None and one != other


def _cast_obstacle(source: MemRefType, result: MemRefType, release: int) -> str | None:
    if source.element != result.element:
        return "it cannot change the element type"
    if source.space != result.space:
        return "the memory space is changed by `memref.memory_space_cast`"
    if source.shape is None and result.shape is None and release < 23:
        return "one of the two must have a rank"
    have, want = judged_layout(source), judged_layout(result)
    if have is None or want is None:
        return None
    if _conflict(have.offset, want.offset):
        return f"the offset is {have.offset}, not {want.offset}"
    for dimension, (stride, stated) in enumerate(zip(have.strides, want.strides, strict=True)):
        is_single = release >= 23 and 1 in (dimensions(source)[dimension], dimensions(result)[dimension])
        if _conflict(stride, stated) and not is_single:
            return f"the stride of dimension {dimension} is {stride}, not {stated}"
    return None


@cast.rule
def _check_cast(op: Statement) -> Findings:
    source, result = memref_type(op, "source"), memref_type(op)
    if obstacle := _cast_obstacle(source, result, op.release):
        yield CAST.at(op.result.span, f"`memref.cast` cannot turn {source} into {result}: {obstacle}")


@cast.lowering
def _lower_cast(op: Statement, emit: Emitter) -> None:
    source, result = memref_type(op, "source"), memref_type(op)
    if source == result:
        emit.define(emit.operand("source"))
    elif source.shape is None:
        emit.define(with_rank(emit, emit.operand("source"), result))
    else:
        ranked = Descriptor.of(emit, "source")
        emit.define(without_rank(emit, ranked) if result.shape is None else ranked.value)


@space_cast.rule
def _check_space_cast(op: Statement) -> Findings:
    wanted = replace(memref_type(op, "source"), space=memref_type(op).space)
    if not same_type(wanted, op.result.type):
        message = f"`{op.name}` changes only the memory space, so it gives {wanted}, not {op.result.type}"
        yield CAST.at(op.result.span, message, fix=str(wanted))


@space_cast.lowering
def _lower_space_cast(op: Statement, emit: Emitter) -> None:
    result = memref_type(op)
    if result.shape is None:
        raise CannotLowerError("device code changes the memory space only of a ranked memref; `memref.cast` it first")
    source = Descriptor.of(emit, "source")
    spaces = {space_of(source.type), space_of(result)}
    if len(spaces - {GENERIC}) > 1 and spaces != {SHARED, SHARED_CLUSTER}:
        raise CannotLowerError(f"no address is both in the memory of {source.type} and in that of {result}")
    target = PointerType(space_of(result))
    pointers = [emit.cast("addrspacecast", pointer, target) for pointer in (source.allocated(), source.aligned())]
    emit.define(from_fields(emit, result, [*pointers, source.offset(), *source.sizes(), *source.strides()]))


@reinterpret_cast.rule
def _check_reinterpret_cast(op: Statement) -> Findings:
    result = memref_type(op)
    yield from check_window(op, 1, len(dimensions(result)))
    yield from check_kept(op, "source", "memory space", "element type")
    stated = {"size": dimensions(result)}
    if layout := judged_layout(result):
        stated |= {"offset": (layout.offset,), "stride": layout.strides}
    for noun, numbers in stated.items():
        name = f"static_{noun}s"
        for position, (number, given) in enumerate(zip(numbers, static_entries(op, name), strict=True)):
            if number is not None and number != given:
                found = "an operand, which needs a `?` in the type" if given is None else given
                message = f"this {noun} is {found}, but {result} has {number}"
                yield VIEW_TYPE.at(op.span_of_entry(name, position), message)
            if number is None and given is not None and op.release >= 24:
                message = f"this {noun} is {given}, but {result} has `?`; state it there, or pass it as an operand"
                yield VIEW_TYPE.at(op.span_of_entry(name, position), message)


@reinterpret_cast.lowering
def _lower_reinterpret_cast(op: Statement, emit: Emitter) -> None:
    fields = [field for name in ("offsets", "sizes", "strides") for field in index_values(emit, name, f"static_{name}")]
    emit.define(buffer_of(emit, "source").view(memref_type(op), *fields))


@view.rule
def _check_view(op: Statement) -> Findings:
    yield from check_row_major(op, "source", "_0")
    yield from check_kept(op, "source", "memory space")
    yield from check_dynamic_sizes(op, "sizes")


@view.lowering
def _lower_view(op: Statement, emit: Emitter) -> None:
    source, result = Descriptor.of(emit, "source"), memref_type(op)
    start = emit.element_address(source.aligned(), I8, emit.operand("byte_shift"))
    emit.define(row_major(emit, result, source.allocated(), start, given_sizes(emit, result, "sizes")))


@reshape.rule
def _check_reshape(op: Statement) -> Findings:
    yield from check_kept(op, "source", "element type")
    yield from check_row_major(op, "source", "result")
    shape, (length,) = memref_type(op).shape, dimensions(memref_type(op, "shape"))
    if shape is not None and length != len(shape):
        message = f"{op.result.type} needs a shape of {counted(len(shape), 'size')}, not {op.type_of('shape')}"
        yield VIEW_TYPE.at(op.operand("shape").type_span, message)

    if shape is None and length is not None and op.release >= 24:
        message = f"a shape of {counted(length, 'size')} gives a memref of that rank, not {op.result.type}"
        yield VIEW_TYPE.at(op.result.span, message)


@reshape.lowering
def _lower_reshape(op: Statement, emit: Emitter) -> None:
    source, shape, result = buffer_of(emit, "source"), Descriptor.of(emit, "shape"), memref_type(op)
    if result.shape is None or space_of(result) != space_of(source.type):
        raise CannotLowerError("device code reshapes only to a ranked memref in the same memory space")
    sizes = [
        emit.resize(emit.load(shape.element, shape.address([index(dimension)])), I64, signed=True)
        if size is None
        else index(size)
        for dimension, size in enumerate(result.shape)
    ]
    emit.define(row_major(emit, result, source.allocated(), source.aligned(), sizes))
