"""Interprets the assembly format of a dialect's attribute or type."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from nvvm_lsp.catalog.constraints import describe, satisfies
from nvvm_lsp.catalog.specs import DefinitionSpec, ParameterSpec
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.wording import code_list, did_you_mean, nearest
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import CLOSERS, SyntaxFault
from nvvm_lsp.syntax.formats import Directive, Element, Group, Literal, Variable, parse_format
from nvvm_lsp.syntax.tokens import END, HASH, WORD

if TYPE_CHECKING:
    from nvvm_lsp.syntax.reader import Reader

_NEXT_KEY = re.compile(r",\s*\w+\s*=")


def read_parameters(reader: Reader, definition: DefinitionSpec) -> dict[str, Any]:
    """The parameters that are written, by name. A body whose syntax the catalog cannot state is kept as text."""
    if not definition.parameters:
        return {}
    raw = any(parameter.kind == "raw" for parameter in definition.parameters.values())
    if not definition.format or (raw and "struct(params)" not in definition.format):
        return {"": reader.bracketed_text()} if reader.token == "<" else {}
    body = _Body(reader, definition)
    body.read(parse_format(definition.format))
    return body.found


class _Body:
    def __init__(self, reader: Reader, definition: DefinitionSpec) -> None:
        self.reader = reader
        self.specs = definition.parameters
        self.found: dict[str, Any] = {}

    def read(self, elements: tuple[Element, ...]) -> None:
        for element in elements:
            match element:
                case Literal(text):
                    self.reader.expect(text)
                case Variable(name):
                    self._parameter(self.specs[name])
                case Directive("params"):
                    for position, spec in enumerate(self.specs.values()):
                        self.reader.expect(*[","][:position])
                        self._parameter(spec)
                case Directive("struct", arguments):
                    names = [argument.name for argument in arguments if isinstance(argument, Variable)]
                    self._struct(names or list(self.specs))
                case Group(present, absent):
                    first = present[0]
                    there = self.reader.at(first.text) if isinstance(first, Literal) else self.reader.token != ">"
                    self.read(present if there else absent)

    def _struct(self, names: list[str]) -> None:
        reader, start = self.reader, self.reader.previous_start
        while reader.kind == WORD or not reader.at(">"):
            left = [name for name in names if name not in self.found]
            if reader.token not in left:
                self._reject_key(left)
            name = reader.advance()
            reader.expect("=")
            self._parameter(self.specs[name])
            if not reader.accept(","):
                break
        missing = [name for name in names if name not in self.found and not self.specs[name].optional]
        if missing and reader.at(">"):
            reader.reject(f"this also needs {code_list(missing, 'and')}", reader.span._replace(start=start))

    def _reject_key(self, left: list[str]) -> None:
        reader = self.reader
        if reader.kind != WORD or not left:
            reader.expected += left
            reader.fail()
        if reader.token in self.found:
            reader.reject(f"`{reader.token}` is given twice", reader.span)
        meant = nearest(reader.token, left)
        message = f"`{reader.token}` is not one of the parameters {code_list(left, 'and')}{did_you_mean(meant.word)}"
        raise SyntaxFault(rules.UNKNOWN_DEFINITION.at(reader.span, message, fix=meant.fix, safe=meant.is_certain))

    def _parameter(self, spec: ParameterSpec) -> None:
        start = self.reader.start
        self.found[spec.name] = value = self._value(spec)
        if spec.constraint and not satisfies(value, spec.constraint):
            message = f"`{spec.name}` must be {describe(spec.constraint)}, not `{value}`"
            raise SyntaxFault(rules.INVALID_LITERAL.at(self.reader.since(start), message))

    def _value(self, spec: ParameterSpec) -> Any:
        reader = self.reader
        if spec.enum:
            return EnumAttr(reader.enum_cases(spec.enum))
        if spec.kind in ("integer", "bool"):
            return reader.advance() == "true" if reader.token in ("true", "false") else reader.integer()
        if spec.kind == "string":
            return reader.string()
        if spec.kind == "type":
            return reader.type()
        if spec.kind == "raw":
            return self._raw()
        return reader.body_of(f"#{spec.definition}") if spec.definition and reader.kind != HASH else reader.attribute()

    def _raw(self) -> str:
        reader, start = self.reader, self.reader.start
        while reader.kind != END and reader.token not in CLOSERS.values():
            if _NEXT_KEY.match(reader.text, reader.start):
                break
            _ = reader.bracketed_text() if reader.token in CLOSERS else reader.advance()
        return reader.text[slice(*reader.since(start))]
