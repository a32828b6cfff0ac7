"""Builds builtin types and attributes from the rules of `mlir.lark`, and rejects those that cannot exist."""

from __future__ import annotations

import re
from typing import Any

from nvvm_lsp.ir import attributes as a
from nvvm_lsp.ir import types as t
from nvvm_lsp.ir.affine import AffineBinary, AffineExpr, AffineInput, uses_dimension
from nvvm_lsp.ir.element_faults import elements_fault
from nvvm_lsp.ir.type_facts import is_llvm_byte, is_llvm_float, is_vague
from nvvm_lsp.ir.wording import counted

_INTEGER_TYPE = re.compile(r"([su]?)i(\d{1,8})")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_MAX_INTEGER_WIDTH = (1 << 24) - 1
_MAX_DIGITS = 4000  # Python refuses to convert longer decimal numbers


class InvalidLiteralError(Exception):
    """The reader adds the place."""


class AffineValue(AffineInput):
    """A leaf that is still a name: `d0` before its map binds it, or an SSA value in an affine op's subscripts."""

    source: Any = None


def scalar_type(word: str) -> t.Type | None:
    if word in t.FLOAT_WIDTHS:
        return t.FloatType(word)
    if word in ("index", "none"):
        return t.KeywordType(word)
    match = _INTEGER_TYPE.fullmatch(word)
    return t.IntegerType(int(match[2]), match[1]) if match and int(match[2]) <= _MAX_INTEGER_WIDTH else None


def unescaped(literal: str) -> str:
    def replacement(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 1 and match[1] not in _ESCAPES:
            raise InvalidLiteralError("a string's escapes are \\n, \\t, \\\", \\\\ and two hex digits such as \\0A")
        return _ESCAPES.get(match[1]) or bytes.fromhex(match[1].decode())

    if "\\" not in literal:
        return literal[1:-1]
    return _ESCAPE.sub(replacement, literal[1:-1].encode("utf-8", "surrogatepass")).decode("utf-8", "surrogateescape")


def symbol_name(token: str) -> str:
    return unescaped(token[1:]) if token[1] == '"' else token[1:]


def integer_value(text: str) -> int:
    if len(text) > _MAX_DIGITS and "x" not in text:
        raise InvalidLiteralError(f"a decimal number can have at most {_MAX_DIGITS} digits here; write it in hex")
    return int(text, 16 if "x" in text else 10)


def number(text: str, type_: t.Type | None) -> a.Attribute:
    """The attribute for a literal such as `-1`, `0.5`, `0x7F800000` or `true`."""
    if text in ("true", "false"):
        if type_ not in (None, t.I1):
            raise InvalidLiteralError(f"`{text}` is an i1, not {type_}")
        return a.IntegerAttr(int(text == "true"), t.I1)
    if type_ is not None and is_vague(type_):
        return a.UNKNOWN_ATTRIBUTE
    if "." in text:
        if type_ is not None and not isinstance(type_, t.FloatType):
            raise InvalidLiteralError(f"`{text}` is a floating-point number, which {type_} cannot hold")
        return a.FloatAttr(float(text), type_ or t.F64)
    value = integer_value(text)
    if isinstance(type_, t.FloatType):
        if "x" not in text:
            raise InvalidLiteralError(f"a number of type {type_} needs a point: write `{text}.0`")
        if value < 0 or value >> type_.width:
            raise InvalidLiteralError(f"`{text}` is not a bit pattern of {type_}")
        return a.FloatAttr(value, type_)
    return a.IntegerAttr(_fitted(value, type_ or t.I64), type_ or t.I64)


def _fitted(value: int, type_: t.Type) -> int:
    if not isinstance(type_, t.IntegerType) and type_ != t.INDEX:
        raise InvalidLiteralError(f"a plain number cannot have type {type_}")
    width, sign = (type_.width, type_.sign) if isinstance(type_, t.IntegerType) else (64, "s")
    half = 1 << width >> 1
    if not (0 if sign == "u" else -half) <= value <= max(half - 1 if sign == "s" else 2 * half - 1, 0):
        raise InvalidLiteralError(f"the number does not fit in {type_}")
    if width == 1 and not sign:
        return value & 1
    return value - 2 * half if not sign and 0 < half <= value else value


def _shape(dimensions: list[str], keyword: str) -> t.Shape | None:
    if dimensions == ["*"]:
        return None
    if any(size[0] in "*[" for size in dimensions):
        raise InvalidLiteralError(f"a {keyword}'s dimensions are numbers or `?`; `*` stands alone")
    return tuple(None if size == "?" else int(size) for size in dimensions)


def _require_element(element: t.Type, container: str, *allowed: type) -> None:
    scalar = isinstance(element, t.IntegerType | t.FloatType | t.ForeignType | t.UnknownType) or element == t.INDEX
    if not scalar and not isinstance(element, allowed):
        raise InvalidLiteralError(f"a {container} cannot hold {element}")


def _is_identity(layout: a.AffineMap) -> bool:
    return layout.results == tuple(AffineInput("d", position) for position in range(layout.dimensions))


def _bound(expression: AffineExpr, inputs: dict[str, AffineInput]) -> AffineExpr:
    if isinstance(expression, AffineValue):
        if not isinstance(expression.source, str) or expression.source not in inputs:
            raise InvalidLiteralError("an affine expression can use only the dimensions and symbols before it")
        return inputs[expression.source]
    if not isinstance(expression, AffineBinary):
        return expression
    return affine_operation(expression.operator, _bound(expression.left, inputs), _bound(expression.right, inputs))


def affine_operation(operator: str, left: AffineExpr, right: AffineExpr) -> AffineExpr:
    if operator != "+" and uses_dimension(right) and (operator != "*" or uses_dimension(left)):
        raise InvalidLiteralError(f"`{operator}` by a dimension is not affine; use a constant or a symbol")
    return AffineBinary(operator, left, right)


class BuiltinLiterals:
    def prebuilt(self, value: Any) -> Any:
        return value

    def items(self, *items: Any) -> tuple[Any, ...]:
        return items

    def vector(self, dimensions: list[str], element: t.Type) -> t.Type:
        sizes = [size.strip("[] ") for size in dimensions]
        if not all(size.isdigit() and int(size) for size in sizes):
            raise InvalidLiteralError("a vector's dimensions must be constants above 0")
        if not is_llvm_float(element) and not is_llvm_byte(element):
            _require_element(element, "vector", t.PointerType)
        scalable = frozenset(at for at, size in enumerate(dimensions) if size[0] == "[")
        return t.VectorType(tuple(map(int, sizes)), element, scalable)

    def memref(self, dimensions: list[str], element: t.Type, *extras: a.Attribute) -> t.Type:
        shape = _shape(dimensions, "memref")
        _require_element(element, "memref", t.VectorType, t.ComplexType, t.MemRefType, t.PointerType)
        layouts = [extra for extra in extras if isinstance(extra, a.AffineMap | a.StridedLayout)]
        spaces = [extra for extra in extras if extra not in layouts]
        if len(spaces) == 2 and is_vague(spaces[0]):  # a foreign layout
            return t.MemRefType(shape, element, *spaces)
        if len(spaces) > 1 or (spaces and extras[-1] is not spaces[0]):
            raise InvalidLiteralError("a memref takes a layout and then one memory space")
        layout, space = next(reversed(layouts), None), next(iter(spaces), None)
        if layout is not None:
            rank = layout.dimensions if isinstance(layout, a.AffineMap) else len(layout.strides)
            if shape is None or rank != len(shape):
                found = "is unranked" if shape is None else f"has {len(shape)}"
                raise InvalidLiteralError(f"the layout is for {counted(rank, 'dimension')}, but the memref {found}")
        if isinstance(space, a.FloatAttr | a.TypeAttr | a.ArrayAttr | a.UnitAttr | a.SymbolRef | a.ElementsAttr):
            raise InvalidLiteralError(f"`{space}` is not a memory space, such as 3 or #gpu.address_space<workgroup>")
        default_layout = isinstance(layout, a.AffineMap) and _is_identity(layout) and not layout.symbols
        default_space = isinstance(space, a.IntegerAttr) and space.value == 0
        return t.MemRefType(shape, element, None if default_layout else layout, None if default_space else space)

    def tensor(self, dimensions: list[str], element: t.Type, encoding: a.Attribute | None) -> t.Type:
        own = (t.VectorType, t.ComplexType, t.DialectType, t.PointerType, t.StructType, t.ArrayType)
        _require_element(element, "tensor", *own)
        return t.TensorType(_shape(dimensions, "tensor"), element, encoding)

    def complex_type(self, element: t.Type) -> t.Type:
        _require_element(element, "complex number")
        return t.ComplexType(element)

    def tuple_type(self, members: tuple[t.Type, ...]) -> t.Type:
        return t.TupleType(members)

    def function_type(self, inputs: tuple[t.Type, ...], results: tuple[t.Type, ...]) -> t.Type:
        return t.FunctionType(inputs, results)

    def type_attribute(self, value: t.Type) -> a.Attribute:
        return a.TypeAttr(value)

    def number(self, *parts: str) -> str:
        return "".join(parts)

    def typed_number(self, text: str, type_: t.Type | None) -> a.Attribute:
        return number(text, type_)

    def boolean(self, word: str) -> a.Attribute:
        return number(word, None)

    def string(self, literal: str, _type: t.Type | None) -> a.Attribute:
        return a.StringAttr(unescaped(literal))

    def unit(self) -> a.Attribute:
        return a.UNIT

    def array(self, *items: a.Attribute) -> a.Attribute:
        return a.ArrayAttr(items)

    def entry(self, key: str, value: a.Attribute | None) -> tuple[str, a.Attribute]:
        return unescaped(key) if key[0] == '"' else key, value or a.UNIT

    def dictionary(self, *entries: tuple[str, a.Attribute]) -> a.Attribute:
        if len(dict(entries)) != len(entries):
            raise InvalidLiteralError("a dictionary can have each name only once")
        return a.DictionaryAttr.of(dict(entries))

    def symbol(self, *names: str) -> a.Attribute:
        return a.SymbolRef(tuple(map(symbol_name, names)))

    def dense_array(self, element: t.Type, *literals: str | a.IntegerAttr) -> a.Attribute:
        if not isinstance(element, t.IntegerType | t.FloatType):
            raise InvalidLiteralError(f"an `array<...>` holds integers or floats, not {element}")
        if element.width % 8 and element.width != 1:
            raise InvalidLiteralError(f"the elements of an `array<...>` are i1 or whole bytes, not {element}")
        floats = isinstance(element, t.FloatType)
        texts = [f"{text}." if floats and text.lstrip("-").isdigit() else text for text in map(str, literals)]
        numbers = [number(text, element) for text in texts]
        return a.DenseArrayAttr(element, tuple(n.value for n in numbers if isinstance(n, a.IntegerAttr | a.FloatAttr)))

    def elements_kind(self, keyword: str) -> str:
        return keyword

    def elements(self, kind: str, body: str, type_: t.Type) -> a.Attribute:
        if not is_vague(type_) and (not isinstance(type_, t.ShapedType) or type_.shape is None or None in type_.shape):
            raise InvalidLiteralError(f"`{kind}<...>` needs a vector or tensor type with a static shape, not {type_}")
        if fault := elements_fault(kind, body, type_):
            raise InvalidLiteralError(fault)
        return a.ElementsAttr(kind, body, type_)

    def stride(self, *parts: str) -> int | str:
        return "?" if parts[0] == "?" else integer_value("".join(parts))

    def strided(self, strides: tuple[int | str, ...], offset: int | str | None) -> a.Attribute:
        *known, start = (value if isinstance(value, int) else None for value in (*strides, offset or 0))
        return a.StridedLayout(tuple(known), start)

    def distinct(self, identifier: str, value: a.Attribute | None) -> a.Attribute:
        return a.DistinctAttr(integer_value(identifier), value or a.UNIT)

    def location(self, *_parts: object) -> a.Attribute:
        return a.LocationAttr()

    def affine_inputs(self, dimensions: tuple[str, ...], symbols: tuple[str, ...] | None) -> dict[str, AffineInput]:
        inputs = {name: AffineInput("d", position) for position, name in enumerate(dimensions)}
        inputs |= {name: AffineInput("s", position) for position, name in enumerate(symbols or ())}
        if len(inputs) != len(dimensions) + len(symbols or ()):
            raise InvalidLiteralError("each dimension and symbol needs a name of its own")
        return inputs

    def affine_map(self, inputs: dict[str, AffineInput], results: tuple[AffineExpr, ...]) -> a.Attribute:
        dimensions = sum(map(uses_dimension, inputs.values()))
        return a.AffineMap(dimensions, len(inputs) - dimensions, tuple(_bound(result, inputs) for result in results))

    def affine_set(self, inputs: dict[str, AffineInput], *constraints: tuple[AffineExpr, str]) -> a.Attribute:
        dimensions = sum(map(uses_dimension, inputs.values()))
        bound = tuple((_bound(expression, inputs), relation) for expression, relation in constraints)
        return a.IntegerSet(dimensions, len(inputs) - dimensions, bound)

    def affine_constraint(self, left: AffineExpr, relation: str, _: str, right: AffineExpr) -> tuple[Any, str]:
        larger, smaller = (right, left) if relation == "<" else (left, right)
        difference = larger if smaller == 0 else self.affine_binary(larger, "-", smaller)
        return difference, "==" if relation == "=" else ">="

    def affine_binary(self, left: AffineExpr, operator: str, right: AffineExpr) -> AffineExpr:
        if operator == "-":
            return AffineBinary("+", left, self.affine_negation(right))
        return AffineBinary(operator, left, right)

    def affine_negation(self, operand: AffineExpr) -> AffineExpr:
        return -operand if isinstance(operand, int) else AffineBinary("*", operand, -1)

    def affine_constant(self, literal: str) -> AffineExpr:
        return integer_value(literal)

    def affine_name(self, name: str) -> AffineExpr:
        return AffineValue("d", 0, name)

    def affine_dimension_value(self, use: object) -> AffineExpr:
        return AffineValue("d", 0, use)

    def affine_symbol_value(self, use: object) -> AffineExpr:
        return AffineValue("s", 0, use)
