"""MLIR attributes. `str` gives the MLIR spelling."""

from __future__ import annotations

from typing import Any

from nvvm_lsp.ir.affine import AffineExpr
from nvvm_lsp.ir.records import field
from nvvm_lsp.ir.types import I1, I64, Term, Type


class Attribute(Term):
    pass


class UnknownAttr(Attribute):
    """The value of an alias whose definition is broken. It satisfies every constraint."""

    def __str__(self) -> str:
        return "<unknown>"


class ForeignAttr(Attribute):
    """An attribute of a dialect that the catalog does not have."""

    name: str
    body: str = ""

    def __str__(self) -> str:
        return f"#{self.name}{self.body}"


class UnitAttr(Attribute):
    def __str__(self) -> str:
        return "unit"


class IntegerAttr(Attribute):
    """A signless value is kept as MLIR reads it back: sign-extended, but 0 or 1 for i1."""

    value: int
    type: Type = I64

    def __str__(self) -> str:
        return str(bool(self.value)).lower() if self.type == I1 else f"{self.value} : {self.type}"


class FloatAttr(Attribute):
    value: float | int  # an int is the bit pattern of a hexadecimal literal
    type: Type

    def __str__(self) -> str:
        return f"{hex(self.value) if isinstance(self.value, int) else self.value} : {self.type}"


class StringAttr(Attribute):
    value: str  # bytes that are not UTF-8 are kept as lone surrogates

    @property
    def data(self) -> bytes:
        return self.value.encode("utf-8", "surrogateescape")

    def __str__(self) -> str:
        return quoted(self.value)


class TypeAttr(Attribute):
    value: Type

    def __str__(self) -> str:
        return str(self.value)


class ArrayAttr(Attribute):
    items: tuple[Attribute, ...]

    def __str__(self) -> str:
        return f"[{', '.join(str(item).removesuffix(' : i64') for item in self.items)}]"


class DictionaryAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]  # sorted by name

    @staticmethod
    def of(entries: dict[str, Attribute]) -> DictionaryAttr:
        return DictionaryAttr(tuple(sorted(entries.items())))

    def get(self, name: str) -> Attribute | None:
        return dict(self.entries).get(name)

    def __str__(self) -> str:
        return "{" + ", ".join(name if value == UNIT else f"{name} = {value}" for name, value in self.entries) + "}"


class SymbolRef(Attribute):
    path: tuple[str, ...]

    def __str__(self) -> str:
        return "::".join(f"@{name if name.isascii() and name.isidentifier() else quoted(name)}" for name in self.path)


class DenseArrayAttr(Attribute):
    element: Type
    values: tuple[Any, ...]

    def __str__(self) -> str:
        return f"array<{self.element}{': ' * bool(self.values)}{', '.join(map(str, self.values))}>"


class ElementsAttr(Attribute):
    """`dense<...>` and its relatives. The body can be megabytes long, so it is decoded only on demand."""

    kind: str
    body: str
    type: Type

    def __str__(self) -> str:
        return f"{self.kind}<{self.body if len(self.body) <= 40 else '...'}> : {self.type}"


class StridedLayout(Attribute):
    strides: tuple[int | None, ...]
    offset: int | None = 0

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {self.offset}"
        return f"strided<{list(self.strides)}{offset}>".replace("None", "?")


class AffineMap(Attribute):
    dimensions: int
    symbols: int
    results: tuple[AffineExpr, ...]

    def __str__(self) -> str:
        return f"affine_map<{_inputs(self.dimensions, self.symbols)} -> ({', '.join(map(str, self.results))})>"


class IntegerSet(Attribute):
    dimensions: int
    symbols: int
    constraints: tuple[tuple[AffineExpr, str], ...]  # each is `expression >= 0` or `expression == 0`

    def __str__(self) -> str:
        constraints = ", ".join(f"{expression} {relation} 0" for expression, relation in self.constraints)
        return f"affine_set<{_inputs(self.dimensions, self.symbols)} : ({constraints})>"


class EnumAttr(Attribute):
    """One case of an enum, or any number of cases of a bit enum."""

    cases: tuple[str, ...]
    definition: str = ""  # such as "nvvm.mem_scope"; empty for an enum that MLIR stores as an integer

    def __str__(self) -> str:
        cases = ", ".join(self.cases)
        return f"#{self.definition}<{cases}>" if self.definition else cases


class DialectAttr(Attribute):
    """Any other attribute of a dialect in the catalog, such as `#nvvm.shape<m = 16, n = 8, k = 8>`."""

    name: str
    parameters: tuple[tuple[str, Any], ...] = ()
    body: str = field(default="", compare=False)

    def __getitem__(self, parameter: str) -> Any:
        return dict(self.parameters).get(parameter)

    def __str__(self) -> str:
        return f"#{self.name}{self.body}"


class DistinctAttr(Attribute):
    identifier: int
    value: Attribute

    def __str__(self) -> str:
        return f"distinct[{self.identifier}]<{self.value}>"


class LocationAttr(Attribute):
    """Its contents are not kept: `syntax/locations.py` reads them from the text, for the few that are followed."""

    def __str__(self) -> str:
        return "loc(...)"


UNIT = UnitAttr()
UNKNOWN_ATTRIBUTE = UnknownAttr()
# How a static index list marks the entries that an operand gives.
DYNAMIC = -(1 << 63)


def quoted(text: str) -> str:
    """A string literal, in the escaping that MLIR and LLVM IR share."""
    data = text.encode("utf-8", "surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


def _inputs(dimensions: int, symbols: int) -> str:
    listed = f"[{', '.join(f's{n}' for n in range(symbols))}]" if symbols else ""
    return f"({', '.join(f'd{n}' for n in range(dimensions))}){listed}"
