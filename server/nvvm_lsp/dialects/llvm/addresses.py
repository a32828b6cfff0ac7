"""`llvm.getelementptr`."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32, Type
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

# How `rawConstantIndices` marks the entries that an operand gives.
_FROM_OPERAND = -(1 << 31)

gep = family.op("llvm.getelementptr")


@family.directive("GEPIndices")
def _(p: OpParser, operands: str, constants: str) -> None:
    reader, start = p.reader, p.reader.start
    indices: list[int] = []

    def index() -> None:
        begin = reader.start
        if p.at_value:
            p.operand(operands)
            indices.append(_FROM_OPERAND)
        else:
            indices.append(reader.integer())
            if not _FROM_OPERAND <= indices[-1] < -_FROM_OPERAND:
                reader.reject("a constant index must fit in i32; pass a larger one as a value", reader.since(begin))
        p.attribute_spans[f"{constants}.{len(indices) - 1}"] = reader.since(begin)

    reader.separated(index)
    p.set(constants, DenseArrayAttr(I32, tuple(indices)), reader.since(start))


def address_parts(op: Statement, element: Type, operands: Sequence[LlvmValue]) -> tuple[str, str]:
    """The opcode with its flags, and what follows it. An instruction and a constant expression share both."""
    base, dynamic = operands[0], iter(operands[1:])
    indices = [next(dynamic) if n == _FROM_OPERAND else constant(n) for n in op.integers("rawConstantIndices")]
    flags = [flag.removesuffix("_flag") for flag in op.cases("noWrapFlags") if flag != "none"]
    return " ".join(["getelementptr", *flags]), ", ".join([type_text(element), *map(str, [base, *indices])])


@gep.lowering
def _(op: Statement, emit: Emitter) -> None:
    parts = address_parts(op, emit.convert(op.type_attribute("elem_type")), emit.operands())
    emit.define(emit.instruction(emit.result_type, " ".join(parts)))
