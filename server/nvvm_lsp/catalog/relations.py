"""Relations between an op's types, which both infer the types that its syntax leaves out and check the others.

A relation is `[kind, *names]`. The kinds `same-type`, `same-element`, `same-shape` and `same-rank` hold among all
of the names. Every other kind derives the types of the second name from the type of the first.
"""

from __future__ import annotations

from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.type_facts import boolean_like, element_of
from nvvm_lsp.ir.types import I1, DialectType, FunctionType, ShapedType, StructType, Type, VectorType


def derive(kind: str, source: Type) -> tuple[Type, ...] | None:
    """Returns None where the source is not a type that the derivation applies to."""
    match kind, source:
        case "identity", _:
            return (source,)
        case "boolean", _:
            return (boolean_like(source),)
        case "with-flag", _:
            return (StructType((source, I1)),)
        case "inputs", FunctionType():
            return source.inputs
        case "results", FunctionType():
            return source.results
        case "element", DialectType(name="gpu.mma_matrix"):
            return (source["element"],)
        case "element", _ if isinstance(source, ShapedType):
            return (element_of(source),)
        case "spread", VectorType() if source.count <= 1 << 16:
            return (source.element,) * source.count
        case "halved", VectorType(shape=(*most, last)):
            return (replace(source, shape=(*most, max(last // 2, 1))),)
        case "doubled", VectorType():
            *most, last = source.shape or (1,)
            return (replace(source, shape=(*most, last * 2)),)
    return None
