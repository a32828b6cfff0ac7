"""MLIR types. `str` gives the MLIR spelling."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from nvvm_lsp.ir.records import Record, field

# A dimension is None where it is dynamic (`?`).
Shape = tuple[int | None, ...]

FLOAT_WIDTHS = {
    "f4E2M1FN": 4,
    **dict.fromkeys(["f6E2M3FN", "f6E3M2FN"], 6),
    **dict.fromkeys(["f8E5M2", "f8E4M3", "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ"], 8),
    **dict.fromkeys(["f8E3M4", "f8E8M0FNU"], 8),
    **{"f16": 16, "bf16": 16, "tf32": 19, "f32": 32, "f64": 64, "f80": 80, "f128": 128},
}
FLOAT_WIDTHS_SINCE_24 = {"f8E5M3FNU": 8}


class Term(Record):
    """A type or an attribute."""

    @cached_property
    def part_count(self) -> int:
        """How many types and attributes it is made of, once every alias in it is written out."""
        return 1 + sum(_part_count(getattr(self, name)) for name in self._fields)


def _part_count(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_part_count, value))
    return value.part_count if isinstance(value, Term) else 0


class Type(Term):
    pass


class UnknownType(Type):
    """The type of a value that a broken or unknown op defines. It satisfies every constraint."""

    def __str__(self) -> str:
        return "<unknown>"


class ForeignType(Type):
    """A type of a dialect that the catalog does not have."""

    name: str
    body: str = ""

    def __str__(self) -> str:
        return f"!{self.name}{self.body}"


class IntegerType(Type):
    width: int
    sign: str = ""  # "s", "u", or "" for signless

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"


class FloatType(Type):
    name: str
    former_width: int = field(default=0, compare=False)  # where an older MLIR release gave it another

    @property
    def width(self) -> int:
        return self.former_width or FLOAT_WIDTHS.get(self.name) or FLOAT_WIDTHS_SINCE_24[self.name]

    def __str__(self) -> str:
        return self.name


class KeywordType(Type):
    """`index` or `none`."""

    name: str

    def __str__(self) -> str:
        return self.name


class ComplexType(Type):
    element: Type

    def __str__(self) -> str:
        return f"complex<{self.element}>"


class TupleType(Type):
    members: tuple[Type, ...]

    def __str__(self) -> str:
        return f"tuple<{listed(self.members)}>"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        return f"({listed(self.inputs)}) -> " + (listed(self.results) if bare else f"({listed(self.results)})")


class VectorType(Type):
    shape: tuple[int, ...]
    element: Type
    scalable: frozenset[int] = frozenset()  # the positions of the scalable dimensions

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        sizes = "".join(f"[{size}]x" if at in self.scalable else f"{size}x" for at, size in enumerate(self.shape))
        return f"vector<{sizes}{self.element}>"


class TensorType(Type):
    shape: Shape | None  # None where unranked
    element: Type
    encoding: object = None

    def __str__(self) -> str:
        return _shaped("tensor", self.shape, self.element, self.encoding)


class MemRefType(Type):
    shape: Shape | None  # None where unranked
    element: Type
    layout: object = None  # an attribute; None for the identity
    space: object = None  # an attribute; None for the default

    def __str__(self) -> str:
        space = None if self.space is None else str(self.space).removesuffix(" : i64")
        return _shaped("memref", self.shape, self.element, self.layout, space)


class PointerType(Type):
    space: int = 0

    def __str__(self) -> str:
        return f"!llvm.ptr<{self.space}>" if self.space else "!llvm.ptr"


class ArrayType(Type):
    count: int
    element: Type

    def __str__(self) -> str:
        return f"!llvm.array<{self.count} x {_inside_llvm(self.element)}>"


class StructType(Type):
    """A named struct is identified by its name alone, which is how it can refer to itself."""

    fields: tuple[Type, ...]
    packed: bool = False
    name: str | None = None
    opaque: bool = False

    @cached_property
    def distinct_fields(self) -> tuple[Type, ...]:
        """For a test of every field. An accumulator has one type a hundred times, and is named in as many ops."""
        return tuple({id(one): one for one in self.fields}.values())

    def _name_or_body(self) -> object:
        return (self.fields, self.packed) if self.name is None else self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StructType) and self._name_or_body() == other._name_or_body()

    def __hash__(self) -> int:
        return hash(self._name_or_body())

    def __str__(self) -> str:
        body = "opaque" if self.opaque else f"{'packed ' * self.packed}({_inside_llvm(*self.fields)})"
        return f"!llvm.struct<{body}>" if self.name is None else f'!llvm.struct<"{self.name}", {body}>'


class LlvmFunctionType(Type):
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False

    def __str__(self) -> str:
        parameters = ", ".join([*map(_inside_llvm, self.parameters), *["..."] * self.variadic])
        return f"!llvm.func<{_inside_llvm(self.result)} ({parameters})>"


class DialectType(Type):
    """Any other type of a dialect in the catalog, such as `!nvgpu.mbarrier.group<...>`."""

    name: str
    parameters: tuple[tuple[str, Any], ...] = ()
    body: str = field(default="", compare=False)

    def __getitem__(self, parameter: str) -> Any:
        return dict(self.parameters).get(parameter)

    def __str__(self) -> str:
        return f"!{self.name}{self.body}"


ShapedType = VectorType | TensorType | MemRefType

UNKNOWN = UnknownType()
INDEX, NONE = KeywordType("index"), KeywordType("none")
I1, I8, I16, I32, I64, I128 = (IntegerType(width) for width in (1, 8, 16, 32, 64, 128))
F16, BF16, F32, F64 = (FloatType(name) for name in ("f16", "bf16", "f32", "f64"))
POINTER = PointerType()
VOID, TOKEN, METADATA = (DialectType(f"llvm.{name}") for name in ("void", "token", "metadata"))


def listed(types: tuple[Type, ...] | list[Type]) -> str:
    return ", ".join(map(str, types))


def _inside_llvm(*types: Type) -> str:
    return ", ".join(str(member).removeprefix("!llvm.") for member in types)


def _shaped(keyword: str, shape: Shape | None, element: Type, *extras: object) -> str:
    sizes = "*x" if shape is None else "".join("?x" if size is None else f"{size}x" for size in shape)
    return f"{keyword}<{sizes}{element}{''.join(f', {extra}' for extra in extras if extra is not None)}>"
