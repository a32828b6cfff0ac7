"""`llvm.func` and `llvm.return`."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common import functions
from nvvm_lsp.dialects.common.visibility import check_symbol_place, check_visibility
from nvvm_lsp.dialects.compilers import is_unmarked_kernel
from nvvm_lsp.dialects.emitter import Emitter, FunctionHeader, Parameter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.function_attributes import function_attributes
from nvvm_lsp.dialects.llvm.linkage import (
    DECLARED,
    LINKAGE,
    calling_convention,
    check_comdat,
    check_linkage,
    linkage_keywords,
)
from nvvm_lsp.dialects.llvm.parameters import check_result_attributes, parameter_attributes
from nvvm_lsp.dialects.llvm.types import is_llvm_throughout
from nvvm_lsp.dialects.nvvm.kernels import add_launch_attributes, make_kernel
from nvvm_lsp.ir.attributes import DialectAttr, TypeAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import VOID, LlvmFunctionType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

INLINING = Rule(
    "mlir/llvm-inlining",
    "A function cannot be both `no_inline` and `always_inline`, and `optimize_none` needs `no_inline`, since an "
    "inlined body would be optimized after all.",
    wrong="llvm.func @slow() attributes {optimize_none} {\n  llvm.return\n}",
    right="llvm.func @slow() attributes {optimize_none, no_inline} {\n  llvm.return\n}",
)

family.cases(
    "DenormalModeKind",
    {
        "ieee": "Denormal numbers are kept.",
        "preservesign": "They become a zero of the same sign. As `float_output_mode`, this gives PTX's `.ftz`.",
        "positivezero": "They become +0.",
        "dynamic": "The function makes no assumption.",
    },
)

function = family.op(
    "llvm.func",
    "A function, or without a body the declaration of one. With `nvvm.kernel` among its attributes it is a kernel, "
    "which the host can launch.",
)
function.rule(functions.check_signature_attributes)
function.rule(check_result_attributes)
function.context_rule(functions.check_entry_block)
function.context_rule(check_comdat)
function.rule(check_visibility)
function.context_rule(check_symbol_place)


function.form("$sym_name `(` `)` attr-dict-with-keyword $body")


@function.syntax
def _parse_function(p: OpParser) -> None:
    reader = p.reader
    for keyword in ("linkage", "visibility_", "unnamed_addr", "CConv"):
        p.optional_case(keyword)
    p.attribute("sym_name")
    signature = functions.read_signature(p, may_be_variadic=True)
    if len(signature.results) > 1:
        reader.reject("an LLVM function has at most one result; return a struct", signature.span)
    for type_ in signature.inputs + signature.results:
        if not is_llvm_throughout(type_):
            reader.reject(f"an LLVM function cannot take or return {type_}", signature.span)
    type_ = LlvmFunctionType((*signature.results, VOID)[0], signature.inputs, signature.variadic)
    p.set("function_type", TypeAttr(type_), signature.span)
    if p.accept("vscale_range"):
        reader.enclosed("(", reader.integer)
        p.set("vscale_range", DialectAttr("llvm.vscale_range"))
    if p.accept("comdat"):
        p.expect("(")
        p.attribute("comdat")
        p.expect(")")
    p.attribute_dictionary("attributes")
    functions.read_optional_body(p, signature)


@function.context_rule
def _check_function_in_context(op: Operation) -> Findings:
    statement = op.statement
    if statement.case("linkage") == "common":
        yield LINKAGE.at(statement.span_of("linkage"), "`common` linkage is for a global, not for a function")
    if functions.body_of(op) is None:
        yield from check_linkage(statement, "a function without a body", DECLARED)
        if statement.release >= 24 and statement.has("function_entry_count"):
            yield LINKAGE.at(statement.span_of("function_entry_count"), "a function without a body has no entry count")
    elif statement.has("no_inline") and statement.has("always_inline"):
        yield INLINING.at(statement.span_of("always_inline"), "`always_inline` contradicts `no_inline`")
    elif statement.has("optimize_none") and not statement.has("no_inline"):
        yield INLINING.at(statement.span_of("optimize_none"), "`optimize_none` needs `no_inline` as well")


@function.lowering
def _lower_function(op: Statement, emit: Emitter) -> None:
    type_ = op.type_attribute("function_type")
    assert isinstance(type_, LlvmFunctionType)
    body = functions.body_of(emit.operation)
    names = [argument.name for argument in body.blocks[0].arguments] if body else [""] * len(type_.parameters)
    parameters = [
        Parameter(emit.convert(parameter), parameter_attributes(emit, functions.attributes_of(op, position)), name)
        for position, (parameter, name) in enumerate(zip(type_.parameters, names, strict=True))
    ]
    header = FunctionHeader(emit.name_of(emit.operation), emit.convert(type_.result), parameters, type_.variadic)
    header.keywords = linkage_keywords(op) + ([] if op.has("nvvm.kernel") else calling_convention(emit))
    header.attributes = [*filter(None, [op.case("unnamed_addr")]), *function_attributes(emit)]
    if is_unmarked_kernel(emit.operation):
        make_kernel(emit.operation, header)
    add_launch_attributes(op, header)
    header.keywords += filter(None, [parameter_attributes(emit, functions.attributes_of(op, 0, "res_attrs"))])
    if body is None:
        emit.declare(header)
        return
    with emit.function(header) as values:
        emit.body(body, values)


return_ = family.op("llvm.return", "Leaves the function, with its result if it has one.")

function.effects()
return_.effects(effects.Stops())


@return_.context_rule
def _check_return_in_context(op: Operation) -> Findings:
    function = next((outer for outer in op.ancestors() if outer.name == "llvm.func" or outer.region.lenient), None)
    if not op.region.lenient:
        yield from functions.check_return(op, function)


@return_.lowering
def _lower_return(op: Statement, emit: Emitter) -> None:
    emit.effect(f"ret {emit.optional('arg') or 'void'}")
