"""Assembly formats as trees."""

from __future__ import annotations

import re
from functools import cache

from nvvm_lsp.ir.records import Record
from nvvm_lsp.syntax.lalr import END, Grammar, Parse


class Literal(Record):
    text: str


class Variable(Record):
    name: str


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


Element = Literal | Variable | Directive | Custom | Group | Clauses


class _Builder:
    def sequence(self, *elements: Element) -> tuple[Element, ...]:
        layout = ("", " ", "\\n")  # these only steer the printer
        return tuple(e for e in elements if not (isinstance(e, Literal) and e.text in layout))

    def anchor(self, element: Element) -> Element:
        return element

    def group(self, present: tuple[Element, ...], absent: tuple[Element, ...] | None) -> Element:
        return Group(present, absent or ())

    def oilist(self, *clauses: tuple[Element, ...]) -> Element:
        return Clauses(clauses)

    def literal(self, token: str) -> Element:
        return Literal(token[1:-1])

    string = literal

    def variable(self, token: str) -> Element:
        return Variable(token[1:])

    def directive(self, name: str, *arguments: Element) -> Element:
        # `qualified` only steers the printer, and `ref` only marks an argument as one that is read.
        return arguments[0] if name in ("qualified", "ref") else Directive(name, arguments)

    def custom(self, name: str, *arguments: Element) -> Element:
        return Custom(name, arguments)


_GRAMMAR = Grammar("assembly_format", _Builder())
_KINDS = ("KEYWORD", "FUNCTION", "LITERAL", "VARIABLE", "STRING", "NAME")
_TOKEN = re.compile("".join(f"(?P<{kind}>{_GRAMMAR.patterns[kind]})|" for kind in _KINDS) + r"\S")


@cache
def parse_format(text: str) -> tuple[Element, ...]:
    parse = Parse(_GRAMMAR, "start")
    tokens = [(_GRAMMAR.literals.get(match[0]) or match.lastgroup or "", match[0]) for match in _TOKEN.finditer(text)]
    if not all(parse.feed(*token) for token in [*tokens, (END, "")]):
        raise ValueError(f"not an assembly format: {text}")
    return tuple(parse.result)
