"""What `func.func`, `llvm.func` and `gpu.func` have in common: the signature's syntax, its rules, and returns."""

from __future__ import annotations

from nvvm_lsp.ir.attributes import ArrayAttr, DictionaryAttr
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import same_type, same_types
from nvvm_lsp.ir.types import VOID, FunctionType, LlvmFunctionType, Type, listed
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import Argument, OpParser
from nvvm_lsp.syntax.tokens import VALUE

FUNCTION_SIGNATURE = Rule(
    "mlir/function-signature",
    "A function's signature is not well formed, or its body does not start with the signature's arguments. An "
    "argument's or result's attribute needs a dialect's prefix.",
    wrong="llvm.func @scale(!llvm.ptr {noalias})",
    right="llvm.func @scale(!llvm.ptr {llvm.noalias})",
)
RETURN_TYPES = Rule(
    "mlir/return-types",
    "A return gives other values than its function's signature promises.",
    wrong="llvm.func @first(%x: i32) -> i32 {\n  llvm.return\n}",
    right="llvm.func @first(%x: i32) -> i32 {\n  llvm.return %x : i32\n}",
)
_NO_ATTRIBUTES = DictionaryAttr(())


class Signature(Record):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]
    arguments: list[Argument]  # empty where the inputs have no names
    variadic: bool
    span: Span


def read_signature(p: OpParser, *, may_be_variadic: bool = False) -> Signature:
    """`(%a: i32 {...}, ...) -> (i32 {...})`. It sets `arg_attrs` and `res_attrs`, but not `function_type`."""
    reader, start = p.reader, p.reader.start
    arguments: list[Argument] = []
    entries: dict[str, list[tuple[Type, DictionaryAttr]]] = {"arg_attrs": [], "res_attrs": []}
    variadic = False

    def entry(attribute: str) -> None:
        nonlocal variadic
        begin, found = reader.start, entries[attribute]
        if attribute == "arg_attrs" and variadic:
            reader.reject("`...` must be the last of the arguments", reader.span)
        if attribute == "arg_attrs" and may_be_variadic and p.accept("..."):
            variadic = True
        elif attribute == "arg_attrs" and (arguments or (reader.kind == VALUE and not found)):
            arguments.append(argument := p.argument(attributes=True))
            found.append((argument.type, argument.attributes or _NO_ATTRIBUTES))
        else:
            found.append((reader.type(), p.dictionary() if p.at("{") else _NO_ATTRIBUTES))
            reader.optional_location()  # MLIR drops it, and so never looks an alias up
        p.attribute_spans[f"{attribute}.{len(found) - 1}"] = reader.since(begin)

    reader.enclosed("(", lambda: entry("arg_attrs"))
    if p.accept("->"):
        if reader.token == "(":
            reader.enclosed("(", lambda: entry("res_attrs"))
        else:
            entries["res_attrs"].append((reader.type(), _NO_ATTRIBUTES))
    for attribute, found in entries.items():
        if any(dictionary.entries for _, dictionary in found):
            p.set(attribute, ArrayAttr(tuple(dictionary for _, dictionary in found)))
    inputs, results = (tuple(type_ for type_, _ in found) for found in entries.values())
    return Signature(inputs, results, arguments, variadic, reader.since(start))


def read_optional_body(p: OpParser, signature: Signature) -> None:
    if p.at("{"):
        p.region("body", signature.arguments)


def signature_of(function: Statement) -> FunctionType:
    """The signature of a valid function of any dialect. An LLVM function that returns void has no results."""
    type_ = function.type_attribute("function_type")
    if isinstance(type_, LlvmFunctionType):
        return FunctionType(type_.parameters, () if type_.result == VOID else (type_.result,))
    assert isinstance(type_, FunctionType)
    return type_


def body_of(function: Operation) -> Region | None:
    """Returns None for a declaration."""
    return next((region for region in function.regions if region.blocks), None)


def attributes_of(function: Statement, position: int, which: str = "arg_attrs") -> DictionaryAttr:
    """The attributes of an argument, or with "res_attrs" those of a result."""
    listed_attributes = function.find(which, ArrayAttr)
    items = listed_attributes.items if listed_attributes else ()
    found = items[position] if position < len(items) else None
    return found if isinstance(found, DictionaryAttr) else _NO_ATTRIBUTES


def check_signature_attributes(op: Statement) -> Findings:
    signature = signature_of(op)
    for which, noun, types in (("arg_attrs", "argument", signature.inputs), ("res_attrs", "result", signature.results)):
        dictionaries = op.find(which, ArrayAttr)
        if dictionaries and len(dictionaries.items) != len(types):
            message = f"`{which}` has {len(dictionaries.items)} entries for {counted(len(types), noun)}"
            yield FUNCTION_SIGNATURE.at(op.span_of(which), message)
        for position in range(len(types)):
            for name, _ in attributes_of(op, position, which).entries:
                if "." not in name:
                    message = f"the {noun} attribute `{name}` needs a dialect's prefix, as in `llvm.{name}`"
                    yield FUNCTION_SIGNATURE.at(op.span_of_entry(which, position), message)


def check_entry_block(function: Operation, *, extra_arguments: bool = False) -> Findings:
    body = body_of(function)
    if body is None and function.regions and function.regions[0].closed and not function.statement.generic:
        yield FUNCTION_SIGNATURE.at(function.statement.name_span, "a body cannot be empty; a declaration has no braces")
    if body is None or (body.blocks[0].label and not body.blocks[0].label.statement.is_valid):
        return
    wanted, found = signature_of(function.statement).inputs, body.blocks[0].argument_types
    if not same_types(wanted, found[: len(wanted)] if extra_arguments else found):
        message = f"the signature has the arguments ({listed(wanted)}), but the body starts with ({listed(found)})"
        statement = function.statement  # in generic form the type may stand far below, after the body
        yield FUNCTION_SIGNATURE.at(
            statement.name_span if statement.generic else statement.span_of("function_type"), message
        )


def check_return(op: Operation, function: Operation | None) -> Findings:
    if function is None or not function.statement.is_valid or "function" not in function.statement.traits:
        return
    statement, promised = op.statement, signature_of(function.statement).results
    related = [Related(function, function.statement.span_of("function_type"), "the function's signature")]
    if len(promised) != len(statement.operands):
        message = f"this returns {counted(len(statement.operands), 'value')}, but the function returns {len(promised)}"
        yield RETURN_TYPES.at(statement.name_span, message, related=related)
    for operand, wanted in zip(statement.operands, promised, strict=True):
        if not same_type(operand.type, wanted):
            message = f"this returns {operand.type}, but the function returns {wanted}"
            yield RETURN_TYPES.at(operand.type_span, message, related=related)
