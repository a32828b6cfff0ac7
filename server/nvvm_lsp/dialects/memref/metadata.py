"""Ops that ask about a memref, or promise something about it, without touching its elements."""

from __future__ import annotations

import itertools

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.indexing import index, number_in
from nvvm_lsp.dialects.common.memrefs import Descriptor, dimensions, memref_type
from nvvm_lsp.dialects.emitter import Emitter, poison
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.rules import VIEW_TYPE
from nvvm_lsp.dialects.memref.unranked import buffer_of, fields_of, rank_of
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import same_types
from nvvm_lsp.ir.types import I64, INDEX, MemRefType, listed
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

ALIGNMENT = Rule(
    "mlir/memref-alignment",
    "An alignment is a number of bytes, and a power of two.",
    given="%row: memref<8xf32>",
    wrong="%aligned = memref.assume_alignment %row, 12 : memref<8xf32>",
    right="%aligned = memref.assume_alignment %row, 16 : memref<8xf32>",
)

dim = family.op("memref.dim", "The size of one dimension of a memref.")
rank = family.op("memref.rank", "The number of dimensions of a memref.")
strided_metadata = family.op(
    "memref.extract_strided_metadata",
    "Takes a memref apart into its buffer, its offset, each size and each stride. Offset and strides are in elements.",
)
aligned_pointer = family.op(
    "memref.extract_aligned_pointer_as_index",
    "The address of a memref's buffer. The offset is not added, so a subview gives the same address as its source.",
)
assume_alignment = family.op(
    "memref.assume_alignment",
    "Promises that the first element's address is a multiple of this many bytes, which lets LLVM use wider loads and "
    "stores.",
)
distinct_objects = family.op("memref.distinct_objects", "Promises that these memrefs do not overlap, and returns them.")

assume_alignment.effects(effects.Computes("copy"))


@dim.lowering
def _lower_dim(op: Statement, emit: Emitter) -> None:
    dimension = emit.operand("index")
    if memref_type(op, "source").shape is None:
        sizes = emit.element_address(
            fields_of(emit, emit.operand("source")), buffer_of(emit, "source").value.type, index(1)
        )
        emit.define(emit.load(I64, emit.element_address(sizes, I64, dimension)))
        return
    source, known = Descriptor.of(emit, "source"), number_in(dimension)
    if known is not None:
        emit.define(source.size(known) if 0 <= known < len(source.shape) else poison(I64))
        return
    size, *others = source.sizes()
    for position, other in enumerate(others, 1):
        size = emit.select(emit.compare("icmp eq", dimension, position), other, size)
    emit.define(size)


@rank.lowering
def _lower_rank(op: Statement, emit: Emitter) -> None:
    shape = memref_type(op, "memref").shape
    emit.define(rank_of(emit, emit.operand("memref")) if shape is None else index(len(shape)))


def _base_of(memref: MemRefType) -> MemRefType:
    return MemRefType((), memref.element, space=memref.space)


@strided_metadata.rule
def _check_strided_metadata(op: Statement) -> Findings:
    source = memref_type(op, "source")
    wanted = [_base_of(source), *[INDEX] * (1 + 2 * len(dimensions(source)))]
    if not same_types(wanted, op.result_types):
        message = f"{source} has a buffer, an offset, and a size and a stride for each dimension: {listed(wanted)}"
        yield VIEW_TYPE.at(op.result.span.through(op.results[-1].span), message)


@strided_metadata.lowering
def _lower_strided_metadata(op: Statement, emit: Emitter) -> None:
    source = Descriptor.of(emit, "source")
    emit.define(source.view(_base_of(source.type), index(0)), source.offset(), *source.sizes(), *source.strides())


@aligned_pointer.lowering
def _lower_aligned_pointer(op: Statement, emit: Emitter) -> None:
    emit.define(emit.cast("ptrtoint", buffer_of(emit, "source").aligned(), I64))


@assume_alignment.rule
def _check_assume_alignment(op: Statement) -> Findings:
    alignment = op.integer("alignment")
    if alignment.bit_count() != 1:
        yield ALIGNMENT.at(op.span_of("alignment"), f"an alignment is a power of two, which {alignment} is not")


@assume_alignment.lowering
def _lower_assume_alignment(op: Statement, emit: Emitter) -> None:
    memref = Descriptor.of(emit, "memref")
    emit.effect(f'call void @llvm.assume(i1 true) ["align"({memref.address()}, i64 {op.integer("alignment")})]')
    emit.define(memref.value)


@distinct_objects.inference
def _infer_distinct_objects(p: OpParser) -> None:
    p.add_types("results", p.types.get("operands", []))


@distinct_objects.rule
def _check_distinct_objects(op: Statement) -> Findings:
    if not op.operands or not same_types(op.operand_types, op.result_types):
        yield VIEW_TYPE.at(op.name_span, f"`{op.name}` takes one memref or more, and returns the same types")


@distinct_objects.lowering
def _lower_distinct_objects(op: Statement, emit: Emitter) -> None:
    memrefs = [Descriptor(emit, operand.type, emit.value(operand)) for operand in op.operands]
    for one, other in itertools.combinations([memref.aligned() for memref in memrefs], 2):
        emit.effect(f'call void @llvm.assume(i1 true) ["separate_storage"({one}, {other})]')
    emit.define(*emit.operands())
