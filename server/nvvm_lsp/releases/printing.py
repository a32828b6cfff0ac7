"""Writes an upgraded op by the later release's format, keeping the user's text for each part that is unchanged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import UNIT, DenseArrayAttr, EnumAttr, IntegerAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Operand, Result
from nvvm_lsp.ir.types import I1
from nvvm_lsp.releases.changes import Draft, NoCounterpartError
from nvvm_lsp.releases.op_text import Reading
from nvvm_lsp.syntax.assembly import normalized
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.formats import (
    Clauses,
    Custom,
    Directive,
    Element,
    Group,
    Literal,
    Variable,
    parse_format,
    variables_in,
)
from nvvm_lsp.syntax.properties import keyed_properties
from nvvm_lsp.syntax.reader import Reader

REGION = "{\0}"  # where the printed op has one of its regions
Word = str | Literal


class Printer:
    """`values` has the text for operands that are replaced."""

    def __init__(self, written: Reading, draft: Draft, catalog: Catalog, values: dict[str, str]) -> None:
        spec = catalog.op(draft.name)
        assert spec is not None
        self._written, self._parts = written
        self._draft, self._catalog, self._replaced = draft, catalog, values
        self._spec: OpSpec = spec
        self._stated = [name for name in draft.attributes if self._is_stated(name)]

    def op(self) -> str:
        """Prints the op from its name on."""
        if self._written.generic:
            return self._generic()
        if not self._spec.format:
            return self._with_new_dictionary()
        is_renamed = self._draft.name != self._written.name
        name = self._draft.name if is_renamed else self._source(self._written.name_span)
        return name + _spaced(self._words(parse_format(self._spec.format, keep_layout=True)))

    def _with_new_dictionary(self) -> str:
        """Hand-written syntax stays as it is, so only what is in the op's `{...}` can change."""
        written = self._written
        if not written.key_spans or written.name != self._draft.name:
            raise NoCounterpartError
        first, *_ = written.key_spans.values()
        end = max(written.attribute_spans[name].end for name in written.key_spans)
        names = [name for name in self._stated if name in written.key_spans or name not in written.attributes]
        before, after = Span(written.name_span.start, first.start), Span(end, self._parts.end_before_location)
        return self._with_regions(before) + ", ".join(map(self._entry, names)) + self._with_regions(after)

    def _is_stated(self, name: str) -> bool:
        """Whether the user wrote it, or the upgrade gave it a value that is not the default."""
        spec, value = self._spec.attributes.get(name), self._draft.attributes[name]
        if not spec or name in self._written.attribute_spans:
            return True
        is_implied = not self._written.generic and value == self._written.attributes.get(name) and spec.default is None
        return value != normalized(spec, None) and not is_implied

    def _generic(self) -> str:
        operands, results = list(self._draft.operands), list(self._draft.results)
        properties = [self._entry(name) for name in self._stated if name in self._spec.attributes]
        for noun, groups in (("operand", self._draft.operands), ("result", self._draft.results)):
            if f"{noun}-segments" in self._spec.traits:
                sizes = ", ".join(str(len(group)) for group in groups.values())
                properties.append(f"{noun}SegmentSizes = array<i32: {sizes}>")
        successors = _enclosed("[", [successor.label for successor in self._written.successors], "]")
        parts = [
            f'"{self._draft.name}"({self._values(operands)}){successors}',
            _enclosed("<{", properties, "}>"),
            _enclosed("(", [REGION] * len(self._parts.regions), ")"),
            _enclosed("{", [self._entry(name) for name in self._stated if name not in self._spec.attributes], "}"),
            f": {self._function_type(operands, results)}",
        ]
        return " ".join(filter(None, parts))

    def _words(self, elements: Sequence[Element]) -> Iterator[Word]:
        for element in elements:
            match element:
                case Literal():
                    yield element
                case Variable():
                    yield self._variable(element)
                case Group(present, absent):
                    yield from self._words(present if self._has_any(present) else absent)
                case Clauses(clauses, separator):
                    for position, clause in enumerate(filter(self._has_any, clauses)):
                        yield from [Literal(separator)] if separator and position else []
                        yield from self._words(clause)
                case Custom(name):
                    yield self._custom(name)
                case Directive():
                    yield self._directive(element)

    def _variable(self, variable: Variable) -> str:
        name = variable.name
        if name in self._spec.attributes:
            return self._bare(name, variable.style)
        if name in self._spec.successors:
            return ", ".join(successor.label for successor in self._parts.successors.get(name, ()))
        if name in self._spec.regions:
            return ", ".join(REGION for _ in self._parts.region_groups.get(name, ()))
        return self._values([name])

    def _custom(self, name: str) -> str:
        """Hand-written code reads it, so its text stays as it is."""
        return self._with_regions(self._parts.directive_spans.get(name, Span(0, 0)))

    def _with_regions(self, span: Span) -> str:
        text = self._source(span)
        for region in reversed(self._parts.regions):
            if span.start <= region.hole.start < span.end:
                hole = region.hole.shifted(-span.start)
                text = text[: hole.start] + REGION + text[hole.end :]
        return text

    def _directive(self, directive: Directive) -> str:
        placed = set(variables_in(parse_format(self._spec.format)))
        properties = keyed_properties(self._spec) if "prop-dict" in self._spec.format else ()
        stated = [name for name in self._stated if name not in placed]
        entries = [self._entry(name) for name in stated if name not in properties]
        match directive:
            case Directive("attr-dict"):
                return _enclosed("{", entries, "}")
            case Directive("attr-dict-with-keyword"):
                return _enclosed("attributes {", entries, "}")
            case Directive("prop-dict"):
                return _enclosed("<{", [self._entry(name) for name in stated if name in properties], "}>")
            case Directive("keyed-prop-dict"):
                values = {name: self._bare(name, "enum") for name in stated if name in properties}
                return _enclosed("<", [f"{name} = {value}" if value else name for name, value in values.items()], ">")
            case Directive("type", (subject,)):
                return ", ".join(self._types(self._groups(subject)))
            case Directive("shared-type", (subject,)):
                return ", ".join(dict.fromkeys(self._types(self._groups(subject))))
            case Directive("functional-type", (inputs, outputs)):
                return self._function_type(self._groups(inputs), self._groups(outputs))
        return self._values(self._groups(directive))

    def _groups(self, element: Element) -> list[str]:
        if isinstance(element, Variable):
            return [element.name]
        return list(self._draft.operands if element == Directive("operands") else self._draft.results)

    def _group(self, name: str) -> Sequence[Operand | Result]:
        return self._draft.operands.get(name) or self._draft.results.get(name, ())

    def _has_any(self, elements: Sequence[Element]) -> bool:
        if any(isinstance(element, Custom) and self._custom(element.name) for element in elements):
            return True
        present = (*self._stated, *self._parts.successors, *self._parts.region_groups)
        return any(name in present or self._group(name) for name in variables_in(elements))

    def _source(self, span: Span) -> str:
        return self._parts.reader.text[span.start : span.end]

    def _values(self, groups: list[str]) -> str:
        return ", ".join(self._replaced.get(name) or self._source(v.span) for name in groups for v in self._group(name))

    def _types(self, groups: list[str]) -> list[str]:
        casts = self._draft.casts
        return [str(casts.get(name) or self._type(value)) for name in groups for value in self._group(name)]

    def _type(self, value: Operand | Result) -> str:
        """As it was written, with its aliases, unless the syntax derived it from that text."""
        written, outer = self._source(value.type_span if isinstance(value, Operand) else value.span), self._parts.reader
        try:
            is_whole = Reader(outer.language, written, 0, len(written), outer.aliases).type() == value.type
        except SyntaxFault:
            is_whole = False
        return written if is_whole and "\n" not in written else str(value.type)

    def _function_type(self, operands: list[str], results: list[str]) -> str:
        outputs = self._types(results)
        returned = outputs[0] if len(outputs) == 1 and outputs[0][0] != "(" else f"({', '.join(outputs)})"
        return f"({', '.join(self._types(operands))}) -> {returned}"

    def _kept(self, name: str) -> str:
        """The attribute's text, if it was written and has not changed."""
        written = self._written
        is_same = name in written.attribute_spans and written.attributes.get(name) == self._draft.attributes[name]
        return self._source(written.attribute_spans[name]) if is_same else ""

    def _entry(self, name: str) -> str:
        value, written = self._draft.attributes[name], self._written
        key = self._source(written.key_spans[name]) if name in written.key_spans else name
        if value == UNIT:
            return key
        if name in written.key_spans and (kept := self._kept(name)):
            return f"{key} = {kept}"
        if isinstance(value, EnumAttr):
            if definition := self._catalog.attribute(value.definition):
                return f"{key} = {definition.spelling(self._cases(name))}"
            if (spec := self._spec.attributes[name]).enum:
                return f"{key} = {sum(spec.enum.cases[case] for case in value.cases)} : {spec.type or 'i32'}"
        return f"{key} = {value}"

    def _cases(self, name: str) -> str:
        value, enum = self._draft.attributes[name], self._spec.attributes[name].enum
        assert isinstance(value, EnumAttr)
        return f"{enum.separator if enum else ','} ".join(
            case if case[:1].isalpha() else f'"{case}"' for case in value.cases
        )

    def _bare(self, name: str, style: str) -> str:
        """The attribute as a format's `$name` has it."""
        value, spec, kept = self._draft.attributes.get(name), self._spec.attributes[name], self._kept(name)
        if value is None or value == UNIT:
            return ""
        if isinstance(value, EnumAttr):
            # Where several enums may stand, the value says which it is, and so must the text.
            definition = self._catalog.attribute(spec.definition if spec.enum else value.definition)
            cases, style = self._cases(name), style if spec.enum else "qualified"
            if definition is None:
                kept = "" if name in self._written.key_spans else kept
                return kept or (f"{spec.keyword}<{cases}>" if spec.keyword else cases)
            if style == "qualified":
                return definition.spelling(cases)
            return f"<{cases}>" if style != "enum" and definition.format.startswith("`<`") else cases
        if isinstance(value, DenseArrayAttr):
            return str(list(value.values))
        if isinstance(value, IntegerAttr) and spec.type:
            return str(bool(value.value)).lower() if value.type == I1 else str(value.value)
        text = kept or str(value)
        return text.removeprefix(f"#{spec.definition}") if spec.definition and style != "qualified" else text


def _enclosed(opener: str, entries: list[str], closer: str) -> str:
    return f"{opener}{', '.join(entries)}{closer}" if entries else ""


def _spaced(words: Iterable[Word]) -> str:
    """Joins them as MLIR's printer does, but for a space before a type in parentheses."""
    text, is_open, after_punctuation, after_value = "", False, False, False
    for word in words:
        if isinstance(word, Literal):
            literal = word.text.strip().removeprefix("\\n")
            tight = ">)}]," if after_punctuation else "<>){}[]," if after_value and ":" in text else "<>(){}[],"
            text += literal if is_open or (len(literal) == 1 and literal in tight) else f" {literal}" * bool(literal)
            is_open = word.text in ("", "<", "(", "{", "[")
            after_punctuation, after_value = not (literal[:1].isalpha() or literal[:1] == "_"), False
        elif word:
            text += word if is_open else f" {word}"
            is_open, after_punctuation, after_value = False, False, True
    return text
