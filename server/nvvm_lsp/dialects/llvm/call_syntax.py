"""The pieces of syntax that `llvm.call`, `llvm.invoke` and `llvm.call_intrinsic` share."""

from __future__ import annotations

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import ArrayAttr, DenseArrayAttr, DictionaryAttr, StringAttr, SymbolRef
from nvvm_lsp.ir.types import I32, VOID
from nvvm_lsp.syntax.op_parser import OpParser, Typed

family = Family()


def read_callee(p: OpParser) -> None:
    """`@name(%arguments)`, or `%pointer(%arguments)`, whose pointer is the first operand."""
    if p.at_value:
        p.operand("callee_operands")
    else:
        start, path = p.reader.start, [p.reader.symbol_name()]
        while p.reader.token == "::":
            p.reader.advance()
            path.append(p.reader.symbol_name())
        p.set("callee", SymbolRef(tuple(path)), p.reader.since(start))
    p.operands("callee_operands", "(")


def read_variadic_type(p: OpParser) -> None:
    if p.accept("vararg"):
        p.expect("(")
        p.attribute("var_callee_type")
        p.expect(")")


@family.directive("OpBundles")
def read_bundles(p: OpParser, *_names: str) -> None:
    """An optional `["tag"(%a, %b : i32, i32), ...]`."""
    reader, start = p.reader, p.reader.start

    def bundle() -> tuple[StringAttr, int]:
        tag = StringAttr(reader.string())
        if not p.at("("):
            reader.fail()
        return tag, p.successor_operands("op_bundle_operands")

    bundles = reader.enclosed("[", bundle) if p.at("[") else []
    p.set("op_bundle_sizes", DenseArrayAttr(I32, tuple(size for _, size in bundles)))
    if bundles:
        p.set("op_bundle_tags", ArrayAttr(tuple(tag for tag, _ in bundles)), reader.since(start))


def read_call_types(p: OpParser, arguments: str, result: str, *, indirect: bool) -> None:
    """`: (i32 {attributes}, ...) -> result`, with the pointer's type first where the call is indirect."""
    reader = p.reader
    p.expect(":")
    if indirect:
        p.type_for(arguments)
        p.expect(",")
    p.add_types(arguments, _types_with_attributes(p, "arg_attrs"))
    p.expect("->")
    start = reader.start
    results = _types_with_attributes(p, "res_attrs") if reader.token == "(" else [p.type()]
    if len(results) > 1:
        reader.reject("a call has at most one result; several values come back as a struct", reader.since(start))
    if results and results[0].type == VOID:
        reader.reject("a call that returns nothing has the result `()`", reader.since(start))
    p.add_types(result, results)


def _types_with_attributes(p: OpParser, attribute: str) -> list[Typed]:
    entries = p.reader.enclosed("(", lambda: (p.type(), p.dictionary() if p.at("{") else DictionaryAttr(())))
    if any(dictionary.entries for _, dictionary in entries):
        p.set(attribute, ArrayAttr(tuple(dictionary for _, dictionary in entries)))
    return [typed for typed, _ in entries]
