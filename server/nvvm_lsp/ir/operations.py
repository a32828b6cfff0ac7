"""The tree of a document: statements in their places, with their names bound.

Offsets are relative (an operation's to its region, a region's to its owner), so an edit moves only what follows
it in the regions around it.
"""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.dominance import Dominators
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Binding, Kind, Operand, Statement
from nvvm_lsp.ir.types import Type

# An op with more names has a statement of its own, so that locating each of them need not look at all the others.
MOST_SHARED_NAMES = 200


class Value(NamedTuple):
    """A result of `owner`, or an argument of `block` that is written in `owner` (a label, or the region's op)."""

    owner: Operation
    binding: Binding
    number: int
    block: Block | None

    @property
    def type(self) -> Type:
        return self.binding.types[self.number]

    @property
    def position(self) -> int:
        return self.binding.first + self.number

    @property
    def name(self) -> str:
        return self.owner.names[self.binding.hole]

    @property
    def key(self) -> tuple[Operation, int, int]:
        """Stands for it in a table. It is cheaper to hash than the value, which holds its types."""
        return self.owner, self.binding.hole, self.number

    @property
    def defined_by(self) -> Operation | None:
        """The op that computes it, where that op is valid."""
        return self.owner if self.block is None and self.owner.statement.is_valid else None


# Where a name is written, its binding, and the block whose argument it is (None for a result).
Definition = tuple["Operation", Binding, "Block | None"]


class Block(Record, frozen=False):
    region: Region
    label: Operation | None
    arguments: list[Value] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)

    @property
    def argument_types(self) -> tuple[Type, ...]:
        return tuple(argument.type for argument in self.arguments)

    @property
    def successors(self) -> list[Block]:
        labels = [s.label for s in self.operations[-1].statement.successors] if self.operations else []
        return [self.region.labels[label] for label in labels if label in self.region.labels]


class Operation:
    __slots__ = ("block", "gaps", "length", "location", "names", "offset", "reach", "regions", "statement")

    block: Block  # set when its region is indexed

    def __init__(
        self, statement: Statement, names: Sequence[str], offset: int, length: int, regions: Sequence[Region] = ()
    ) -> None:
        self.statement = statement
        self.names = names  # the value name in each of the statement's holes
        self.offset = offset
        self.length = length
        self.regions = regions
        self.location = ""  # its final `loc(...)`, where the statement leaves that out so that lines can share it
        self.gaps: tuple[int, ...] = ()  # from its start: where it was read with a brace that the text lacks
        self.reach = 0  # for an opaque op, how far from its start the text decided how it was read
        for region in regions:
            region.owner = self
            region.index()

    @property
    def name(self) -> str:
        return self.statement.name

    @property
    def region(self) -> Region:
        return self.block.region

    @property
    def parent(self) -> Operation | None:
        return self.block.region.owner

    def body(self, name: str) -> Region:
        """One of its own regions, by the name in the catalog."""
        return self.bodies(name)[0]

    def bodies(self, name: str) -> list[Region]:
        return [self.regions[position] for position in self.statement.region_groups[name]]

    def ancestors(self) -> Iterator[Operation]:
        parent = self.parent
        while parent is not None:
            yield parent
            parent = parent.parent

    def walk(self) -> Iterator[Operation]:
        """This and everything inside it, labels included, in the order of the text."""
        yield self
        for region in self.regions:
            yield from region.walk()

    @property
    def start(self) -> int:
        return self.region.start + self.offset

    @property
    def span(self) -> Span:
        return Span(0, self.length).shifted(self.start)

    def growth_before(self, offset: int) -> int:
        """How much longer than in the statement the names and regions before one of its offsets are here."""
        holes = zip(self.statement.holes, self.names, strict=True)
        renamed = holes if len(self.names) <= MOST_SHARED_NAMES else ()
        growth = sum(len(name) - (end - start) for (start, end), name in renamed if end <= offset)
        growth += sum(region.growth for region in self.regions if region.hole.end <= offset)
        for gap in self.gaps:
            growth -= offset + growth > gap
        return growth

    def offset_of(self, region: Region) -> int:
        """How far from its own start one of its regions starts."""
        return region.hole.start + self.growth_before(region.hole.start)

    def own_spans(self, start: int) -> list[Span]:
        """Its text before, between and after its regions, if it starts at `start`."""
        spans, position = [], 0
        for region in self.regions:
            spans.append(Span(position, offset := self.offset_of(region)))
            position = min(offset + region.length, self.length)
        return [span.shifted(start) for span in (*spans, Span(position, self.length))]

    def locate(self, span: Span) -> Span:
        """The place in the document of one of the statement's spans."""
        start = self.start
        first, last = (start + offset + self.growth_before(offset) for offset in span)
        return Span(min(first, last), last)  # a span that starts inside a region that has shrunk is empty

    def location_aliases(self) -> Sequence[tuple[str, Span]]:
        """The aliases that stand for its own location and its arguments', each with a span for `locate`."""
        if not self.location.startswith("loc(#"):
            return self.statement.location_aliases
        name, end = self.location[len("loc(") : -1], self.statement_length - len(")")
        return [*self.statement.location_aliases, (name, Span(end - len(name), end))]

    @property
    def statement_length(self) -> int:
        """Its length with the names and regions that its statement has."""
        return self.length - self.growth_before(sys.maxsize)

    @property
    def following(self) -> Operation | None:
        """The next op, label or alias of its region."""
        items = self.region.items
        position = bisect_right(items, self.offset, key=attrgetter("offset"))
        return items[position] if position < len(items) else None

    def value(self, operand: Operand) -> Value | None:
        """The value that an operand names; None if it is undefined, or bound by an op that we do not understand."""
        found = self.region.lookup(self.names[operand.hole])
        if found is None or operand.number >= len(found[1].types):
            return None
        return tuple.__new__(Value, (found[0], found[1], operand.number, found[2]))  # half the time of `Value(...)`

    def results(self) -> list[Value]:
        """The results that have names."""
        return [Value(self, b, number, None) for b in self.statement.bindings for number in range(len(b.types))]

    def successor(self, position: int) -> Block | None:
        return self.region.labels.get(self.statement.successors[position].label)

    @property
    def section(self) -> Region:
        """The outermost region around it, which holds the aliases."""
        return [self, *self.ancestors()][-1].region

    def symbol_table(self) -> Region:
        """The region in which this op's symbol references are looked up."""
        region = self.region
        while region.owner is not None and "symbol-table" not in region.owner.statement.traits:
            region = region.owner.region
        return region

    def resolve(self, reference: SymbolRef) -> Operation | None:
        table: Region | None = self.symbol_table()
        found = None
        for name in reference.path:
            found = table.symbols.get(name) if table else None
            table = found.regions[0] if found and found.regions else None
        return found

    @property
    def in_unknown_surroundings(self) -> bool:
        """Whether an op that we do not understand, or a missing `}`, leaves its context in doubt."""
        return self.region.lenient or any(ancestor.region.lenient for ancestor in self.ancestors())


class Region:
    __slots__ = (
        "_dominators",
        "aliases",
        "arguments",
        "blocks",
        "closed",
        "definitions",
        "has_guessed_end",
        "hole",
        "items",
        "labels",
        "length",
        "owner",
        "symbols",
    )

    def __init__(self, hole: Span, items: list[Operation], *, closed: bool = True) -> None:
        self.hole = hole  # its braces and all between, as first parsed, in its owner's statement or the document
        self.length = hole.end - hole.start
        self.items = items  # ops, labels and aliases
        self.closed = closed
        self.has_guessed_end = False  # it is not closed, and ends where the indentation does
        self.arguments: tuple[Binding, ...] = ()  # the entry block's, where the owner's syntax names them
        self.owner: Operation | None = None  # None at the top level
        self.blocks: list[Block] = []
        self.labels: dict[str, Block] = {}
        self.definitions: dict[str, Definition] = {}
        self.symbols: dict[str, Operation] = {}
        self.aliases: dict[str, Operation] = {}
        self._dominators: Dominators[Block] | None = None

    @property
    def growth(self) -> int:
        return self.length - (self.hole.end - self.hole.start)

    @property
    def start(self) -> int:
        if self.owner is None:
            return self.hole.start
        return self.owner.start + self.owner.offset_of(self)

    @property
    def lenient(self) -> bool:
        """Whether the rules on terminators, dominance and isolation are unknown here."""
        return not self.closed or (self.owner is not None and self.owner.statement.kind is not Kind.KNOWN)

    @property
    def operations(self) -> list[Operation]:
        return [operation for block in self.blocks for operation in block.operations]

    def walk(self) -> Iterator[Operation]:
        """It keeps its own stack, since nested generators would pass each op up through every level."""
        stack = [iter(self.items)]
        while stack:
            for item in stack[-1]:
                yield item
                if item.regions:
                    stack += (iter(region.items) for region in reversed(item.regions))
                    break
            else:
                stack.pop()

    def lookup(self, name: str) -> Definition | None:
        region = self
        while (found := region.definitions.get(name)) is None:
            owner = region.owner
            if owner is None or "isolated" in owner.statement.traits:
                break
            if owner.statement.kind is Kind.OPAQUE and name in owner.names:
                break
            region = owner.region
        return found

    @property
    def dominators(self) -> Dominators[Block]:
        if self._dominators is None:
            self._dominators = Dominators(self.blocks[0], lambda block: block.successors)
        return self._dominators

    def index(self) -> None:
        """Derives the blocks and the tables of names from `items`. Where a name repeats, the first one counts."""
        self.labels, self.definitions, self.symbols, self.aliases, self._dominators = {}, {}, {}, {}, None
        block = Block(self, None)
        if self.owner is not None:
            self._bind_arguments(block, self.owner, self.arguments)
        starts_with_label = bool(self.items) and self.items[0].statement.kind is Kind.LABEL
        self.blocks = [block] if self.arguments or (self.items and not starts_with_label) else []
        definitions, label, alias, metadata = self.definitions, Kind.LABEL, Kind.ALIAS, Kind.METADATA
        for item in self.items:
            statement = item.statement
            kind = statement.kind
            if kind is label:
                block = Block(self, item)
                self.blocks.append(block)
                self.labels.setdefault(statement.name, block)
                self._bind_arguments(block, item, statement.bindings)
            elif kind is alias:
                self.aliases.setdefault(statement.name, item)
            elif kind is not metadata:
                block.operations.append(item)
                for binding in statement.bindings:
                    definitions.setdefault(item.names[binding.hole], (item, binding, None))
                if "sym_name" in statement.attributes and (symbol := statement.symbol_name) is not None:
                    self.symbols.setdefault(symbol, item)
            item.block = block

    def _bind_arguments(self, block: Block, written_in: Operation, bindings: tuple[Binding, ...]) -> None:
        for binding in bindings:
            block.arguments.append(Value(written_in, binding, 0, block))
            self.definitions.setdefault(written_in.names[binding.hole], (written_in, binding, block))
