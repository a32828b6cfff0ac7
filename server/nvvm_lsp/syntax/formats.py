"""Assembly formats as trees."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

from nvvm_lsp.ir.records import Record
from nvvm_lsp.syntax.lalr import END, Grammar, Parse


class Literal(Record):
    text: str


class Variable(Record):
    name: str
    style: str = ""  # of an attribute: "enum" for its bare case, "qualified" for its name and body


class Directive(Record):
    """`attr-dict`, `type($x)`, `struct(params)` and the like."""

    name: str
    arguments: tuple[Element, ...] = ()


class Custom(Record):
    name: str
    arguments: tuple[Element, ...]


class Group(Record):
    """An optional group. Its first element decides whether it is there."""

    present: tuple[Element, ...]
    absent: tuple[Element, ...]


class Clauses(Record):
    """An `oilist`: clauses in any order, each led by a keyword."""

    clauses: tuple[tuple[Element, ...], ...]
    separator: str = ""


Element = Literal | Variable | Directive | Custom | Group | Clauses


LAYOUT = ("", " ", "\\n")  # the literals that only steer the printer


class _Builder:
    def __init__(self, dropped: tuple[str, ...]) -> None:
        self._dropped = dropped

    def sequence(self, *elements: Element) -> tuple[Element, ...]:
        return tuple(e for e in elements if not (isinstance(e, Literal) and e.text in self._dropped))

    def anchor(self, element: Element) -> Element:
        return element

    def group(self, present: tuple[Element, ...], absent: tuple[Element, ...] | None) -> Element:
        return Group(present, absent or ())

    def oilist(self, separator: str | None, *clauses: tuple[Element, ...]) -> Element:
        return Clauses(clauses, separator[1:-1] if separator else "")

    def literal(self, token: str) -> Element:
        return Literal(token[1:-1])

    string = literal

    def variable(self, token: str) -> Element:
        return Variable(token[1:])

    def directive(self, name: str, *arguments: Element) -> Element:
        if name in ("qualified", "enum") and isinstance(arguments[0], Variable):
            return Variable(arguments[0].name, name)
        # Around a type, `qualified` only steers the printer. `ref` only marks an argument as one that is read.
        return arguments[0] if name in ("qualified", "ref") else Directive(name, arguments)

    def custom(self, name: str, *arguments: Element) -> Element:
        return Custom(name, arguments)


_GRAMMAR = Grammar("assembly_format", _Builder(LAYOUT))
_KINDS = ("KEYWORD", "FUNCTION", "LITERAL", "VARIABLE", "STRING", "NAME")
_TOKEN = re.compile("".join(f"(?P<{kind}>{_GRAMMAR.patterns[kind]})|" for kind in _KINDS) + r"\S")


@cache
def _layout_grammar() -> Grammar:
    return Grammar("assembly_format", _Builder(()))


@cache
def parse_format(text: str, *, keep_layout: bool = False) -> tuple[Element, ...]:
    parse = Parse(_layout_grammar() if keep_layout else _GRAMMAR, "start")
    tokens = [(_GRAMMAR.literals.get(match[0]) or match.lastgroup or "", match[0]) for match in _TOKEN.finditer(text)]
    if not all(parse.feed(*token) for token in [*tokens, (END, "")]):
        raise ValueError(f"not an assembly format: {text}")
    return tuple(parse.result)


def variables_in(elements: Iterable[Element]) -> Iterator[str]:
    """The names of the operands, attributes and other parts that have a place among the elements."""
    for element in elements:
        match element:
            case Variable(name):
                yield name
            case Group(present, absent):
                yield from variables_in(present + absent)
            case Clauses(clauses):
                yield from variables_in(part for clause in clauses for part in clause)
            case Directive(_, arguments) | Custom(_, arguments):
                yield from variables_in(arguments)
