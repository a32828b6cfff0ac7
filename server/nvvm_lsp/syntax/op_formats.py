"""Interprets an op's assembly format: each is compiled, on first use, into one step per element."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from nvvm_lsp.catalog.specs import STRICT_DICTIONARY, AttributeSpec, OpSpec, ValueSpec
from nvvm_lsp.ir.attributes import UNIT
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.cursor import A_BLOCK, A_SYMBOL, EnumChoice
from nvvm_lsp.syntax.formats import Clauses, Custom, Directive, Element, Group, Literal, Variable, parse_format
from nvvm_lsp.syntax.generic_form import read_properties
from nvvm_lsp.syntax.language import CustomDirective, Families, OpSyntax
from nvvm_lsp.syntax.op_parser import OPERANDS, RESULTS, OpParser, Typed
from nvvm_lsp.syntax.properties import keyed_properties, read_keyed_properties, read_strict_dictionary
from nvvm_lsp.syntax.tokens import FLOAT, HASH, INTEGER, LABEL, STRING, SYMBOL

Step = Callable[[OpParser], object]
Test = Callable[[OpParser], bool]


class _MissingDirectiveError(Exception):
    pass


@cache
def compile_format(spec: OpSpec, families: Families) -> OpSyntax | None:
    """Returns None where the format has a `custom<...>` directive that no family implements."""
    try:
        return _Compiler(spec, families).sequence(parse_format(spec.format))
    except _MissingDirectiveError:
        return None


class _Compiler:
    def __init__(self, spec: OpSpec, families: Families) -> None:
        self.spec = spec
        self.families = families
        self.values = spec.operands | spec.results

    def sequence(self, elements: tuple[Element, ...]) -> OpSyntax:
        steps = [self._step(element) for element in elements]

        def run(p: OpParser) -> None:
            for step in steps:
                step(p)

        return run

    def _step(self, element: Element) -> Step:
        match element:
            case Literal(text):
                return lambda p: p.expect(text)
            case Variable(name, "enum"):
                return lambda p: p.case(name)
            case Variable(name, "qualified") if name in self.spec.attributes:
                return lambda p: p.attribute(name, qualified=True)
            case Variable(name):
                return self._variable(name)
            case Group(present, absent):
                there, then, otherwise = self._test(present[0]), self.sequence(present), self.sequence(absent)
                return lambda p: then(p) if there(p) else otherwise(p)
            case Clauses(clauses, separator):
                return self._clauses(clauses, separator)
            case Custom(name, arguments):
                directive = self.families.directive(self.spec.name.partition(".")[0], name)
                if directive is None:
                    raise _MissingDirectiveError
                names = [_name(argument) for argument in arguments]
                return lambda p: _read_custom(p, name, directive, names)
        return self._directive(element)

    def _directive(self, directive: Directive) -> Step:
        match directive:
            case Directive("attr-dict" | "attr-dict-with-keyword" as which) if STRICT_DICTIONARY in self.spec.traits:
                keyword = "attributes" if which.endswith("keyword") else ""
                return lambda p: read_strict_dictionary(p, keyword)
            case Directive("attr-dict"):
                return OpParser.attribute_dictionary
            case Directive("attr-dict-with-keyword"):
                return lambda p: p.attribute_dictionary("attributes")
            case Directive("prop-dict"):
                return read_properties
            case Directive("keyed-prop-dict"):
                names = keyed_properties(self.spec)
                return lambda p: read_keyed_properties(p, names)
            case Directive("shared-type", (Variable(group),)):
                return lambda p: p.add_types(group, [p.type()] * len(p.uses.get(group, ())))
            case Directive("operands"):
                return lambda p: p.operands(OPERANDS)
            case Directive("type", (subject,)):
                group = _name(subject)
                return lambda p: p.add_types(group, _types(p, self.values.get(group)))
            case Directive("functional-type", (inputs, outputs)):
                groups = (_name(inputs), _name(outputs))
                return lambda p: list(map(p.add_types, groups, p.function_type()))
        raise ValueError(f"{self.spec.name}: the format directive `{directive.name}` is not implemented")

    def _variable(self, name: str) -> Step:
        spec = self.spec
        if name in spec.operands:
            if spec.operands[name].arity == "optional":
                return lambda p: p.at_operand(name) and p.operand(name)
            return lambda p: p.operand(name) if spec.operands[name].arity == "single" else p.operands(name)
        if name in spec.attributes:
            if spec.attributes[name].is_unit:  # the keyword before it stands for it
                return lambda p: p.set(name, UNIT, Span(p.reader.previous_start, p.reader.previous_end))
            return lambda p: p.attribute(name)
        read, many = (OpParser.region, spec.regions) if name in spec.regions else (OpParser.successor, spec.successors)
        if not many[name].variadic:
            return lambda p: read(p, name)
        there = self._test(Variable(name))
        return lambda p: there(p) and p.reader.separated(lambda: read(p, name))

    def _test(self, element: Element) -> Test:
        """Whether an optional group that starts with this element is there."""
        spec = self.spec
        match element:
            case Literal(text):
                return lambda p: p.at(text)
            case Variable(name, "enum") if enum := spec.attributes[name].enum:
                return lambda p: p.reader.at_case(enum) or p.reader.kind == STRING
            case Variable(name) if name in spec.attributes:
                return lambda p: _at_attribute(p, spec.attributes[name])
            case Variable(name) if name in spec.regions:
                return lambda p: p.at("{")
            case Variable(name) if name in spec.successors:
                return lambda p: p.reader.at_kind(LABEL, A_BLOCK)
            case Directive("type"):
                return lambda p: p.reader.at_type
            case Custom():
                return lambda p: True  # such a directive reads nothing where it is absent
        return lambda p: p.at_operand(_name(element))

    def _clauses(self, clauses: tuple[tuple[Element, ...], ...], separator: str) -> Step:
        compiled = [(self._test(clause[0]), self.sequence(clause)) for clause in clauses]

        def run(p: OpParser) -> None:
            left = list(compiled)
            while clause := next((clause for clause in left if clause[0](p)), None):
                left.remove(clause)
                clause[1](p)
                if separator and not (left and p.accept(separator)):
                    return
            if separator and len(left) < len(compiled):  # nothing follows the last separator
                p.reader.fail()

        return run


def _read_custom(p: OpParser, name: str, directive: CustomDirective, arguments: list[str]) -> None:
    start = p.reader.start
    directive(p, *arguments)
    p.directive_spans[name] = p.reader.since(start)


def _name(element: Element) -> str:
    match element:
        case Directive("type", (subject,)):
            return _name(subject)
        case Directive("operands" | "results" as which):
            return OPERANDS if which == "operands" else RESULTS
        case Variable(text) | Literal(text):
            return text
    raise ValueError(f"{element} cannot be a directive's argument")


def _types(p: OpParser, spec: ValueSpec | None) -> list[Typed]:
    if spec is None or spec.arity == "variadic":
        return p.type_list()
    reader = p.reader
    if spec.definition and reader.token == "<":
        start = reader.start
        return [Typed(reader.body_of(f"!{spec.definition}"), reader.since(start))]
    return [p.type()] if spec.arity == "single" or reader.at_type else []


def _at_attribute(p: OpParser, spec: AttributeSpec) -> bool:
    reader = p.reader
    if spec.keyword:
        return p.at(spec.keyword)
    if spec.enum and not spec.definition:
        return reader.at_case(spec.enum) or reader.kind == STRING
    if spec.enum:
        reader.expected.append(EnumChoice(spec.enum, "full", reader.language.catalog.attribute(spec.definition)))
    if spec.definition:
        return reader.kind == HASH
    if spec.names_symbol:
        return reader.at_kind(SYMBOL, A_SYMBOL)
    if spec.constraint == ["kind", "string"]:
        return reader.at_kind(STRING, "a string")
    return reader.kind in (HASH, STRING, INTEGER, FLOAT, SYMBOL) or reader.token in ("[", "-")
