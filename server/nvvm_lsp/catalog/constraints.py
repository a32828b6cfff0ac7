"""The meaning of the catalog's constraints: whether a type or attribute satisfies one, and how to say it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nvvm_lsp.catalog.specs import Constraint
from nvvm_lsp.ir import attributes as a
from nvvm_lsp.ir import types as t
from nvvm_lsp.ir.type_facts import SPACE_NAMES, is_llvm, is_llvm_float, is_llvm_vector, is_signless, shape_of
from nvvm_lsp.ir.wording import counted, one_of

Test = Callable[[Any], bool]


def _instance(*classes: type) -> Test:
    return lambda value: isinstance(value, classes)


def _is_strided(memref: t.MemRefType) -> bool:
    layout = memref.layout
    return not isinstance(layout, a.AffineMap) or len(layout.results) == 1


def _is_loadable(type_: t.Type) -> bool:
    unsized = str(type_) in ("!llvm.void", "!llvm.token", "!llvm.label", "!llvm.metadata")
    return is_llvm(type_) and not unsized and not isinstance(type_, t.LlvmFunctionType)


# A foreign type or attribute may implement any interface, so it passes the kinds that are interfaces upstream.
_KINDS: dict[str, tuple[Test, str]] = {
    "affine-map": (_instance(a.AffineMap), "an affine map"),
    "aggregate": (_instance(t.StructType, t.ArrayType), "an LLVM struct or array"),
    "any-memref": (_instance(t.MemRefType), "a memref"),
    "array-attr": (_instance(a.ArrayAttr), "a list"),
    "bool": (lambda v: isinstance(v, a.IntegerAttr) and v.type == t.I1, "`true` or `false`"),
    "data-layout": (_instance(a.ForeignAttr), "an attribute of the dlti dialect"),
    "dictionary": (_instance(a.DictionaryAttr), "a dictionary"),
    "elements": (_instance(a.ElementsAttr), "a `dense<...>` constant"),
    "first-class": (lambda v: v != t.VOID and not isinstance(v, t.LlvmFunctionType), "neither void nor a function"),
    "fixed-vector": (lambda v: isinstance(v, t.VectorType) and not v.scalable, "a fixed-length vector"),
    "flat-symbol": (lambda v: isinstance(v, a.SymbolRef) and len(v.path) == 1, "a symbol such as `@name`"),
    "float": (_instance(t.FloatType, t.ForeignType), "a float"),
    "float-attr": (_instance(a.FloatAttr), "a floating-point number"),
    "function": (_instance(t.FunctionType), "a function type"),
    "integer": (_instance(t.IntegerType), "an integer"),
    "integer-attr": (_instance(a.IntegerAttr), "an integer"),
    "integer-set": (_instance(a.IntegerSet), "an affine set"),
    "llvm": (is_llvm, "a type that the llvm dialect has"),
    "llvm-float": (is_llvm_float, "a float that LLVM has"),
    "llvm-function": (_instance(t.LlvmFunctionType), "an `!llvm.func` type"),
    "llvm-vector": (is_llvm_vector, "a 1-D vector"),
    "loadable": (_is_loadable, "an LLVM type with a size"),
    "memref": (lambda v: isinstance(v, t.MemRefType) and v.shape is not None, "a ranked memref"),
    "not-scalable": (lambda v: not (isinstance(v, t.VectorType) and v.scalable), "of fixed length"),
    "pointer": (_instance(t.PointerType), "an `!llvm.ptr`"),
    "power-of-two": (lambda v: v.value > 0 and v.value.bit_count() == 1, "that is a power of two"),
    "ranked-tensor": (lambda v: isinstance(v, t.TensorType) and v.shape is not None, "a ranked tensor"),
    "scalable-vector": (lambda v: isinstance(v, t.VectorType) and bool(v.scalable), "a scalable vector"),
    "shaped": (_instance(t.VectorType, t.TensorType, t.MemRefType, t.ForeignType), "a vector, tensor or memref"),
    "signless-integer": (is_signless, "a signless integer"),
    "static": (lambda v: None not in (shape_of(v) or ()), "with a static shape"),
    "strided": (lambda v: isinstance(v, t.MemRefType) and _is_strided(v), "with a strided layout"),
    "string": (_instance(a.StringAttr), "a string"),
    "struct": (_instance(t.StructType), "an `!llvm.struct`"),
    "symbol": (_instance(a.SymbolRef), "a symbol such as `@name`"),
    "tensor": (_instance(t.TensorType), "a tensor"),
    "type-attr": (_instance(a.TypeAttr), "a type"),
    "typed-attr": (
        _instance(a.IntegerAttr, a.FloatAttr, a.ElementsAttr, a.StringAttr, a.ForeignAttr, a.DialectAttr),
        "a constant with a type",
    ),
    "unit": (_instance(a.UnitAttr), "a bare name, with no value"),
    "unranked-memref": (lambda v: isinstance(v, t.MemRefType) and v.shape is None, "an unranked memref"),
    "vector": (_instance(t.VectorType), "a vector"),
}


def satisfies(value: Any, constraint: Constraint) -> bool:
    """As upstream, the later parts of an `all` may rely on the earlier ones."""
    if isinstance(value, t.UnknownType | a.UnknownAttr):
        return True
    match constraint:
        case ["type", name]:
            return isinstance(value, t.IntegerType | t.FloatType | t.KeywordType) and str(value) == name
        case ["kind", kind]:
            return _KINDS[kind][0](value)
        case ["all", *parts]:
            return all(satisfies(value, part) for part in parts)
        case ["any", *parts]:
            return any(satisfies(value, part) for part in parts)
        case ["named", name]:
            named = value.name if isinstance(value, t.DialectType | a.DialectAttr) else None
            return bool(name == (value.definition if isinstance(value, a.EnumAttr) else named))
        case ["dense-array", element]:
            return isinstance(value, a.DenseArrayAttr) and str(value.element) == element
        case ["address-space", space]:
            return isinstance(value, t.PointerType) and value.space == space
        case ["each", part]:
            return all(satisfies(item, part) for item in value.items)
        case ["element" | "typed" | "holds" as node, part]:
            return satisfies(_part(value, node), part)
        case [node, bound]:
            measure = _measure(value, node.removeprefix("min-"))
            if measure is None:
                return isinstance(value, t.ForeignType)
            return bool(measure >= bound if "min" in node else measure <= bound if node == "max" else measure == bound)
    raise ValueError(f"the catalog has an unknown constraint: {constraint}")


def _part(value: Any, node: str) -> object:
    if node == "element":
        return value["element"] if isinstance(value, t.DialectType) else getattr(value, "element", t.UNKNOWN)
    return value.type if node == "typed" else value.value


def _measure(value: Any, what: str) -> int | None:
    match what, value:
        case "rank", _:
            shape = shape_of(value)
            return None if shape is None else len(shape)
        case "count", t.VectorType():
            return value.count
        case "count", a.ArrayAttr(items=entries) | a.DenseArrayAttr(values=entries):
            return len(entries)
        case "min" | "max", a.IntegerAttr():
            return value.value
    return None


def describe(constraint: Constraint, sigil: str = "!") -> str:
    """What is allowed, as a phrase that can follow "must be". `sigil` is "#" for an attribute's constraint."""
    match constraint:
        case ["type", name]:
            return str(name)
        case ["kind", kind]:
            return _KINDS[kind][1]
        case ["all", ["kind", "pointer"], ["address-space", space]] | ["address-space", space]:
            return f"`{t.PointerType(space)}` ({SPACE_NAMES.get(space, 'unknown')} memory)"
        case ["all", *parts]:
            return _describe_all([part for part in parts if part not in (["min-rank", 1], ["holds", ["all"]])], sigil)
        case ["any", *parts]:
            return one_of(dict.fromkeys(describe(part, sigil) for part in parts if part != ["any"]))
        case ["named", name]:
            return f"a `{sigil}{name}`"
        case ["dense-array", element]:
            return f"an `array<{element}: ...>`"
        case ["each" | "element", part]:
            return f"of {describe(part, sigil)}" if part != ["all"] else ""
        case ["typed", part]:
            return f"of type {describe(part)}"
        case ["holds", part]:
            return f"that is {describe(part)}"
        case ["count" | "min-count" as node, count]:
            return f"with {'at least ' * (node != 'count')}{counted(count, 'element')}"
        case [node, bound]:
            prefix = {"rank": "of rank", "min-rank": "of rank at least", "min": "at least", "max": "at most"}[node]
            return f"{prefix} {bound}"
    raise ValueError(f"the catalog has an unknown constraint: {constraint}")


def _describe_all(parts: list[Constraint], sigil: str) -> str:
    nouns = [part for part in parts if part[0] == "kind" and _KINDS[part[1]][1].startswith("a")]
    words = [describe(part, sigil) for part in [*nouns[-1:], *(part for part in parts if part not in nouns)]]
    return " ".join(word for word in dict.fromkeys(words) if word) or "anything"
