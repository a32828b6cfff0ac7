"""An op's own attributes in a format that keeps them out of its `{...}`, as formats do from MLIR 24 on."""

from __future__ import annotations

from functools import cache

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import UNIT
from nvvm_lsp.ir.wording import code_list, did_you_mean, nearest
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.formats import parse_format, variables_in
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.tokens import WORD


@cache
def keyed_properties(spec: OpSpec) -> tuple[str, ...]:
    """The attributes that have no other place in the op's format."""
    placed = set(variables_in(parse_format(spec.format)))
    return tuple(name for name in spec.attributes if name not in placed)


def read_keyed_properties(p: OpParser, names: tuple[str, ...]) -> None:
    """An optional `<alignment = 4, nontemporal>`, or the same as a dictionary in the angle brackets."""
    if not p.accept("<"):
        return
    if p.reader.token == "{":
        p.attribute_dictionary()
        for key, span in p.key_spans.items():
            if key not in names and not key.endswith("SegmentSizes"):
                p.reader.reject(f"`{key}` is not one of the properties {code_list(names, 'and')}", span)
        p.property_keys = tuple(p.key_spans)
        p.key_spans.clear()  # the op's `{...}` may follow, which is judged by its keys
    elif not p.at(">"):
        p.reader.separated(lambda: _read_property(p, [name for name in names if name not in p.attributes]))
    p.expect(">")


def _read_property(p: OpParser, left: list[str]) -> None:
    reader, span = p.reader, p.reader.span
    if reader.token not in left:
        reader.expected += left
        if reader.kind != WORD or not left:
            reader.fail()
        meant = nearest(reader.token, left)
        fault = "is given twice" if reader.token in p.attributes else f"is not one of {code_list(left)}"
        message = f"the property `{reader.token}` {fault}{did_you_mean(meant.word)}"
        raise SyntaxFault(rules.UNKNOWN_DEFINITION.at(span, message, fix=meant.fix, safe=meant.is_certain))
    spec = p.spec.attributes[reader.advance()]
    if spec.is_unit:
        if reader.token == "=":
            p.expect("=", "unit")
        p.set(spec.name, UNIT, span)
        return
    p.expect("=")
    if spec.enum:
        p.case(spec.name)
    else:
        p.attribute(spec.name)


def read_strict_dictionary(p: OpParser, keyword: str) -> None:
    p.attribute_dictionary(keyword)
    for key, span in p.key_spans.items():
        if key in p.spec.attributes:
            message = f"MLIR {p.release} does not take `{key}` in braces; the op's syntax has a place for it"
            p.reader.reject(message, span)
