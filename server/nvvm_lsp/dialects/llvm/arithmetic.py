"""Arithmetic, comparisons and `select`."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.flags import opcode_of
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

_INTEGER = ("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "and", "or", "xor", "shl", "lshr", "ashr")
_FLOAT = ("fadd", "fsub", "fmul", "fdiv", "frem")


@family.ops([f"llvm.{name}" for name in _INTEGER + _FLOAT]).lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(emit.binary(opcode_of(emit), *emit.operands()))


@family.ops(["llvm.fneg", "llvm.freeze", "llvm.select"]).lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(emit.instruction(emit.result_type, f"{opcode_of(emit)} {', '.join(map(str, emit.operands()))}"))


compare = family.ops(["llvm.icmp", "llvm.fcmp"])


@compare.syntax
def _(p: OpParser) -> None:
    predicates, span = p.spec.attributes["predicate"].enum, p.reader.span
    assert predicates is not None
    p.set("predicate", EnumAttr(p.reader.enum_cases(predicates, "quoted")), span)
    p.operand("lhs")
    p.expect(",")
    p.operand("rhs")
    p.attribute_dictionary()
    p.expect(":")
    p.add_types("rhs", [p.type_for("lhs")])


@compare.lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(emit.compare(f"{opcode_of(emit)} {op.case('predicate').lstrip('_')}", *emit.operands()))
