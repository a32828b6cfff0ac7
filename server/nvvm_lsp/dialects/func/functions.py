"""`func.func` and `func.return`."""

from __future__ import annotations

from nvvm_lsp.dialects.common import calling, functions
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import StringAttr, TypeAttr
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import FunctionType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

function = family.op("func.func")
function.rule(functions.check_signature_attributes)
function.context_rule(functions.check_entry_block)


@function.syntax
def _(p: OpParser) -> None:
    if visibility := next((word for word in ("private", "public", "nested") if p.accept(word)), None):
        p.set("sym_visibility", StringAttr(visibility))
    p.attribute("sym_name")
    signature = functions.read_signature(p)
    p.set("function_type", TypeAttr(FunctionType(signature.inputs, signature.results)), signature.span)
    p.attribute_dictionary("attributes")
    functions.read_optional_body(p, signature)


@function.lowering
def _(op: Statement, emit: Emitter) -> None:
    header = calling.header_for(emit, emit.operation, calling.expanded_arguments(emit, emit.operation))
    body = functions.body_of(emit.operation)
    if body is None:
        emit.declare(header)
        return
    with emit.function(header) as parameters:
        emit.body(body, calling.gather_arguments(emit, functions.signature_of(op).inputs, parameters))


return_ = family.op("func.return")


@return_.context_rule
def _(op: Operation) -> Findings:
    yield from functions.check_return(op, op.parent)


@return_.lowering
def _(op: Statement, emit: Emitter) -> None:
    calling.emit_return(emit, emit.operands())
