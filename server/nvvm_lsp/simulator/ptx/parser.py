"""PTX text to a tree."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from nvvm_grammar import FOLDER
from nvvm_lsp.simulator.ptx.tree import (
    Address,
    Applied,
    Block,
    Function,
    Label,
    Module,
    Name,
    Number,
    Operand,
    Pair,
    Statement,
    Variable,
    Vector,
)

_SPACES = ("reg", "param", "shared", "local", "const", "global", "tex")
_TYPE = re.compile(r"pred|(?:[bsuf]|bf)(\d+)(x2)?|texref|samplerref|surfref")
_Declarator = tuple[Token, int | None, list[int], Any]


class PtxSyntaxError(Exception):
    """`line` counts from 0."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def parse(text: str) -> Module:
    """Raises `PtxSyntaxError`."""
    try:
        module: Any = prepare().parse(text)
    except UnexpectedInput as error:
        found = text[error.pos_in_stream or 0 :].split(maxsplit=1)
        at_end = not found or getattr(getattr(error, "token", None), "type", "") == "$END"
        message = "the PTX ends too early" if at_end else f"cannot read the PTX at `{found[0][:40]}`"
        raise PtxSyntaxError(max(error.line, 1) - 1, message) from None
    assert isinstance(module, Module)
    return module


@cache
def prepare() -> Lark:
    """Compiles the grammar, once."""
    grammar = (FOLDER / "ptx.lark").read_text("utf-8")
    return Lark(grammar, start="module", parser="lalr", transformer=_Builder())


def _line(token: Token) -> int:
    return (token.line or 1) - 1


def _number(token: Token) -> Number:
    text, prefix = token.removesuffix("U"), token[:2].lower()
    try:
        if prefix in ("0f", "0d"):
            return Number(int(text[2:], 16), 32 if prefix == "0f" else 64)
        if prefix in ("0x", "0b"):
            return Number(int(text, 0))
        return Number(int(text, 8 if text[0] == "0" else 10) if text.isdigit() else float(text))
    except ValueError:
        raise PtxSyntaxError(_line(token), f"`{token[:40]}` is not a number") from None


def _integer(token: Token) -> int:
    return int(_number(token).value)


def _shifted(base: Operand, by: Operand, sign: int) -> Operand:
    if isinstance(base, Number) and isinstance(by, Name) and sign > 0:
        base, by = by, base
    match base, by:
        case Name(), Number(value):
            return base._replace(offset=base.offset + sign * int(value))
        case Number(), Number(value):
            return Number(base.value + sign * value)
        case Applied(), Number(value):
            return base._replace(name=base.name._replace(offset=base.name.offset + sign * int(value)))
    return Vector((base, by))  # no instruction takes this, so the error gets the instruction's line


def _flat(initializer: Any) -> Iterator[Operand]:
    if isinstance(initializer, list):
        for item in initializer:
            yield from _flat(item)
    elif initializer is not None:
        yield initializer


def _variable(qualifiers: list[str | int], declarator: _Declarator) -> Variable:
    name, numbered, extents, initializer = declarator
    words = [word for word in qualifiers if isinstance(word, str)]
    space = next((word for word in words if word.partition("::")[0] in _SPACES), None)
    type_ = next(filter(None, map(_TYPE.fullmatch, words)), None)
    if space is None or type_ is None:
        raise PtxSyntaxError(_line(name), f"`{name}` needs a state space and a type")
    width = next((int(word[1:]) for word in words if word in ("v2", "v4", "v8")), 1)
    element = max(int(type_[1] or 64) * (2 if type_[2] else 1) // 8, 1) * width
    values = tuple(_flat(initializer))
    length = math.prod(extents) or len(values) // width
    # After `.ptr`, an alignment is that of what the parameter points to.
    own = qualifiers[: qualifiers.index("ptr")] if "ptr" in qualifiers else qualifiers
    alignment = next((word for word in own if isinstance(word, int) and word), element)
    space, size, line = space.partition("::")[0], element * length, _line(name)
    return Variable(str(name), space, type_[0], size, alignment, line, numbered or 0, width, values, "extern" in words)


def _spliced(items: tuple[Any, ...]) -> Iterator[Any]:
    """A declaration gives a list of variables, and a pragma is a bare token."""
    for item in items:
        if isinstance(item, list):
            yield from item
        elif not isinstance(item, Token):
            yield item


@v_args(inline=True)
class _Builder(Transformer[Token, Module]):
    """One method for each rule of the grammar."""

    def module(self, *items: Any) -> Module:
        module, aliases = Module(), dict[str, str]()
        for item in _spliced(items):
            if isinstance(item, Variable):
                module.variables[item.name] = item
            elif isinstance(item, Function):
                if item.body or item.name not in module.functions:
                    module.functions[item.name] = item
            elif isinstance(item, dict):
                aliases |= item
            elif item[0] == ".target" and item[1:]:
                module.target = item[1]
        module.functions |= {name: module.functions[real] for name, real in aliases.items() if real in module.functions}
        return module

    def header(self, line: Token) -> tuple[str, ...]:
        return tuple(line.replace(",", " ").split())

    def alias(self, name: Token, real: Token) -> dict[str, str]:
        return {str(name): str(real)}

    def function(self, _: Any, kind: Token, results: Any, name: Token, given: Any, bounds: Any, *body: Any) -> Function:
        block = body[0] if body else None
        return Function(str(name), kind == ".entry", results or (), given or (), bounds, block, _line(name))

    def parameters(self, *variables: Variable) -> tuple[Variable, ...]:
        return variables

    def parameter(self, qualifiers: list[str | int], declarator: _Declarator) -> Variable:
        return _variable(qualifiers, declarator)

    def bounds(self, *bounds: Any) -> dict[str, tuple[int, ...]]:
        return dict(_spliced(bounds))

    def bound(self, name: Token, *numbers: Token) -> tuple[str, tuple[int, ...]]:
        return name[1:], tuple(map(_integer, numbers))

    def variables(self, qualifiers: list[str | int], *declarators: _Declarator) -> list[Variable]:
        return [_variable(qualifiers, declarator) for declarator in declarators]

    def qualifiers(self, *words: Token | int) -> list[str | int]:
        return [word if isinstance(word, int) else word[1:] for word in words]

    def alignment(self, number: Token) -> int:
        return _integer(number)

    count = alignment

    def declarator(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    def extents(self, *items: Any) -> list[Any]:
        return list(items)

    values = extents

    def extent(self, number: Token | None) -> int:
        return _integer(number) if number else 0

    def block(self, *items: Any) -> Block:
        return Block(tuple(_spliced(items)))

    def label(self, name: Token, *targets: Token) -> Label:
        return Label(str(name), tuple(map(str, targets)))

    targets = label

    def prototype(self, name: Token, _: Token) -> Label:
        return Label(str(name))

    def instruction(self, guard: Name | None, opcode: Token, *operands: Operand) -> Statement:
        return Statement(str(opcode), operands, guard, _line(opcode))

    def guard(self, name: Name) -> Name:
        return name

    def inverted(self, name: Token) -> Name:
        return Name(str(name), inverted=True)

    def pair(self, first: Name, second: Name) -> Pair:
        return Pair(first, second)

    def vector(self, *items: Operand) -> Vector:
        return Vector(items)

    arguments = vector

    def address(self, base: Operand, *rest: Operand) -> Address:
        return Address(base, rest)

    def plus(self, base: Operand, by: Operand) -> Operand:
        return _shifted(base, by, 1)

    def minus(self, base: Operand, by: Operand) -> Operand:
        return _shifted(base, by, -1)

    def name(self, name: Token) -> Operand:
        return Number(32) if name == "WARP_SZ" else Name(str(name))

    def number(self, token: Token) -> Number:
        return _number(token)

    def negative(self, token: Token) -> Number:
        value, bits = _number(token)
        return Number(int(value) ^ 1 << bits - 1, bits) if bits else Number(-value)

    def applied(self, function: Token, inner: Operand) -> Operand:
        mask = _integer(function) if function.type == "NUMBER" else 0
        if isinstance(inner, Applied):
            return inner._replace(mask=mask)
        return Applied(inner, not mask, mask) if isinstance(inner, Name) else inner
