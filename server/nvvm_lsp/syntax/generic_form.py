"""The generic form: `"dialect.op"(operands)[successors] <{properties}> (regions) {attributes} : type`."""

from __future__ import annotations

from nvvm_lsp.ir.attributes import DictionaryAttr
from nvvm_lsp.syntax.op_parser import OPERANDS, RESULTS, OpParser

REGIONS, SUCCESSORS = "*regions", "*successors"


def read_generic(p: OpParser) -> None:
    reader = p.reader
    p.operands(OPERANDS, "(")
    if p.at("["):
        reader.enclosed("[", lambda: p.successor(SUCCESSORS))
    read_properties(p)
    if p.at("("):
        reader.enclosed("(", lambda: p.region(REGIONS))
    p.attribute_dictionary()
    p.expect(":")
    inputs, results = p.function_type()
    p.add_types(OPERANDS, inputs)
    p.add_types(RESULTS, results)


def read_properties(p: OpParser) -> None:
    start = p.reader.start
    if not p.accept("<"):
        return
    if p.at("{"):
        p.attribute_dictionary()
        p.property_keys = tuple(p.key_spans)
    else:
        value = p.reader.attribute()
        for name, entry in value.entries if isinstance(value, DictionaryAttr) else ():
            p.set(name, entry, p.reader.since(start))
    p.expect(">")
    if p.spec.name and not p.spec.attributes and not p.spec.traits & {"operand-segments", "result-segments"}:
        message = f"`{p.spec.name}` has no properties; other attributes go in plain braces"
        p.reader.reject(message, p.reader.since(start))
