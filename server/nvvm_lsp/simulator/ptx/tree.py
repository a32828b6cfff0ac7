"""A PTX module as it is written. Lines count from 0."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Name(NamedTuple):
    """A register, variable, function or label, with what is added to it."""

    text: str
    offset: int = 0
    inverted: bool = False  # `!p`


class Number(NamedTuple):
    value: int | float
    float_bits: int = 0  # 32 or 64 where `value` is the bit pattern of a float, as in 0f3F800000


class Vector(NamedTuple):
    """`{a, b}`, or a call's `(a, b)`."""

    items: tuple[Operand, ...]


class Pair(NamedTuple):
    """`value|predicate`."""

    first: Name
    second: Name


class Address(NamedTuple):
    """`[base]`, or `[map, {x, y}]`."""

    base: Operand
    rest: tuple[Operand, ...] = ()


class Applied(NamedTuple):
    """An address in an initializer: the generic one, or the byte of it that `mask` picks."""

    name: Name
    is_generic: bool = False
    mask: int = 0


Operand = Name | Number | Vector | Pair | Address | Applied


class Statement(NamedTuple):
    opcode: str
    operands: tuple[Operand, ...]
    guard: Name | None
    line: int


class Label(NamedTuple):
    name: str
    targets: tuple[str, ...] = ()  # where it names a list of labels


class Variable(NamedTuple):
    name: str
    space: str  # such as `reg` or `shared`
    type: str
    size: int  # in bytes; 0 for an array without a length
    alignment: int
    line: int
    numbered: int = 0  # `%r<9>` stands for nine registers
    width: int = 1  # the elements of a `.v2` or `.v4`
    initializer: tuple[Operand, ...] = ()
    is_external: bool = False


class Block(NamedTuple):
    items: tuple[Statement | Label | Variable | Block, ...]


class Function(NamedTuple):
    name: str
    is_kernel: bool
    results: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    bounds: dict[str, tuple[int, ...]]  # such as `reqntid`
    body: Block | None
    line: int


@dataclass
class Module:
    target: str = ""
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions.values() if function.is_kernel and function.body]
