"""Decodes the body of `dense<...>` and `sparse<...>`, which the parser keeps as text."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Sequence

from nvvm_lsp.ir.attributes import ElementsAttr
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.types import INDEX, ComplexType, FloatType, IntegerType, ShapedType, Type

_NUMBER = re.compile(r"(?:-\s*)?(?:0x[0-9A-Fa-f]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)|true|false")
_COMMENT = re.compile(r"//[^\r\n]*")
_WORD_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_MOST_SPARSE_ELEMENTS = 1 << 26


class UndecodableError(Exception):
    pass


class Elements(Record):
    """A float's number is an int where it is a bit pattern. An integer's may be either its signed or unsigned value."""

    numbers: Sequence[int | float]  # row by row; a complex element takes two
    scalar: Type  # of each number
    total: int  # how many numbers the literal stands for; a splat lists those of one element only

    @property
    def is_splat(self) -> bool:
        return len(self.numbers) < self.total

    def expanded(self) -> Sequence[int | float]:
        return list(self.numbers) * (self.total // len(self.numbers)) if self.is_splat else self.numbers


def scalar_width(scalar: Type) -> int | None:
    return 64 if scalar == INDEX else scalar.width if isinstance(scalar, IntegerType | FloatType) else None


def without_comments(body: str) -> str:
    return (_COMMENT.sub("", body) if "//" in body else body).strip()


def varies(literal: ElementsAttr) -> bool:
    """Whether two of its elements are known to differ."""
    try:
        return len(set(decode(literal).numbers)) > 1
    except UndecodableError:
        return False


def decode(literal: ElementsAttr) -> Elements:
    """Raises `UndecodableError` for a resource, and for elements that are no numbers."""
    type_ = literal.type
    if literal.kind == "dense_resource":
        raise UndecodableError('the data of a `dense_resource` is not read; write it as `dense<"0x...">`')
    if not isinstance(type_, ShapedType) or type_.shape is None:
        raise UndecodableError(f"{type_} has no static shape")
    shape = [size or 0 for size in type_.shape]
    scalar, parts = (type_.element.element, 2) if isinstance(type_.element, ComplexType) else (type_.element, 1)
    total, body = math.prod(shape) * parts, without_comments(literal.body)
    if literal.kind == "sparse":
        return Elements(_sparse(body, shape, scalar, parts), scalar, total)
    numbers = _numbers(body, scalar, total) if total else []
    if total and len(numbers) not in (parts, total):
        raise UndecodableError(f"the literal has {len(numbers) // parts} elements, but {type_} has {total // parts}")
    return Elements(numbers, scalar, total)


def _numbers(body: str, scalar: Type, total: int) -> Sequence[int | float]:
    width = scalar_width(scalar)
    if width is None:
        raise UndecodableError(f"elements of type {scalar} are not numbers")
    try:
        if body.startswith('"'):
            return _from_bytes(bytes.fromhex(body[3:-1]), width, total)
        return [_number(text) for text in _NUMBER.findall(body)]
    except (ValueError, struct.error):
        raise UndecodableError("the literal is not well formed") from None


def _number(text: str) -> int | float:
    if text in ("true", "false"):
        return int(text == "true")
    text = "".join(text.split())
    return int(text, 16) if "x" in text else float(text) if "." in text else int(text)


def _from_bytes(data: bytes, width: int, total: int) -> Sequence[int]:
    """Little-endian, each number in whole bytes, but for i1, which is packed eight to a byte."""
    if width == 1:
        if data in (b"\x00", b"\xff"):
            return [data[0] & 1]
        return [byte >> bit & 1 for byte in data for bit in range(8)][:total]
    size = max((width + 7) // 8, 1)
    if size in _WORD_CODES:
        return struct.unpack(f"<{len(data) // size}{_WORD_CODES[size]}", data)
    return [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]


def _sparse(body: str, shape: list[int], scalar: Type, parts: int) -> list[int | float]:
    total = math.prod(shape) * parts
    if total > _MOST_SPARSE_ELEMENTS:
        raise UndecodableError(f"a `sparse` literal can stand for at most {_MOST_SPARSE_ELEMENTS} numbers here")
    numbers: list[int | float] = [0] * total
    if not body:
        return numbers
    places, values = sparse_parts(body)
    rank = max(len(shape), 1)
    coordinates = [int(number) for number in _numbers(places, INDEX, 0)]
    if not places.startswith("["):
        coordinates *= rank
    count = len(coordinates) // rank
    given = _numbers(values, scalar, count * parts)
    given = list(given) * count if len(given) == parts else given
    for entry in range(count):
        offset = 0
        for size, coordinate in zip(shape, coordinates[entry * rank :][:rank], strict=False):
            if not 0 <= coordinate < size:
                raise UndecodableError(f"the index {coordinate} lies outside a dimension of size {size}")
            offset = offset * size + coordinate
        value = given[entry * parts : (entry + 1) * parts]
        if len(value) != parts:
            raise UndecodableError("the literal has more indices than values")
        numbers[offset * parts : (offset + 1) * parts] = value
    return numbers


def sparse_parts(body: str) -> tuple[str, str]:
    """The text of the indices, and of the values."""
    depth = 0
    for mark in re.finditer(r"[\[\],]", body):
        depth += {"[": 1, "]": -1, ",": 0}[mark[0]]
        if mark[0] == "," and not depth:
            return body[: mark.start()].strip(), body[mark.end() :].strip()
    raise UndecodableError("a `sparse` literal has indices and then values")
