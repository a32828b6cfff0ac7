"""Reads the use of an alias such as `!tile` or `#loc7`."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from nvvm_lsp.ir.attributes import UNKNOWN_ATTRIBUTE, Attribute, ForeignAttr, LocationAttr, UnknownAttr
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import UNKNOWN, Type
from nvvm_lsp.ir.wording import did_you_mean, nearest_name
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault

if TYPE_CHECKING:
    from nvvm_lsp.syntax.reader import Reader

# Aliases that each use the one before twice stand for exponentially large types. So one definition takes in only
# this many parts from other aliases, beside those that are small.
MOST_INHERITED_PARTS = 5000
_SMALL = 16


def read_alias(reader: Reader) -> Type | Attribute:
    name, span = reader.token, reader.span
    if name not in reader.aliases:
        raise SyntaxFault(undefined_alias(name, span, reader.aliases, "above"))
    value = reader.aliases[name]
    reader.advance()
    reader.aliases_read.append((name, value))
    if reader.parts_left is None or value.part_count <= _SMALL:
        return value
    reader.parts_left -= value.part_count
    return value if reader.parts_left >= 0 else UNKNOWN if name[0] == "!" else UNKNOWN_ATTRIBUTE


def read_location_alias(reader: Reader) -> None:
    name, span = reader.token, reader.span
    if finding := not_a_location(name, span, read_alias(reader)):
        raise SyntaxFault(finding)


def undefined_alias(name: str, span: Span, defined: Collection[str], where: str) -> Finding:
    meant = nearest_name(name, defined, name[0])
    message = f"the alias `{name}` is not defined {where}{did_you_mean(meant.word)}"
    return rules.UNDEFINED_ALIAS.at(span, message, fix=meant.fix, safe=False)


def not_a_location(name: str, span: Span, value: object) -> Finding | None:
    if isinstance(value, LocationAttr | ForeignAttr | UnknownAttr):  # another dialect may have locations of its own
        return None
    return rules.INVALID_LITERAL.at(span, f"`{name}` must be a location, such as `loc(unknown)`, not `{value}`")
