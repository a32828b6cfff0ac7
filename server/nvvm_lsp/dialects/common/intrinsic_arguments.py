"""Brings operands into the form that the bulk copy, conversion and tcgen05 intrinsics take."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SPACE_NAMES, TENSOR_MEMORY, address_space
from nvvm_lsp.ir.types import I1, I16, I64, POINTER, VectorType

# How intrinsics number the cases of `#nvvm.cta_group`.
CTA_GROUPS = {"": 0, "cta_1": 1, "cta_2": 2}


def _presence(value: LlvmValue | None) -> LlvmValue:
    """The flag that tells an intrinsic whether an optional operand counts."""
    return constant(value is not None, I1)


def cache_hint_arguments(hint: LlvmValue | None) -> list[LlvmValue]:
    return [hint or constant(0, I64), _presence(hint)]


def multicast_arguments(mask: LlvmValue | None, hint: LlvmValue | None) -> list[LlvmValue]:
    return [mask or constant(0, I16), hint or constant(0, I64), _presence(mask), _presence(hint)]


def generic_address(emit: Emitter, pointer: LlvmValue) -> LlvmValue:
    space = address_space(pointer.type)
    if space not in SPACE_NAMES or space == TENSOR_MEMORY:
        raise CannotLowerError(f"this op needs a generic address, and {pointer.type} has none")
    return emit.cast("addrspacecast", pointer, POINTER)


def immediate(value: LlvmValue, what: str) -> LlvmValue:
    """Requires an operand to be a constant, since it becomes a part of the instruction."""
    if not value.is_constant:
        raise CannotLowerError(f"{what} must be a constant, not a run-time value")
    return value


def require_flat_vectors(op: Statement) -> None:
    """MLIR only counts the elements of these ops' vectors, so it lets shapes through that no intrinsic has."""
    for type_ in op.operand_types + op.result_types:
        if isinstance(type_, VectorType) and type_ != (flat := VectorType((type_.count,), type_.element)):
            raise CannotLowerError(f"the instruction works on {flat}, not {type_}")
