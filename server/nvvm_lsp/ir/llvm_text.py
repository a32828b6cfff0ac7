"""How LLVM IR spells types, names and numbers."""

from __future__ import annotations

import math
import re
import struct

from nvvm_lsp.ir import small_floats
from nvvm_lsp.ir.attributes import quoted
from nvvm_lsp.ir.types import (
    ArrayType,
    DialectType,
    FloatType,
    IntegerType,
    LlvmFunctionType,
    PointerType,
    StructType,
    Type,
    VectorType,
)

_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double", "f128": "fp128"}
_KEYWORDS = ("llvm.void", "llvm.token", "llvm.label", "llvm.metadata")
_PLAIN_NAME = re.compile(r"[A-Za-z_$.][\w$.]*", re.ASCII)


class CannotLowerError(Exception):
    """Valid MLIR that has no NVPTX code. The emitter reports it at the op that is being lowered."""


def type_text(type_: Type) -> str:
    match type_:
        case IntegerType(width) if width:
            return f"i{width}"
        case FloatType(name) if name in _FLOATS:
            return _FLOATS[name]
        case PointerType(space):
            return f"ptr addrspace({space})" if space else "ptr"
        case VectorType(shape=(count,)) if not type_.scalable:
            return f"<{count} x {type_text(type_.element)}>"
        case ArrayType(count, element):
            return f"[{count} x {type_text(element)}]"
        case StructType(fields, packed):  # pointers are opaque, so no struct needs its name to refer to itself
            body = f"{{ {', '.join(map(type_text, fields))} }}"
            return f"<{body}>" if packed else body
        case LlvmFunctionType(result, parameters, variadic):
            return f"{type_text(result)} ({', '.join([*map(type_text, parameters), *['...'] * variadic])})"
        case DialectType(name) if name in _KEYWORDS:
            return name.removeprefix("llvm.")
    raise CannotLowerError(f"NVPTX has no type for {type_}")


def global_name(name: str) -> str:
    return f"@{name if _PLAIN_NAME.fullmatch(name) else quoted(name)}"


def _bits(value: float, name: str) -> int:
    if name == "bf16":  # rounded to nearest, ties to even
        single = _bits(value, "f32")
        return (single | 0x400000 if math.isnan(value) else single + 0x7FFF + (single >> 16 & 1)) >> 16
    code = {"f16": ">e", "f32": ">f", "f64": ">d"}[name]
    try:
        return int.from_bytes(struct.pack(code, value))
    except OverflowError:
        return int.from_bytes(struct.pack(code, math.copysign(math.inf, value)))


def float_bits(value: float | int, type_: FloatType) -> int:
    """An int is a bit pattern already, as in `FloatAttr`."""
    if isinstance(value, int):
        return value
    if type_ in small_floats.FORMATS:
        return small_floats.encoded(value, type_)
    if type_.name not in ("f16", "bf16", "f32", "f64"):
        raise CannotLowerError(f"write this {type_} constant as a hexadecimal bit pattern")
    return _bits(value, type_.name)


def float_text(value: float | int, type_: FloatType) -> str:
    """LLVM's parser folds this to the number, and no decimal spelling can round on the way."""
    return f"bitcast (i{type_.width} {float_bits(value, type_)} to {type_text(type_)})"
