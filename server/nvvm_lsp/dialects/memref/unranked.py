"""An unranked memref in LLVM IR: its rank, and a pointer to the descriptor of a ranked one."""

from __future__ import annotations

from nvvm_lsp.dialects.common.memrefs import Descriptor, memref_type
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.types import I64, MemRefType


def rank_of(emit: Emitter, unranked: LlvmValue) -> LlvmValue:
    return emit.extract(unranked, 0)


def fields_of(emit: Emitter, unranked: LlvmValue) -> LlvmValue:
    return emit.extract(unranked, 1)


def with_rank(emit: Emitter, unranked: LlvmValue, ranked: MemRefType) -> LlvmValue:
    return emit.load(emit.convert(ranked), fields_of(emit, unranked))


def without_rank(emit: Emitter, ranked: Descriptor) -> LlvmValue:
    slot = emit.stack_slot(ranked.value.type)
    emit.store(ranked.value, slot)
    unranked = replace(ranked.type, shape=None, layout=None)
    return emit.pack(emit.convert(unranked), [constant(len(ranked.shape), I64), slot])


def buffer_of(emit: Emitter, operand: str) -> Descriptor:
    """A descriptor that has the pointers of an operand, which may be unranked."""
    memref = memref_type(emit.operation.statement, operand)
    if memref.shape is not None:
        return Descriptor.of(emit, operand)
    head = replace(memref, shape=())
    return Descriptor(emit, head, with_rank(emit, emit.operand(operand), head))
