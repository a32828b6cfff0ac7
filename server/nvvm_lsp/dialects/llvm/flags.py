"""The flags that refine an instruction, as LLVM IR spells them."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import ArrayType, FloatType, StructType, Type

_UNIT_FLAGS = {"isExact": "exact", "isDisjoint": "disjoint", "nonNeg": "nneg"}


def with_flags(opcode: str, emit: Emitter) -> str:
    """Such as `add nsw` or `call fast`, for the current op. A stray attribute that the op lacks sets no flag."""
    op, own = emit.operation.statement, emit.spec.attributes
    words = [word for name, word in _UNIT_FLAGS.items() if name in own and op.has(name)]
    if "overflowFlags" in own:
        words += op.cases("overflowFlags")
    if "fastmathFlags" in own and (opcode == "fcmp" or _takes_fastmath(emit.result_type)):
        words += op.cases("fastmathFlags")
    return " ".join([opcode, *(word for word in dict.fromkeys(words) if word != "none")])


def opcode_of(emit: Emitter) -> str:
    """The LLVM opcode of an op that is named after its instruction."""
    return with_flags(emit.operation.name.removeprefix("llvm."), emit)


def _takes_fastmath(result: Type) -> bool:
    if isinstance(result, StructType):
        return len(set(result.fields)) == 1 and isinstance(element_of(result.fields[0]), FloatType)
    while isinstance(result, ArrayType):
        result = result.element
    return isinstance(element_of(result), FloatType)


def alignment_suffix(op: Statement) -> str:
    return f", align {op.integer('alignment')}" if op.flag("alignment") else ""
