"""Finds what is wrong with the body of a `dense<...>`, which can be megabytes long, without decoding it."""

from __future__ import annotations

import math
import re

from nvvm_lsp.ir.elements import UndecodableError, scalar_width, sparse_parts, without_comments
from nvvm_lsp.ir.types import I1, I64, INDEX, ComplexType, FloatType, IntegerType, ShapedType, Type
from nvvm_lsp.ir.wording import counted

_HEX_DIGITS = re.compile(r"[0-9A-Fa-f]*")
_PAIR = re.compile(r"\([^()\[\],]*,[^()\[\],]*\)")
_MISSING_ELEMENT = ("[,", ",,", ",]")
_MISSING_COMMA = re.compile(r" (?<=[\w.] ) *[\w\-]")
_ONLY_STRUCTURE = {code: None for code in range(128) if chr(code) not in "[],"}
_WITHOUT_STRUCTURE = str.maketrans("[](),", "     ")
_DECIMAL_INTEGER = re.compile(r"(?<![\w.])(?<![eE][-+])\d++(?![.x])")
_BIT_PATTERN = re.compile(r"(-\s*)?0x([0-9A-Fa-f]+)")
_ONLY_STRAYS = str.maketrans("", "", "0123456789ABCDEFabcdefx.+- [](),")
_ONLY_LETTERS = str.maketrans("", "", "0123456789- [](),")
_SPACES = str.maketrans("\t\r\n\0", "    ")


def elements_fault(kind: str, body: str, type_: Type) -> str | None:
    """A message, where the body does not fit the type. Elements that are no numbers are not judged."""
    if not isinstance(type_, ShapedType) or type_.shape is None:
        return None
    shape = tuple(size or 0 for size in type_.shape)
    scalar, parts = (type_.element.element, 2) if isinstance(type_.element, ComplexType) else (type_.element, 1)
    width, body = scalar_width(scalar), without_comments(body)
    if not width or kind == "dense_resource":
        return None
    body = body if body.startswith('"') else body.translate(_SPACES)
    if kind == "sparse":
        return _sparse_fault(body, scalar)
    if not body:
        return f"the literal is empty, but {type_} has {counted(math.prod(shape), 'element')}" if all(shape) else None
    if body.startswith('"'):
        return _hex_fault(body, math.prod(shape), width, parts)
    return _shape_fault(body, shape, parts, type_) or _kind_fault(body, scalar)


def _sparse_fault(body: str, scalar: Type) -> str | None:
    try:
        indices, values = sparse_parts(body) if body else ("", "")
    except UndecodableError as error:
        return str(error)
    return _kind_fault(indices, I64) or (None if '"' in values else _kind_fault(values, scalar))


def _hex_fault(body: str, count: int, width: int, parts: int) -> str | None:
    if "\\" in body:
        return None
    if len(body) % 2 or not body.startswith('"0x') or not _HEX_DIGITS.fullmatch(body, 3, len(body) - 1):
        return 'a string stands for numbers only as their bytes in hexadecimal, two digits each, as in "0x0100"'
    size, each = (len(body) - 3) // 2, (width + 7) // 8 * parts
    wanted = (count + 7) // 8 if (width, parts) == (1, 1) else count * each
    splat = body.upper() in ('"0X00"', '"0XFF"') if (width, parts) == (1, 1) and size == 1 else size == each
    if size != wanted and not splat:
        return f"the string holds {counted(size, 'byte')}, but {counted(count, 'element')} of this type take {wanted}"
    return None


def _shape_fault(body: str, shape: tuple[int, ...], parts: int, type_: Type) -> str | None:
    if parts == 2:
        body, pairs = _PAIR.subn("0", body)
        if not pairs and any(character.isdigit() for character in body[:100]) and body.startswith("["):
            return "a complex element is a pair, such as `(1.0, 0.0)`"
    if "(" in body:  # MLIR counts the numbers of a pair in ways of its own
        return None
    skeleton = body.translate(_ONLY_STRUCTURE)
    if not skeleton:
        return None  # one element fills any shape
    found, packed = _first_sizes(skeleton), body.replace(" ", "")
    if _skeleton(found) != skeleton or any(gap in packed for gap in _MISSING_ELEMENT):
        return "each list needs its elements between commas, and lists at the same depth must be equally long"
    if "[]" in packed:
        found[-1] = 0
    if tuple(found) != shape:
        return f"the literal has the shape {found}, but {type_} has the shape {list(shape)}"
    return None


def _first_sizes(skeleton: str) -> list[int]:
    """The length of the first list at each depth."""
    depth = len(skeleton) - len(skeleton.lstrip("["))
    return [
        skeleton.count("]" * (level - 1) + ",", 0, max(skeleton.find("]" * level) + level - 1, 0)) + 1
        for level in range(depth, 0, -1)
    ]


def _skeleton(sizes: list[int]) -> str:
    text = ""
    for size in reversed(sizes):
        text = f"[{','.join([text] * size)}]"
        if len(text) > 1 << 28:
            break
    return text


def _kind_fault(body: str, scalar: Type) -> str | None:
    if "true" in body or "false" in body:
        if not isinstance(scalar, IntegerType) or scalar.width != 1:
            return f"`true` and `false` are of type {I1}, not {scalar}"
        body = body.replace("true", "0").replace("false", "0")
    if stray := body.translate(_ONLY_STRAYS):
        return f"the elements must be numbers of type {scalar}, but there is a `{stray[0]}` among them"
    if _MISSING_COMMA.search(body):
        return "the elements need commas between them"
    if isinstance(scalar, FloatType):
        return _float_fault(body, scalar)
    if "." in body:
        return f"the elements must be integers of type {scalar}, so they cannot have a point"
    if "x" not in body and body.translate(_ONLY_LETTERS):
        return f"the elements must be integers of type {scalar}, in decimal or after `0x`"
    return _range_fault(body, scalar)


def _float_fault(body: str, scalar: FloatType) -> str | None:
    if body.count(".") == body.count(",") + 1:
        return None
    if whole := _DECIMAL_INTEGER.search(body):
        return f"an element of type {scalar} needs a point: write `{whole[0][:40]}.0`"
    for sign, digits in set(_BIT_PATTERN.findall(body)):
        if sign or int(digits, 16) >> scalar.width:
            return f"`{sign}0x{digits[:40]}` is not a bit pattern of {scalar}"
    return None


def _range_fault(body: str, scalar: Type) -> str | None:
    width, sign = scalar_width(scalar) or 0, scalar.sign if isinstance(scalar, IntegerType) else ""
    half = 1 << width >> 1
    least, most = 0 if sign == "u" else -half, half - 1 if sign == "s" or scalar == INDEX else 2 * half - 1
    safe_length = len(str(min(half, 1 << 64))) - 1 if "x" not in body and sign != "u" else 0
    for text in dict.fromkeys([text for text in body.translate(_WITHOUT_STRUCTURE).split() if len(text) > safe_length]):
        try:
            number = int(text, 16 if "x" in text else 10)
        except ValueError:
            continue
        if not least <= number <= most:
            return f"`{text[:40]}` does not fit in {scalar}"
    return None
