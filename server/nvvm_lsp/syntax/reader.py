"""Reads types and attributes: builtin ones by the grammar, the others by their dialect's definition."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import Any

from nvvm_lsp.ir.affine import AffineExpr
from nvvm_lsp.ir.attributes import UNKNOWN_ATTRIBUTE, Attribute, LocationAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import UNKNOWN, Type
from nvvm_lsp.syntax import dialect_literals, lalr
from nvvm_lsp.syntax.aliases import SMALL_ALIAS, not_a_location, undefined_alias
from nvvm_lsp.syntax.builtin_literals import number
from nvvm_lsp.syntax.cursor import A_TYPE, AN_ATTRIBUTE, MAX_NESTING, Cursor, Expectation, SyntaxFault, Wanted
from nvvm_lsp.syntax.language import Aliases, Language
from nvvm_lsp.syntax.tokens import BANG, FLOAT, GRAMMAR, HASH, INTEGER, TRIVIA, VALUE, WORD

_Token = tuple[str, object]  # a terminal and its value
_DIMENSION = r"(\d{1,19}|\?|\*|\[\s*\d{1,19}\s*\])\s*x\s*"
_ONE_DIMENSION, _DIMENSIONS = re.compile(_DIMENSION), re.compile(f"(?:{_DIMENSION})*")
_ANGLES = r"<(?:[^<>\n-]++|->?|{})*+>"
_TYPE_TEXT = re.compile(r"[!\w$.]++(?:{})?+(?!\s*<)".format(_ANGLES.format(_ANGLES.format(_ANGLES.format("(?!)")))))
_LOCATION_ALIAS = re.compile(rf"loc{TRIVIA}\({TRIVIA}(#[\w$-]++){TRIVIA}\)", re.ASCII)
# Nearly all locations of a compiler's dump: a place in a file, a name for an alias, or a call between two aliases.
_COMMON_LOCATION = re.compile(
    r'loc\((?:"[^"\\\0-\x1f]*"(?::\d{1,9}:\d{1,9}|\((#\w+)\))?|callsite\((#\w+) at (#\w+)\))\)', re.ASCII
)
_MAX_OPEN_SYMBOLS = 3 * MAX_NESTING  # a level of nesting keeps up to three on the parser's stack
_DESCRIPTIONS = {
    "DIALECT_ATTRIBUTE": AN_ATTRIBUTE,
    "DIALECT_TYPE": A_TYPE,
    "LOCATION_ALIAS": "a location",
    "VALUE_ID": "an affine expression",
}
_TOKEN_DESCRIPTIONS = {"INTEGER": "a number", "BARE_ID": "a name", "SYMBOL_ID": "a symbol", "ELEMENTS": "`<`"}


class Reader(Cursor):
    def __init__(self, language: Language, text: str, start: int, limit: int, aliases: Aliases) -> None:
        super().__init__(text, start, limit)
        self.language = language
        self.aliases = aliases
        self.aliases_read: list[tuple[str, object]] = []
        self.parts_left: int | None = None  # that the alias being defined may still take in from others
        self.open_structs: list[str] = []  # the named LLVM structs whose bodies are being read

    @property
    def at_type(self) -> bool:
        keywords = ("(", "vector", "memref", "tensor", "complex", "tuple")
        if self.kind == BANG or self.token in keywords or (self.kind == WORD and self.language.scalar_type(self.token)):
            return True
        self.expected.append(Wanted(A_TYPE))
        return False

    def type(self) -> Type:
        spelling = _TYPE_TEXT.match(self.text, self.start, self.limit)
        if spelling and (known := self.language.types.get(spelling[0])):
            self.seek(spelling.end())
            return known
        aliases_before = len(self.aliases_read)
        found: Type = dialect_literals.read(self) if self.kind == BANG else self._parse("type")
        self_contained = len(self.aliases_read) == aliases_before and not self.open_structs
        if spelling and spelling.end() == self.previous_end and self_contained:
            self.language.types[spelling[0]] = found
        return found

    def alias(self) -> Type | Attribute:
        name, span = self.token, self.span
        if name not in self.aliases:
            raise SyntaxFault(undefined_alias(name, span, self.aliases, "above"))
        value = self.aliases[name]
        self.advance()
        self.aliases_read.append((name, value))
        if self.parts_left is None or value.part_count <= SMALL_ALIAS:
            return value
        self.parts_left -= value.part_count
        return value if self.parts_left >= 0 else UNKNOWN if name[0] == "!" else UNKNOWN_ATTRIBUTE

    def _location_alias(self) -> None:
        name, span = self.token, self.span
        if finding := not_a_location(name, span, self.alias()):
            raise SyntaxFault(finding)

    def attribute(self) -> Attribute:
        if self.kind in (INTEGER, FLOAT):  # the commonest kind needs no tables
            with self.literal_errors(self.start):
                return number(self.advance(), self.type() if self.token == ":" and self.advance() else None)
        if self.token == "loc" and self._skip_common_location():
            return LocationAttr()
        found: Attribute = self._parse("attribute")
        return found

    def body_of(self, literal: str) -> Any:
        """A dialect's type or attribute where the syntax implies its name, as in `fastmath<fast>`."""
        return dialect_literals.read_body(self, literal, self.span)

    def number(self, type_: Type) -> Attribute:
        """A number whose type the syntax leaves out."""
        if self.kind == HASH:
            return self.attribute()
        with self.literal_errors(self.start):
            sign = self.advance() if self.token == "-" else ""
            if self.kind not in (INTEGER, FLOAT) and (sign or self.token not in ("true", "false")):
                self.expected.append(Wanted("a number"))
                self.fail()
            return number(sign + self.advance(), type_)

    def optional_location(self) -> tuple[str, Span] | None:
        """The one after an op or an argument. If it is just an alias, that may be defined below, and is returned."""
        if self.token != "loc":
            return None
        if alias := _LOCATION_ALIAS.match(self.text, self.start, self.limit):
            self.seek(alias.end(), alias.end() - 1)
            return alias[1], Span(*alias.span(1))
        if not self._skip_common_location():
            self._parse("location")
        return None

    def _skip_common_location(self) -> bool:
        """Several times quicker than the grammar, which is left with the other forms and with all mistakes."""
        found = _COMMON_LOCATION.match(self.text, self.start, self.limit)
        used = [(name, self.aliases.get(name)) for name in found.groups() if name] if found else []
        if found is None or not all(isinstance(value, LocationAttr) for _, value in used):
            return False
        self.aliases_read += used
        self.seek(found.end(), found.end() - 1)
        return True

    def affine_map(self) -> Attribute:
        """Reads a map without its `affine_map<...>`, as in `(i, j) -> (j, i)`."""
        found: Attribute = self._parse("affine_map")
        return found

    def affine_expression(self, value: Callable[[], object]) -> AffineExpr:
        """Reads an expression over SSA values: each leaf is an `AffineValue` that holds what `value` returned."""
        found: AffineExpr = self._parse("affine_expression", value)
        return found

    def _parse(self, rule: str, value: Callable[[], object] | None = None) -> Any:
        """Feeds the grammar until a token does not fit. The text before that token must then be complete."""
        parse = lalr.Parse(GRAMMAR, f"whole_{rule}")
        with self.nested(), self.literal_errors(self.start):
            while True:
                prebuilt = self._prebuilt(parse.choices, value)
                token = prebuilt or self._plain_token(parse.choices)
                if token is None or not parse.feed(*token):
                    break
                if len(parse.stack) > _MAX_OPEN_SYMBOLS:
                    self.too_deep()
                if not prebuilt:
                    self.advance()
            if not parse.feed(lalr.END):
                self.expected += _expectations(parse.acceptable())
                self.fail()
            return parse.result

    def _plain_token(self, choices: Container[str]) -> _Token | None:
        for terminal in (GRAMMAR.literals.get(self.token), self.kind):
            if terminal is not None and terminal in choices and terminal != VALUE:
                return terminal, self.token
        return None

    def _prebuilt(self, choices: Container[str], value: Callable[[], object] | None) -> _Token | None:
        """A token that we make ourselves, and have then passed."""
        if "DIMENSIONS" in choices:
            sizes = _DIMENSIONS.match(self.text, self.start, self.limit)
            assert sizes is not None
            if sizes[0]:
                self.seek(sizes.end())
            return "DIMENSIONS", _ONE_DIMENSION.findall(sizes[0])
        if self.kind == WORD and "SCALAR_TYPE" in choices and (scalar := self.language.scalar_type(self.token)):
            self.advance()
            return "SCALAR_TYPE", scalar
        if self.kind == BANG and "DIALECT_TYPE" in choices:
            return "DIALECT_TYPE", self.type()
        if self.kind == HASH and "DIALECT_ATTRIBUTE" in choices:
            return "DIALECT_ATTRIBUTE", dialect_literals.read(self)
        if self.kind == HASH and "LOCATION_ALIAS" in choices:
            if "." not in self.token and not self.followed_by("<"):
                self._location_alias()
                return "LOCATION_ALIAS", None
            self.advance()
            return "LOCATION_ALIAS", self.token == "<" and self.bracketed_text()
        if self.token == "<" and "ELEMENTS" in choices:
            return "ELEMENTS", self.bracketed_text()[1:-1]
        if self.kind == VALUE and value and VALUE in choices:
            return VALUE, value()
        return None


def _expectations(terminals: set[str]) -> list[Expectation]:
    for terminal, description in _DESCRIPTIONS.items():
        if terminal in terminals:
            return [Wanted(description)]
    literals = [literal for literal, terminal in sorted(GRAMMAR.literals.items()) if terminal in terminals]
    return [*literals, *(Wanted(text) for terminal, text in _TOKEN_DESCRIPTIONS.items() if terminal in terminals)]
