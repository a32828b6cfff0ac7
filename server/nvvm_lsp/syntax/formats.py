"""Assembly formats as trees."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, v_args

from nvvm_lsp.syntax import grammars


class Literal(NamedTuple):
    text: str


class Variable(NamedTuple):
    name: str


class Directive(NamedTuple):
    """`attr-dict`, `type($x)`, `struct(params)` and the like."""

    name: str
    arguments: tuple[Element, ...] = ()


class Custom(NamedTuple):
    name: str
    arguments: tuple[Element, ...]


class Group(NamedTuple):
    """An optional group. Its first element decides whether it is there."""

    present: tuple[Element, ...]
    absent: tuple[Element, ...]


class Clauses(NamedTuple):
    """An `oilist`: clauses in any order, each led by a keyword."""

    clauses: tuple[tuple[Element, ...], ...]


Element = Literal | Variable | Directive | Custom | Group | Clauses


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def sequence(self, *elements: Element) -> tuple[Element, ...]:
        layout = ("", " ", "\\n")  # these only steer the printer
        return tuple(e for e in elements if not (isinstance(e, Literal) and e.text in layout))

    def anchor(self, element: Element) -> Element:
        return element

    def group(self, present: tuple[Element, ...], absent: tuple[Element, ...] | None) -> Element:
        return Group(present, absent or ())

    def oilist(self, *clauses: tuple[Element, ...]) -> Element:
        return Clauses(clauses)

    def literal(self, token: Token) -> Element:
        return Literal(token[1:-1])

    string = literal

    def variable(self, token: Token) -> Element:
        return Variable(token[1:])

    def directive(self, name: Token, *arguments: Element) -> Element:
        # `qualified` only steers the printer, and `ref` only marks an argument as one that is read.
        return arguments[0] if name in ("qualified", "ref") else Directive(str(name), arguments)

    def custom(self, name: Token, *arguments: Element) -> Element:
        return Custom(str(name), arguments)


@cache
def _parser() -> Lark:
    return grammars.load("assembly_format", ["start"], _Builder(), lexer="contextual")


@cache
def parse_format(text: str) -> tuple[Element, ...]:
    elements: Any = _parser().parse(text)
    return tuple(elements)
