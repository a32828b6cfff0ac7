"""Checks the catalog's relations between an op's types."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.catalog.relations import derive
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import TypeAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, is_vague, same_type, same_types, shape_of
from nvvm_lsp.ir.types import UNKNOWN, ShapedType, TensorType, Type, VectorType, listed

TYPE_RELATION = Rule(
    "mlir/type-relation",
    "Two of the op's types must agree: in whole, in their elements or in their shape.",
    given="%a: i32, %b: i32, %wide: i64",
    wrong='%sum = "llvm.add"(%a, %wide) : (i32, i64) -> i32',
    right='%sum = "llvm.add"(%a, %b) : (i32, i32) -> i32',
)


def compatible_shapes(one: Type, other: Type) -> bool:
    """As MLIR has it: a dynamic or unranked shape is compatible with any."""
    if not isinstance(one, ShapedType) or not isinstance(other, ShapedType):
        return isinstance(one, ShapedType) == isinstance(other, ShapedType)
    if one.shape is None or other.shape is None:
        return True
    sizes = len(one.shape) == len(other.shape) and zip(one.shape, other.shape, strict=True)
    return bool(sizes) and all(None in pair or pair[0] == pair[1] for pair in sizes or ())


def _same_or_compatible(one: Type, other: Type) -> bool:
    tensors = isinstance(one, TensorType) and isinstance(other, TensorType)
    return same_type(one, other) or (tensors and compatible_shapes(one, other) and _same_element(one, other))


def _same_element(one: Type, other: Type) -> bool:
    return same_type(element_of(one), element_of(other))


_ALIKE: dict[str, tuple[Callable[[Type, Type], bool], str]] = {
    "same-type": (_same_or_compatible, "type"),
    "same-element": (_same_element, "element type"),
    "same-shape": (compatible_shapes, "shape"),
    "same-rank": (lambda one, other: len(shape_of(one) or ()) == len(shape_of(other) or ()), "rank"),
}


def _typed(op: Statement, name: str) -> list[tuple[Type, Span]]:
    if name in op.operand_groups:
        return [(operand.type, operand.type_span) for operand in op.operand_groups[name]]
    if name in op.result_groups:
        return list(op.result_groups[name])
    value = op.attributes.get(name)
    return [(value.value if isinstance(value, TypeAttr) else getattr(value, "type", UNKNOWN), op.span_of(name))]


def _called(op: Statement, name: str) -> str:
    return "the result" if name in op.result_groups and len(op.results) == 1 else f"`{name}`"


def check_relations(op: Statement, spec: OpSpec) -> Findings:
    for kind, *names in spec.relations:
        if kind in _ALIKE:
            agree, what = _ALIKE[kind]
            members = [(name, type_, span) for name in names for type_, span in _typed(op, name)]
            for name, type_, span in members[1:]:
                first_name, first, _ = members[0]
                if type_ is not first and not agree(first, type_) and not is_vague(first) and not is_vague(type_):
                    message = f"{_called(op, name)} must have the {what} of {_called(op, first_name)}"
                    yield TYPE_RELATION.at(span, f"{message}, which is {first}, but is {type_}")
            continue
        sources, found = _typed(op, names[0]), _typed(op, names[1])
        wanted = derive(kind, sources[0][0]) if sources and not is_vague(sources[0][0]) else None
        if wanted is not None and (found or kind != "identity") and not same_types(wanted, [t for t, _ in found]):
            message = f"where {_called(op, names[0])} is {sources[0][0]}, {_called(op, names[1])} must be"
            actual = listed([type_ for type_, _ in found]) or "absent"
            yield TYPE_RELATION.at(found[0][1] if found else op.name_span, f"{message} {listed(wanted)}, not {actual}")


def check_elementwise(op: Statement) -> Findings:
    typed = [(operand.type, operand.type_span) for operand in op.operands] + list(op.results)
    shaped = [(type_, span) for type_, span in typed if isinstance(type_, VectorType | TensorType)]
    if not shaped or any(is_vague(type_) for type_, _ in typed):
        return
    first = shaped[0][0]
    scalar_results = [result for result in op.results if not isinstance(result.type, VectorType | TensorType)]
    if scalar_results or not any(isinstance(type_, VectorType | TensorType) for type_ in op.operand_types):
        message = f"`{op.name}` works element by element, so it cannot mix {first} with a scalar operand or result"
        yield TYPE_RELATION.at(op.result.span, message)
    for type_, span in shaped[1:]:
        scalable_alike = getattr(type_, "scalable", None) == getattr(first, "scalable", None)
        if type(type_) is not type(first) or not compatible_shapes(first, type_) or not scalable_alike:
            message = f"`{op.name}` works element by element, so {type_} must have the shape of {first}"
            yield TYPE_RELATION.at(span, message)
