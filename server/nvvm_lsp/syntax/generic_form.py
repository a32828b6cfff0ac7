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
    if not p.accept("<"):
        return
    if p.at("{"):
        p.attribute_dictionary()
    else:
        start, value = p.reader.start, p.reader.attribute()
        for name, entry in value.entries if isinstance(value, DictionaryAttr) else ():
            p.set(name, entry, p.reader.since(start))
    p.expect(">")
