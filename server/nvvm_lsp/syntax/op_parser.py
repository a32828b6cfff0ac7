"""Collects the parts of one op. Assembly formats, the generic form and hand-written syntax all work through it.

Operands, results, attributes, regions and successors go by their names in the catalog. Spans are in the document
until `assembly` makes the statement.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from nvvm_lsp.catalog.specs import STRICT_DICTIONARY, AttributeSpec, OpSpec
from nvvm_lsp.ir.attributes import UNIT, Attribute, DenseArrayAttr, DictionaryAttr, EnumAttr, StringAttr, TypeAttr
from nvvm_lsp.ir.operations import Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Binding, Successor
from nvvm_lsp.ir.types import UNKNOWN, FunctionType, Type
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.builtin_literals import scalar_type
from nvvm_lsp.syntax.cursor import A_BLOCK, A_KEY, A_NEW_VALUE, A_VALUE, EnumChoice, Style, SyntaxFault, Wanted
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.tokens import HASH, LABEL, STRING, VALUE, WORD

# The groups that stand for all of an op's operands and all of its results.
OPERANDS, RESULTS = "*operands", "*results"


class Use(NamedTuple):
    hole: int
    number: int
    span: Span


class Typed(NamedTuple):
    type: Type
    span: Span | None = None  # None where the syntax implies the type


class Argument(NamedTuple):
    """A name that the op's syntax gives to an argument of a region."""

    hole: int
    span: Span
    type: Type = UNKNOWN
    attributes: DictionaryAttr | None = None

    def typed(self, type_: Type) -> Argument:
        return self._replace(type=type_)


class OpParser:
    def __init__(self, reader: Reader, read_region: Callable[[], Region]) -> None:
        self.reader = reader
        self.accept, self.expect, self.at = reader.accept, reader.expect, reader.at
        self.origin = reader.start
        self.spec = _NO_SPEC
        self.name_span = reader.span
        self.names: list[str] = []
        self.holes: list[Span] = []
        self.result_names: list[tuple[Argument, int]] = []
        self.uses: dict[str, list[Use]] = {}
        self.types: dict[str, list[Typed]] = {}
        self.attributes: dict[str, Attribute] = {}
        self.attribute_spans: dict[str, Span] = {}
        self.key_spans: dict[str, Span] = {}
        self.property_keys: tuple[str, ...] = ()
        self.directive_spans: dict[str, Span] = {}  # what each `custom<...>` of the format has read
        self.successors: dict[str, list[Successor]] = {}
        self.has_location, self.end_before_location = False, 0
        self.location_aliases: list[tuple[str, Span]] = []
        self.regions: list[Region] = []
        self.region_groups: dict[str, list[int]] = {}
        self._read_region = read_region
        # Where the parser is, for completion and signature help.
        self.part = ""  # the operand or attribute that it last started to read
        self.open_keys: list[str] | None = None  # those so far of a dictionary that is not closed yet
        self.in_own_dictionary = False

    @property
    def release(self) -> int:
        """The MLIR release whose syntax is being read."""
        return self.reader.language.release

    # Values

    def name(self) -> Argument:
        """A `%name` that is being defined."""
        span = self.reader.span
        self.names.append(self.reader.take(VALUE, A_NEW_VALUE))
        self.holes.append(span)
        return Argument(len(self.holes) - 1, span)

    def argument(self, *, attributes: bool = False) -> Argument:
        """`%name: type`, with a location and, if allowed, a dictionary."""
        argument = self.name()
        self.expect(":")
        argument = argument.typed(self.reader.type())
        if attributes and self.at("{"):
            argument = argument._replace(attributes=self.dictionary())
        self.optional_location()
        return argument

    def optional_location(self) -> None:
        if alias := self.reader.optional_location():
            self.location_aliases.append(alias)

    def final_location(self) -> None:
        """The op's own, which may end it."""
        self.has_location, self.end_before_location = self.reader.token == "loc", self.reader.previous_end
        self.optional_location()

    @property
    def at_value(self) -> bool:
        reader = self.reader
        if not reader.at_kind(VALUE, A_VALUE, self.part):
            return False
        return not (reader.starts_line and reader.at_result_list)

    def at_operand(self, group: str) -> bool:
        part, self.part = self.part, group
        found, self.part = self.at_value, part
        return found

    def use(self) -> Use:
        reader = self.reader
        if not self.at_value:
            reader.fail()
        name = self.name()
        number = int(reader.advance()[1:10]) if reader.kind == HASH and reader.token[1].isdigit() else 0
        return Use(name.hole, number, reader.since(name.span.start))

    def add_uses(self, group: str, uses: Iterable[Use]) -> None:
        self.uses.setdefault(group, []).extend(uses)

    def operand(self, group: str) -> Use:
        self.part = group
        use = self.use()
        self.add_uses(group, [use])
        return use

    def operands(self, group: str, opener: str = "") -> list[Use]:
        """Any number, with commas, and in brackets if an opener is given."""
        self.part = group
        if opener:
            uses = self.reader.enclosed(opener, self.use)
        else:
            uses = self.reader.separated(self.use) if self.at_value else []
        self.add_uses(group, uses)
        return uses

    # Types

    def type(self) -> Typed:
        start = self.reader.start
        return Typed(self.reader.type(), self.reader.since(start))

    def type_list(self) -> list[Typed]:
        return self.reader.separated(self.type)

    def result_types(self) -> list[Typed]:
        """What follows `->`: one type, or any number in parentheses."""
        return self.reader.enclosed("(", self.type) if self.reader.token == "(" else [self.type()]

    def function_type(self) -> tuple[list[Typed], list[Typed]]:
        if self.reader.token != "(" and self.reader.at_type:
            alias = self.type()
            if not isinstance(alias.type, FunctionType):
                self.reader.reject(
                    "expected a function type, such as `(i32, i32) -> i32`", alias.span or self.name_span
                )
            inputs, results = alias.type.inputs, alias.type.results
            return [alias._replace(type=one) for one in inputs], [alias._replace(type=one) for one in results]
        written = self.reader.enclosed("(", self.type)
        self.expect("->")
        return written, self.result_types()

    def add_types(self, group: str, types: Iterable[Typed | Type]) -> None:
        """Gives a group of operands or results its types. One whose types the catalog implies needs none."""
        self.types.setdefault(group, []).extend(one if isinstance(one, Typed) else Typed(one) for one in types)

    def type_for(self, group: str) -> Typed:
        typed = self.type()
        self.add_types(group, [typed])
        return typed

    def type_of(self, group: str) -> Type:
        """The first type that the group has been given so far."""
        return self.types[group][0].type if self.types.get(group) else UNKNOWN

    # Attributes

    def set(self, name: str, value: Attribute, span: Span | None = None) -> None:
        self.attributes[name] = value
        if span is not None:
            self.attribute_spans[name] = span

    def flag(self, keyword: str, name: str = "") -> bool:
        """An optional keyword that stands for a unit attribute."""
        span = self.reader.span
        if found := self.accept(keyword):
            self.set(name or keyword, UNIT, span)
        return found

    def attribute(self, name: str, *, qualified: bool = False) -> Attribute:
        """Reads one of the op's own attributes, as an assembly format's `$name` spells it, or else in full."""
        reader, spec = self.reader, self.spec.attributes[name]
        self.part, start, first = name, reader.start, reader.token
        if qualified:
            self._offer_cases(spec)
        value = reader.attribute() if qualified else self._bare_attribute(spec)
        if spec.definition and first == f"#{spec.definition}" and reader.token == ":":
            body = reader.text[start + len(first) : reader.previous_end]
            message = f"MLIR would take the type after this for the attribute's own; write just `{body}`"
            raise SyntaxFault(rules.SYNTAX.at(reader.since(start), message, fix=body))
        self.set(name, value, self.reader.since(start))
        return value

    def case(self, name: str) -> None:
        """An enum attribute that is written as its bare case, whatever brackets its own syntax has."""
        self.part, spec, start = name, self.spec.attributes[name], self.reader.start
        assert spec.enum is not None
        self.set(name, EnumAttr(self.reader.enum_cases(spec.enum), spec.definition), self.reader.since(start))

    def optional_case(self, name: str) -> bool:
        """An enum attribute that is written as a bare keyword, or not at all."""
        spec, span = self.spec.attributes[name], self.reader.span
        assert spec.enum is not None
        if found := self.reader.at_case(spec.enum):
            self.set(name, EnumAttr((self.reader.advance(),), spec.definition), span)
        return found

    def _bare_attribute(self, spec: AttributeSpec) -> Attribute:
        reader = self.reader
        if spec.enum and spec.keyword:
            self.expect(spec.keyword, "<")
            cases = reader.enum_cases(spec.enum)
            self.expect(">")
            return EnumAttr(cases)
        if spec.enum and not spec.definition:
            return EnumAttr(reader.enum_cases(spec.enum))
        if reader.kind == HASH:
            return reader.attribute()
        if spec.definition:
            definition = reader.language.catalog.attribute(spec.definition)
            if spec.enum and definition and definition.format.startswith("`<`") and reader.token != "<":
                style: Style = "body" if STRICT_DICTIONARY in self.spec.traits else "full"
                reader.expected.append(EnumChoice(spec.enum, style, definition))
                reader.fail()
            found: Attribute = reader.body_of(f"#{spec.definition}")
            return found
        if number_type := scalar_type(spec.type):
            reader.expected += ["true", "false"] if spec.type == "i1" else []
            return reader.number(number_type)
        constraint = spec.constraint[1] if spec.constraint[0] == "all" and spec.constraint[1:] else spec.constraint
        if constraint == ["kind", "string"]:
            return StringAttr(reader.symbol_name() if spec.names_symbol else reader.string())
        if constraint == ["kind", "type-attr"]:
            return TypeAttr(reader.type())
        if constraint[0] == "dense-array":
            return DenseArrayAttr(scalar_type(constraint[1]) or UNKNOWN, tuple(reader.enclosed("[", reader.integer)))
        return reader.attribute()

    def dictionary(self) -> DictionaryAttr:
        """Reads a dictionary that is a value, such as an argument's, and not the op's own."""
        return DictionaryAttr.of({name: value for name, (value, _, _) in self._entries(own=False).items()})

    def attribute_dictionary(self, keyword: str = "") -> None:
        """The op's own, which is optional. With a keyword, that must lead it."""
        if self.accept(keyword) if keyword else self.at("{"):
            for name, (value, key_span, span) in self._entries(own=True).items():
                self.set(name, value, span)
                self.key_spans[name] = key_span

    def _entries(self, *, own: bool) -> dict[str, tuple[Attribute, Span, Span]]:
        reader, specs = self.reader, self.spec.attributes if own else {}
        entries: dict[str, tuple[Attribute, Span, Span]] = {}
        keys: list[str] = []
        self.open_keys, self.in_own_dictionary = keys, own

        def entry() -> None:
            key_span = reader.span
            name = reader.string() if reader.kind == STRING else reader.take(WORD, A_KEY)
            if name in entries or not name:
                reader.reject(f"`{name}` is given twice" if name else "an attribute needs a name", key_span)
            keys.append(name)
            self.part = name
            if not self.accept("="):
                entries[name] = (UNIT, key_span, key_span)
                return
            start = reader.start
            if name in specs:
                self._offer_cases(specs[name])
            entries[name] = (reader.attribute(), key_span, reader.since(start))

        reader.enclosed("{", entry)
        self.open_keys = None
        return entries

    def _offer_cases(self, spec: AttributeSpec) -> None:
        if spec.enum and spec.definition:
            definition = self.reader.language.catalog.attribute(spec.definition)
            self.reader.expected.append(EnumChoice(spec.enum, "full", definition))
        elif spec.enum:
            self.reader.expected.append(EnumChoice(spec.enum, "integer", type=spec.type or "i32"))

    # Successors and regions

    def successor(self, group: str) -> None:
        span = self.reader.span
        self.successors.setdefault(group, []).append(Successor(self.reader.take(LABEL, A_BLOCK), span))

    def successor_operands(self, group: str) -> int:
        """An optional `(%a, %b : i32, i32)`. Returns how many there were."""
        if not self.accept("("):
            return 0
        uses = self.operands(group)
        if uses:
            self.expect(":")
            self.add_types(group, self.type_list())
        self.expect(")")
        return len(uses)

    def region(self, group: str, arguments: Sequence[Argument] = ()) -> None:
        """`arguments` are the entry block's, where this op's syntax has named them."""
        if self.reader.token != "{":
            self.reader.expected.append(Wanted("a region in `{ }`"))
            self.reader.fail()
        region = self._read_region()
        region.arguments = tuple(
            Binding(argument.hole, argument.span.shifted(-self.origin), (argument.type,), position)
            for position, argument in enumerate(arguments)
        )
        self.region_groups.setdefault(group, []).append(len(self.regions))
        self.regions.append(region)


_NO_SPEC = OpSpec("", {}, {}, {}, {}, {}, frozenset())
