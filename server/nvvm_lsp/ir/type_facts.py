"""Questions about types that many rules ask."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.ir.affine import AffineBinary, AffineExpr, linear_form, uses_dimension
from nvvm_lsp.ir.attributes import (
    AffineMap,
    DialectAttr,
    EnumAttr,
    ForeignAttr,
    IntegerAttr,
    StridedLayout,
    UnknownAttr,
)
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.types import (
    I1,
    ArrayType,
    ComplexType,
    DialectType,
    FloatType,
    ForeignType,
    FunctionType,
    IntegerType,
    LlvmFunctionType,
    MemRefType,
    PointerType,
    Shape,
    ShapedType,
    StructType,
    TensorType,
    TupleType,
    Type,
    UnknownType,
    VectorType,
)

GENERIC, GLOBAL, SHARED, CONSTANT, LOCAL, TENSOR_MEMORY, SHARED_CLUSTER = 0, 1, 3, 4, 5, 6, 7
PARAMETER = 101  # a kernel's by-value arguments; MLIR has no name for it
SPACE_NAMES = {
    GENERIC: "generic",
    GLOBAL: "global",
    SHARED: "shared",
    CONSTANT: "constant",
    LOCAL: "local",
    TENSOR_MEMORY: "tensor",
    SHARED_CLUSTER: "shared_cluster",
}
_NAMED_SPACES = {name: space for space, name in SPACE_NAMES.items()} | {"workgroup": SHARED, "private": LOCAL}
_LLVM_FLOATS = ("f16", "bf16", "f32", "f64", "f80", "f128")


def element_of(type_: Type) -> Type:
    """The element type of a shaped type; any other type is its own."""
    return type_.element if isinstance(type_, ShapedType) else type_


def shape_of(type_: Type) -> Shape | None:
    return type_.shape if isinstance(type_, ShapedType) else None


def with_element(type_: Type, element: Type) -> Type:
    return replace(type_, element=element) if isinstance(type_, ShapedType) else element


def boolean_like(type_: Type) -> Type:
    return with_element(type_, I1)


def bit_width(type_: Type) -> int | None:
    return type_.width if isinstance(type_, IntegerType | FloatType) else None


def is_signless(type_: Type) -> bool:
    return isinstance(type_, IntegerType) and not type_.sign


def is_llvm_float(type_: Type) -> bool:
    return type_.name in _LLVM_FLOATS if isinstance(type_, FloatType) else type_ == DialectType("llvm.ppc_fp128")


def is_llvm_byte(type_: Type) -> bool:
    return isinstance(type_, DialectType) and type_.name == "llvm.byte"


def is_llvm_vector(type_: Type) -> bool:
    if not isinstance(type_, VectorType) or len(type_.shape) != 1:
        return False
    element = type_.element
    is_number = is_signless(element) or is_llvm_float(element) or is_llvm_byte(element)
    return is_number or isinstance(element, PointerType | ForeignType)


def is_llvm(type_: Type) -> bool:
    """Whether the llvm dialect takes this type, judged by its outermost layer as MLIR does."""
    if isinstance(type_, VectorType):
        return len(type_.shape) == 1
    if isinstance(type_, DialectType):
        return type_.name.startswith("llvm.")
    own = PointerType | StructType | ArrayType | LlvmFunctionType | ForeignType
    return isinstance(type_, own) or is_signless(type_) or is_llvm_float(type_)


def address_space(type_: Type) -> int | None:
    """The NVPTX address space of a pointer or memref; None where it has none that we know."""
    if isinstance(type_, PointerType):
        return type_.space
    return space_number(type_.space) if isinstance(type_, MemRefType) else None


def space_number(space: object) -> int | None:
    match space:
        case None:
            return GENERIC
        case IntegerAttr():
            return space.value
        case EnumAttr(definition="gpu.address_space" | "nvvm.memory_space"):
            return _NAMED_SPACES.get(space.cases[0])
    return None


def strided_layout(memref: MemRefType) -> StridedLayout | None:
    """The strides and offset; None where the memref is unranked or its layout is not linear."""
    if memref.shape is None:
        return None
    if memref.layout is None:
        return StridedLayout(contiguous_strides(memref.shape))
    if isinstance(memref.layout, StridedLayout):
        return memref.layout
    if not isinstance(memref.layout, AffineMap) or len(memref.layout.results) != 1:
        return None
    terms = _strided_terms(memref.layout.results[0])
    if terms is None:
        return None
    return StridedLayout(tuple(terms.get(position, 0) for position in range(len(memref.shape))), terms.get(None, 0))


def _strided_terms(expression: AffineExpr) -> dict[int | None, int | None] | None:
    """Each dimension's factor, and under None the offset. One that depends on a symbol is None."""
    if (form := linear_form(expression)) is not None:
        symbolic = any(term and term.kind == "s" for term in form)
        offset: dict[int | None, int | None] = {None: None if symbolic else form.get(None, 0)}
        return offset | {term.position: factor for term, factor in form.items() if term and term.kind == "d"}
    if not isinstance(expression, AffineBinary) or expression.operator not in ("+", "*"):
        return None
    left, right = _strided_terms(expression.left), _strided_terms(expression.right)
    if left is None or right is None:
        return None
    if expression.operator == "*":
        scaled = right if uses_dimension(expression.right) else left
        return {term: 0 if factor == 0 else None for term, factor in scaled.items()}
    sums = {term: (left.get(term, 0), right.get(term, 0)) for term in left | right}
    return {term: None if one is None or other is None else one + other for term, (one, other) in sums.items()}


def contiguous_strides(shape: Shape) -> Shape:
    strides: list[int | None] = []
    running: int | None = 1
    for size in reversed(shape):
        strides.append(running)
        running = None if running is None or size is None else running * size
    return tuple(reversed(strides))


def is_vague(value: object) -> bool:
    """Whether a type or attribute holds something that we cannot see into, so that no rule may judge it."""
    if isinstance(value, (IntegerType, FloatType, PointerType)):  # by far the most common
        return False
    if isinstance(value, (UnknownType, ForeignType, UnknownAttr, ForeignAttr)):
        return True
    return any(map(is_vague, _parts(value)))


def _parts(value: object) -> Iterator[object]:
    match value:
        case MemRefType():
            yield from (value.element, value.layout, value.space)
        case TensorType():
            yield from (value.element, value.encoding)
        case VectorType() | ArrayType() | ComplexType():
            yield value.element
        case StructType():
            yield from value.distinct_fields
        case TupleType():
            yield from value.members
        case FunctionType():
            yield from (*value.inputs, *value.results)
        case LlvmFunctionType():
            yield from (value.result, *value.parameters)
        case DialectType() | DialectAttr():
            yield from (parameter for _, parameter in value.parameters)


def same_type(one: Type, other: Type) -> bool:
    """Returns False only where the two are certainly different."""
    if one is other or one == other or isinstance(one, UnknownType) or isinstance(other, UnknownType):
        return True
    if _holds_unknown(one) or _holds_unknown(other):
        return type(one) is type(other)
    # Two spellings of a foreign type, or of an affine layout, may be one type.
    if isinstance(one, MemRefType) and isinstance(other, MemRefType) and _maybe_same_layout(one.layout, other.layout):
        return same_type(replace(one, layout=None), replace(other, layout=None))
    return type(one) is type(other) and shape_of(one) == shape_of(other) and is_vague(one) and is_vague(other)


def same_types(some: tuple[Type, ...] | list[Type], others: tuple[Type, ...] | list[Type]) -> bool:
    return len(some) == len(others) and all(map(same_type, some, others))


def _holds_unknown(value: object) -> bool:
    return isinstance(value, UnknownType | UnknownAttr) or any(map(_holds_unknown, _parts(value)))


def _maybe_same_layout(one: object, other: object) -> bool:
    if not (isinstance(one, AffineMap) and isinstance(other, AffineMap)) or len(one.results) != len(other.results):
        return False
    pairs = zip(map(linear_form, one.results), map(linear_form, other.results), strict=True)
    return all(mine is None or theirs is None or mine == theirs for mine, theirs in pairs)
