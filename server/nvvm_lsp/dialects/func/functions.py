"""`func.func` and `func.return`."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common import calling, functions
from nvvm_lsp.dialects.common.visibility import VISIBILITIES, VISIBILITY, check_symbol_place, check_visibility
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.parameters import parameter_attributes
from nvvm_lsp.ir.attributes import StringAttr, SymbolRef, TypeAttr
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import FunctionType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

function = family.op(
    "func.func",
    "A function, or without a body the declaration of one. In LLVM IR each memref argument becomes its two pointers, "
    "offset, sizes and strides, and several results become one struct.",
)
function.rule(check_visibility)
function.context_rule(check_symbol_place)
function.rule(functions.check_signature_attributes)
function.context_rule(functions.check_entry_block)


function.form("$sym_name `(` `)` attr-dict-with-keyword $body")


@function.syntax
def _parse_function(p: OpParser) -> None:
    span = p.reader.span
    if visibility := next(filter(p.accept, VISIBILITIES), None):
        p.set("sym_visibility", StringAttr(visibility), span)
    p.attribute("sym_name")
    signature = functions.read_signature(p)
    p.set("function_type", TypeAttr(FunctionType(signature.inputs, signature.results)), signature.span)
    p.attribute_dictionary("attributes")
    for name in ("sym_visibility", "sym_name", "function_type"):
        if name in p.key_spans:
            p.reader.reject(f"`{name}` comes from the function's signature; remove it here", p.key_spans[name])
    functions.read_optional_body(p, signature)


@function.context_rule
def _check_function_in_context(op: Operation) -> Findings:
    statement, visibility = op.statement, op.statement.find("sym_visibility", StringAttr)
    if functions.body_of(op) or (visibility and visibility.value != "public"):
        return
    span = statement.span_of("sym_visibility" if visibility else "sym_name")
    private = "private" if visibility else f"private {SymbolRef((statement.string('sym_name'),))}"
    yield VISIBILITY.at(span, "a function without a body must be `private`", fix=None if statement.generic else private)


@function.lowering
def _lower_function(op: Statement, emit: Emitter) -> None:
    arguments = calling.expanded_arguments(emit, emit.operation)
    for position, group in enumerate(arguments):
        if len(group) == 1:  # a memref's attributes say nothing of its descriptor's fields
            group[0] = group[0]._replace(attributes=parameter_attributes(emit, functions.attributes_of(op, position)))
    header = calling.header_for(emit, emit.operation, arguments)
    header.keywords = [linkage for linkage in op.cases("llvm.linkage") if linkage != "external"]
    if len(functions.signature_of(op).results) == 1:
        header.keywords += filter(None, [parameter_attributes(emit, functions.attributes_of(op, 0, "res_attrs"))])
    header.attributes = ["noinline"] * op.flag("no_inline")
    body = functions.body_of(emit.operation)
    if body is None:
        emit.declare(header)
        return
    with emit.function(header) as parameters:
        emit.body(body, calling.gather_arguments(emit, functions.signature_of(op).inputs, parameters))


return_ = family.op("func.return", "Leaves the function, with one value for each of its results.")

function.effects()
return_.effects(effects.Stops())


@return_.context_rule
def _check_return_in_context(op: Operation) -> Findings:
    yield from functions.check_return(op, op.parent)


@return_.lowering
def _lower_return(op: Statement, emit: Emitter) -> None:
    calling.emit_return(emit, emit.operands())
