"""A statement: the syntax of one op, block label or alias definition, apart from its place and its value names.

Lines that differ only in their value names share one `Statement`. So it refers to each name by number (a "hole"),
and its spans, relative to its start, are those of the first such line: `Operation.locate` maps them to any other.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from nvvm_lsp.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    EnumAttr,
    IntegerAttr,
    StringAttr,
    TypeAttr,
)
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import Type

A = TypeVar("A", bound=Attribute)


class Kind(Enum):
    KNOWN = auto()  # an op in the catalog
    FOREIGN = auto()  # an op that is not in the catalog, in generic form: its types are known, its meaning is not
    OPAQUE = auto()  # a broken op, or an unknown op in custom syntax: only its results and regions are known
    LABEL = auto()
    ALIAS = auto()
    METADATA = auto()  # a `{-# ... #-}` block


class Operand(NamedTuple):
    """`type` is what this op's syntax says; the value checks compare it with the definition's."""

    hole: int
    number: int  # the 1 of `%x#1`
    type: Type
    span: Span
    type_span: Span  # the same as `span` where the syntax implies the type


class Result(NamedTuple):
    type: Type
    span: Span  # of the type where it is written, else of the op's name


class Binding(NamedTuple):
    """A value name that is being defined: `%x`, or `%x:2` for several results."""

    hole: int
    span: Span
    types: tuple[Type, ...]
    first: int  # the position of its first value among the results or arguments


class Successor(NamedTuple):
    label: str
    span: Span


class Statement(Record, frozen=False):
    """The parser has it checked, and brought to the internal form of its op. From then on it never changes.

    Operands and results go by their names in the catalog.
    """

    kind: Kind
    name: str
    name_span: Span
    traits: frozenset[str] = frozenset()
    holes: tuple[Span, ...] = ()
    bindings: tuple[Binding, ...] = ()
    operands: tuple[Operand, ...] = ()
    results: tuple[Result, ...] = ()
    operand_groups: dict[str, tuple[Operand, ...]] = field(default_factory=dict)
    result_groups: dict[str, tuple[Result, ...]] = field(default_factory=dict)
    attributes: dict[str, Attribute] = field(default_factory=dict)  # defaults included
    attribute_spans: dict[str, Span] = field(default_factory=dict)
    key_spans: dict[str, Span] = field(default_factory=dict)  # of the names in its dictionaries
    successors: tuple[Successor, ...] = ()
    region_groups: dict[str, tuple[int, ...]] = field(default_factory=dict)  # positions in the order of the text
    release: int = 0  # of the MLIR that a known op was read as, for the rules that differ between releases
    property_keys: tuple[str, ...] = ()  # the names in its `<{...}>`
    generic: bool = False  # written as `"dialect.op"(...)`
    header: str = ""  # of an unknown op in custom syntax that names a symbol: its text outside its regions
    has_location: bool = False  # whether it ends in a `loc(...)`
    location_aliases: tuple[tuple[str, Span], ...] = ()  # those that may be defined further down
    awaits_operand: bool = False  # it ends where an optional operand can stand, so MLIR takes a `%name` that follows
    findings: tuple[Finding, ...] = ()
    vague: bool = False  # a type of it is unknown or foreign, so its family's rules have not run
    is_valid: bool = False  # a known op that passed every check of its own, so that others may rely on its signature

    def group(self, name: str) -> tuple[Operand, ...]:
        return self.operand_groups[name]

    def operand(self, name: str) -> Operand:
        return self.operand_groups[name][0]

    def optional(self, name: str) -> Operand | None:
        return next(iter(self.operand_groups[name]), None)

    def has(self, name: str) -> bool:
        """Whether an optional operand, result or attribute is there."""
        values = self.operand_groups.get(name, self.result_groups.get(name))
        return name in self.attributes if values is None else bool(values)  # a stray attribute is not the operand

    @property
    def result(self) -> Result:
        return self.results[0]

    def type_of(self, name: str) -> Type:
        return (self.operand_groups.get(name) or self.result_groups[name])[0].type

    def types_of(self, name: str) -> tuple[Type, ...]:
        values = self.operand_groups[name] if name in self.operand_groups else self.result_groups[name]
        return tuple([value.type for value in values])

    @property
    def operand_types(self) -> tuple[Type, ...]:
        return tuple([operand.type for operand in self.operands])

    @property
    def result_types(self) -> tuple[Type, ...]:
        return tuple([result.type for result in self.results])

    def span_of(self, name: str) -> Span:
        """Where an operand, a result's type or an attribute is written; the op's name where it is not."""
        if values := self.operand_groups.get(name) or self.result_groups.get(name):
            return values[0].span.through(values[-1].span)
        return self.attribute_spans.get(name, self.name_span)

    def span_of_entry(self, name: str, position: int) -> Span:
        """Where one entry of a list attribute is written; the whole attribute where that is not known."""
        return self.attribute_spans.get(f"{name}.{position}") or self.span_of(name)

    def attribute(self, name: str, kind: type[A]) -> A:
        value = self.attributes[name]
        if not isinstance(value, kind):
            raise TypeError(f"`{name}` is {value}")
        return value

    def find(self, name: str, kind: type[A]) -> A | None:
        value = self.attributes.get(name)
        return value if isinstance(value, kind) else None

    def integer(self, name: str) -> int:
        return self.attribute(name, IntegerAttr).value

    def integers(self, name: str) -> tuple[Any, ...]:
        """The numbers of an `array<i32: ...>` or a `[...]`."""
        if array := self.find(name, ArrayAttr):
            return tuple(item.value for item in array.items if isinstance(item, IntegerAttr))
        return self.attribute(name, DenseArrayAttr).values

    def flag(self, name: str) -> bool:
        """Whether a unit attribute is there, or a boolean one is true."""
        value = self.attributes.get(name)
        return bool(value.value) if isinstance(value, IntegerAttr) else value is not None

    def string(self, name: str) -> str:
        return self.attribute(name, StringAttr).value

    def type_attribute(self, name: str) -> Type:
        return self.attribute(name, TypeAttr).value

    def case(self, name: str) -> str:
        """An enum attribute's case; empty where an optional one is absent."""
        return next(iter(self.cases(name)), "")

    def cases(self, name: str) -> tuple[str, ...]:
        value = self.find(name, EnumAttr)
        return value.cases if value else ()

    @property
    def symbol_name(self) -> str | None:
        name = self.find("sym_name", StringAttr)
        return name.value if name else None
