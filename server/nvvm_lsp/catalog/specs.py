"""What the catalog says about an op, an enum, and a dialect's attribute or type."""

from __future__ import annotations

from typing import Any

from nvvm_lsp.ir.records import Record, field

# A nested list such as ["any", ["type", "i32"], ["kind", "pointer"]]; `catalog.constraints` gives it meaning.
Constraint = list[Any]
# The trait of an op whose format takes none of the op's own attributes in its `{...}`.
STRICT_DICTIONARY = "strict-dictionary"


class EnumSpec(Record, eq=False):
    dialect: str
    name: str
    cases: dict[str, int]
    separator: str = ""  # set for a bit enum, whose cases combine

    def cases_of(self, value: int) -> tuple[str, ...] | None:
        """The cases that an integer stands for; None where it is no value of the enum."""
        exact = tuple(case for case, number in self.cases.items() if number == value)
        if exact or not self.separator:
            return exact[:1] or None
        bits = {case: number for case, number in self.cases.items() if number.bit_count() == 1 and number & value}
        return tuple(bits) if sum(bits.values()) == value else None


class ValueSpec(Record, eq=False):
    """An operand or a result."""

    name: str
    constraint: Constraint
    arity: str = "single"  # or "optional", or "variadic"
    type: str = ""  # the one type that it can have, if so
    definition: str = ""  # the dialect type that it must be, whose name the syntax may leave out
    segments: str = ""  # for a list of lists, the attribute that holds their lengths


class AttributeSpec(Record, eq=False):
    name: str
    constraint: Constraint
    optional: bool = False
    default: int | str | None = None
    type: str = ""  # a number's type, which custom syntax leaves out
    definition: str = ""  # the dialect attribute that it must be, whose name custom syntax may leave out
    enum: EnumSpec | None = None  # without a `definition`, MLIR stores the case as an integer
    keyword: str = ""  # custom syntax writes `keyword<case>`

    @property
    def is_unit(self) -> bool:
        return self.constraint == ["kind", "unit"]

    @property
    def names_symbol(self) -> bool:
        """Whether it is the string that custom syntax writes as `@name`. MLIR knows that by this name alone."""
        return self.name == "sym_name"


class RegionSpec(Record, eq=False):
    name: str
    variadic: bool = False
    min_blocks: int = 0
    max_blocks: int | None = None


class SuccessorSpec(Record, eq=False):
    name: str
    variadic: bool = False


class OpSpec(Record, eq=False):
    name: str
    operands: dict[str, ValueSpec]
    results: dict[str, ValueSpec]
    attributes: dict[str, AttributeSpec]
    regions: dict[str, RegionSpec]
    successors: dict[str, SuccessorSpec]
    traits: frozenset[str]
    format: str = ""
    hand_written: bool = False  # with neither this nor a format, the op has only the generic form
    relations: list[list[str]] = field(default_factory=list)  # see `catalog.relations`
    parents: list[str] = field(default_factory=list)
    terminator: str = ""  # what custom syntax adds to a region that ends without one
    min_sm: list[int] = field(default_factory=list)  # MLIR's own chip checks against `#nvvm.target`
    exact_sm: list[int] = field(default_factory=list)  # these `a` targets
    family_sm: list[int] = field(default_factory=list)  # these `a` and `f` targets, and later ones of the same ten
    intrinsic: str = ""
    immediates: list[tuple[int, str]] = field(default_factory=list)  # the intrinsic's arguments that are attributes

    @property
    def has_strict_dictionary(self) -> bool:
        return bool(self.format) and STRICT_DICTIONARY in self.traits

    @property
    def has_chip_check(self) -> bool:
        return bool(self.min_sm or self.exact_sm or self.family_sm)


class ParameterSpec(Record, eq=False):
    name: str
    kind: str  # "enum", "integer", "bool", "string", "type", "attribute", or "raw" for syntax that we skip
    optional: bool = False
    default: int | str | None = None
    enum: EnumSpec | None = None
    definition: str = ""
    constraint: Constraint | None = None


class DefinitionSpec(Record, eq=False):
    """A dialect's attribute or type. With parameters but no format, its body has hand-written syntax."""

    name: str
    parameters: dict[str, ParameterSpec]
    format: str = ""

    @property
    def enum(self) -> EnumSpec | None:
        """The enum that it wraps, if it holds nothing else."""
        return next(iter(self.parameters.values())).enum if len(self.parameters) == 1 else None

    def spelling(self, case: str) -> str:
        """How one case of an enum attribute is written in full."""
        dialect, _, mnemonic = self.name.partition(".")
        return f"#{self.name}<{case}>" if self.format.startswith("`<`") else f"#{dialect}<{mnemonic} {case}>"
