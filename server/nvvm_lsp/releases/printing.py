"""Writes an upgraded op in the later release's syntax, keeping the user's text for each part that is unchanged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import UNIT, DenseArrayAttr, EnumAttr, IntegerAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Operand, Result, Statement
from nvvm_lsp.releases.changes import Draft
from nvvm_lsp.syntax.assembly import normalized
from nvvm_lsp.syntax.formats import Directive, Element, Group, Literal, Variable, parse_format


class UnprintableError(Exception):
    """The op's syntax has a part that only hand-written code could print."""


class Printer:
    """`text` starts where `written` does. `values` has the text for operands that are replaced."""

    def __init__(self, text: str, written: Statement, draft: Draft, catalog: Catalog, values: dict[str, str]) -> None:
        spec = catalog.op(draft.name)
        assert spec is not None
        self._text, self._written, self._draft, self._catalog, self._replaced = text, written, draft, catalog, values
        self._spec: OpSpec = spec
        self._left = [name for name in draft.attributes if self._is_stated(name)]

    def op(self) -> str:
        """Prints the op from its name on."""
        if self._written.successors or not (self._written.generic or self._spec.format):
            raise UnprintableError
        if self._written.generic:
            return self._generic()
        elements = parse_format(self._spec.format)
        self._left = [name for name in self._left if name not in _variables(elements)]
        text = self._draft.name
        for word in filter(None, self._words(elements)):
            glued = word in (",", ")", "]") or text[-1] in "([" or (word in ("(", "[") and text.endswith(("box", "ro")))
            text += word if glued else f" {word}"
        return text

    def _is_stated(self, name: str) -> bool:
        spec = self._spec.attributes.get(name)
        return (
            not spec or name in self._written.attribute_spans or self._draft.attributes[name] != normalized(spec, None)
        )

    def _generic(self) -> str:
        operands, results = list(self._draft.operands), list(self._draft.results)
        properties = [self._entry(name) for name in self._left if name in self._spec.attributes]
        if "operand-segments" in self._spec.traits:
            sizes = ", ".join(str(len(group)) for group in self._draft.operands.values())
            properties.append(f"operandSegmentSizes = array<i32: {sizes}>")
        others = [self._entry(name) for name in self._left if name not in self._spec.attributes]
        parts = [
            f'"{self._draft.name}"({self._values(operands)})',
            f"<{_braced(properties)}>" if properties else "",
            _braced(others),
            f": {self._function_type(operands, results)}",
        ]
        return " ".join(filter(None, parts))

    def _words(self, elements: Sequence[Element]) -> Iterator[str]:
        for element in elements:
            match element:
                case Literal(text):
                    yield text
                case Variable(name) if name in self._spec.attributes:
                    yield self._bare(name)
                case Variable() | Directive("operands"):
                    yield self._values(self._groups(element))
                case Group(present, absent):
                    yield from self._words(present if any(map(self._has, _variables(present))) else absent)
                case Directive("attr-dict"):
                    yield _braced([self._entry(name) for name in self._left])
                case Directive("type", (subject,)):
                    yield ", ".join(self._types(self._groups(subject)))
                case Directive("functional-type", (inputs, outputs)):
                    yield self._function_type(self._groups(inputs), self._groups(outputs))
                case _:
                    raise UnprintableError

    def _groups(self, element: Element) -> list[str]:
        if isinstance(element, Variable):
            return [element.name]
        return list(self._draft.operands if element == Directive("operands") else self._draft.results)

    def _group(self, name: str) -> Sequence[Operand | Result]:
        return self._draft.operands.get(name) or self._draft.results.get(name, ())

    def _has(self, name: str) -> bool:
        return name in self._draft.attributes if name in self._spec.attributes else bool(self._group(name))

    def _source(self, span: Span) -> str:
        return self._text[span.start : span.end]

    def _values(self, groups: list[str]) -> str:
        return ", ".join(self._replaced.get(name) or self._source(v.span) for name in groups for v in self._group(name))

    def _types(self, groups: list[str]) -> list[str]:
        casts = self._draft.casts
        return [str(casts.get(name) or self._type(value)) for name in groups for value in self._group(name)]

    def _type(self, value: Operand | Result) -> str:
        written = self._source(value.type_span if isinstance(value, Operand) else value.span)
        return written if written.startswith("!") and "." not in written else str(value.type)  # an alias stays

    def _function_type(self, operands: list[str], results: list[str]) -> str:
        outputs = self._types(results)
        returned = outputs[0] if len(outputs) == 1 else f"({', '.join(outputs)})"
        return f"({', '.join(self._types(operands))}) -> {returned}"

    def _entry(self, name: str) -> str:
        value, written = self._draft.attributes[name], self._written
        key = self._source(written.key_spans[name]) if name in written.key_spans else name
        if value == UNIT:
            return key
        if name in written.key_spans and written.attributes[name] == value:
            return f"{key} = {self._source(written.attribute_spans[name])}"
        definition = self._catalog.attribute(value.definition) if isinstance(value, EnumAttr) else None
        return f"{key} = {definition.spelling(value.cases[0]) if definition and isinstance(value, EnumAttr) else value}"

    def _bare(self, name: str) -> str:
        value = self._draft.attributes[name]
        if isinstance(value, EnumAttr):
            definition = self._catalog.attribute(value.definition)
            return str(value) if definition and definition.format.startswith("`<`") else value.cases[0]
        if isinstance(value, DenseArrayAttr):
            return str(list(value.values))
        if isinstance(value, IntegerAttr):
            return str(value.value)
        unchanged = self._written.attributes.get(name) == value and name in self._written.attribute_spans
        return "" if value == UNIT else self._source(self._written.span_of(name)) if unchanged else str(value)


def _braced(entries: list[str]) -> str:
    return f"{{{', '.join(entries)}}}" if entries else ""


def _variables(elements: Sequence[Element]) -> list[str]:
    names = []
    for element in elements:
        match element:
            case Variable(name):
                names.append(name)
            case Group(present, absent):
                names += _variables(present + absent)
            case Directive(_, arguments):
                names += _variables(arguments)
    return names
