"""`llvm.mlir.constant` and the other ops that stand for a constant."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.constants import aggregate, constant_value, member_count, member_types
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.global_rules import string_fault
from nvvm_lsp.ir.attributes import (
    ArrayAttr,
    Attribute,
    DialectAttr,
    ElementsAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRef,
)
from nvvm_lsp.ir.elements import UndecodableError, decode, scalar_width, varies
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, is_vague, shape_of, with_element
from nvvm_lsp.ir.types import (
    INDEX,
    ArrayType,
    DialectType,
    FloatType,
    IntegerType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from nvvm_lsp.ir.wording import code_list, counted

family = Family(effects=[effects.Computes()])

CONSTANT_TYPE = Rule(
    "mlir/llvm-constant-type",
    "A constant's value does not fit its result type. An integer needs an integer type: from MLIR 24 on its own, "
    "and before that of any width. A float needs "
    "its own type, or an integer as wide, which gets its bits. `dense<...>` needs a vector or an array with as many "
    "elements, a string an array of i8, and `[...]` a struct, or an array of structs. A float without a type is an "
    "f64.",
    given="",
    wrong="%one = llvm.mlir.constant(1.0) : f32",
    right="%one = llvm.mlir.constant(1.0 : f32) : f32",
)

_NO_ADDRESS = ("#llvm.zero", "#llvm.undef", "#llvm.poison")
KEYWORD_CONSTANTS = {
    "llvm.mlir.undef": "undef",
    "llvm.mlir.poison": "poison",
    "llvm.mlir.zero": "zeroinitializer",
    "llvm.mlir.none": "none",
}

constant = family.op(
    "llvm.mlir.constant", "A number, a string, or with `dense<...>` a vector or an array. Null is `llvm.mlir.zero`."
)
keyword = family.ops(
    {
        "llvm.mlir.undef": "A value whose bits may differ at each use. Prefer `llvm.mlir.poison`.",
        "llvm.mlir.poison": "A placeholder, as for an aggregate yet to be filled. To depend on it is undefined.",
        "llvm.mlir.zero": "The value of any type whose bits are all zero; for a pointer, null.",
        "llvm.mlir.none": "The token that stands for no token.",
    }
)


@constant.rule
def _check_constant(op: Statement) -> Findings:
    value, (type_, span) = op.attributes["value"], op.result
    if isinstance(value, StringAttr):
        if fault := string_fault(value, type_):
            yield CONSTANT_TYPE.at(span, fault[0], fix=fault[1], safe=False)
    elif not is_vague(value) and (message := next(_faults(value, type_, op.release), None)):
        number = value.value if isinstance(value, IntegerAttr | FloatAttr) else None
        # The same number, where it can be written in the result's type.
        retyped = isinstance(type_, FloatType) and (isinstance(value, IntegerAttr) or isinstance(number, float))
        fits = retyped and number is not None and abs(number) < 1e15 and "e" not in repr(float(number))
        yield CONSTANT_TYPE.at(op.span_of("value"), message, fix=f"{float(number or 0)} : {type_}" if fits else None)
    elif op.release >= 24:
        yield from _check_exact_type(op, value, type_)


def _check_exact_type(op: Statement, value: Attribute, type_: Type) -> Findings:
    if not isinstance(value, IntegerAttr | ElementsAttr) or is_vague(value.type):
        return
    while isinstance(type_, ArrayType):
        type_ = type_.element
    source, wanted, span = element_of(value.type), element_of(type_), op.span_of("value")
    if isinstance(source, FloatType):  # new only for a scalable vector
        yield from (CONSTANT_TYPE.at(span, message) for message in _float_faults(source, wanted))
    elif source != wanted and (isinstance(source, IntegerType) or source == INDEX):
        message = f"from MLIR 24 on, the value's type must be the constant's: {wanted}, not {source}"
        yield CONSTANT_TYPE.at(span, message, fix=_retyped(value, wanted) if isinstance(wanted, IntegerType) else None)


def _retyped(value: IntegerAttr | ElementsAttr, wanted: IntegerType) -> str | None:
    """The text for the numbers that earlier releases make of the value."""
    source = element_of(value.type)

    def converted(number: int | float) -> str:
        text = constant_value(IntegerAttr(int(number), source), wanted).text
        return text if wanted.width > 1 else str(text != "0").lower()

    if isinstance(value, IntegerAttr):
        return converted(value.value) + f" : {wanted}" * (wanted.width > 1)
    try:
        elements = decode(value)
    except UndecodableError:
        return None
    if elements.is_splat:
        body = converted(elements.numbers[0])
    elif scalar_width(source) == wanted.width:
        body = value.body
    elif value.kind == "dense" and '"' not in value.body and "//" not in value.body:
        numbers = map(converted, elements.numbers)
        body = re.sub(r"(?:-\s*)?\w+", lambda _: next(numbers), value.body)
    else:
        return None
    return f"{value.kind}<{body}> : {with_element(value.type, wanted)}"


def _faults(value: Attribute, type_: Type, release: int) -> Iterator[str]:
    if isinstance(type_, StructType):
        yield from _struct_faults(value, type_)
    elif isinstance(type_, DialectType) and type_.name == "llvm.target":
        yield "a target's own type has no constants but `llvm.mlir.zero`"
    elif isinstance(value, IntegerAttr):
        if not isinstance(type_, IntegerType):
            advice = {VectorType: "; fill a vector with `dense<...>`", PointerType: "; null is `llvm.mlir.zero`"}
            yield f"`{value}` is an integer, so it cannot be a constant of type {type_}{advice.get(type(type_), '')}"
    elif isinstance(value, FloatAttr):
        yield from _float_faults(value.type, type_)
    elif isinstance(value, ElementsAttr):
        yield from _element_faults(value, type_)
    elif isinstance(value, ArrayAttr):
        yield from _list_faults(value, type_, release)
    else:
        yield f"a constant is a number, a string, `dense<...>` or `[...]`, not `{value}`"


def _float_faults(source: Type, type_: Type) -> Iterator[str]:
    if isinstance(type_, FloatType) and type_ != source:
        yield f"the value is of type {source}, but the constant of type {type_}"
    if isinstance(type_, IntegerType) and isinstance(source, FloatType) and type_.width != source.width:
        yield f"the bits of {source} make an i{source.width}, not {type_}"


def _struct_faults(value: Attribute, struct: StructType) -> Iterator[str]:
    if not isinstance(value, ArrayAttr) or len(value.items) != len(struct.fields):
        yield f"a constant of type {struct} is `[...]` with {counted(len(struct.fields), 'number')}"
        return
    for item, field in zip(value.items, struct.fields, strict=True):
        if not isinstance(field, IntegerType | FloatType) and str(field) != "index":
            yield f"a constant struct can hold only integers and floats, not {field}"
        if not is_vague(item) and not (isinstance(item, IntegerAttr | FloatAttr) and item.type == field):
            yield f"this member of the struct is a number of type {field}, not `{item}`"


def _element_faults(literal: ElementsAttr, type_: Type) -> Iterator[str]:
    if is_vague(literal.type):
        return
    count, inner = 1, type_
    while isinstance(inner, ArrayType):
        count, inner = count * inner.count, inner.element
    if isinstance(inner, VectorType) and inner.scalable:
        if varies(literal):
            yield "all elements of a scalable vector must be the same"
        return
    if not isinstance(type_, ArrayType | VectorType):
        yield f"`{literal.kind}<...>` makes a vector or an array, not {type_}"
    count *= inner.count if isinstance(inner, VectorType) else 1
    given = math.prod(size or 0 for size in shape_of(literal.type) or ())
    if given != count:
        yield f"the value has {counted(given, 'element')}, but {type_} has {count}"
    source, scalar = element_of(literal.type), element_of(inner)
    if isinstance(source, FloatType):
        yield from _float_faults(source, scalar)
    elif isinstance(source, IntegerType) and not isinstance(scalar, IntegerType):
        yield f"the value's elements are integers, but those of {type_} are not"


def _list_faults(value: ArrayAttr, type_: Type, release: int) -> Iterator[str]:
    if not isinstance(type_, ArrayType):
        yield f"`[...]` makes a struct or an array, not {type_}; a vector's value is `dense<[...]>`"
        return
    if len(value.items) != type_.count:
        yield f"the list has {counted(len(value.items), 'element')}, but {type_} has {type_.count}"
    element = type_.element
    if isinstance(element, PointerType) and release >= 24:
        for item in value.items:
            if (
                not (isinstance(item, SymbolRef) and len(item.path) == 1)
                and str(item) not in _NO_ADDRESS
                and not is_vague(item)
            ):
                yield f"a pointer in a list is a symbol, or {code_list(_NO_ADDRESS)}, not `{item}`"
        return
    if not isinstance(element, ArrayType | StructType):
        yield f"`[...]` is for an array of structs; write an array of {element} as `dense<[...]>`"
    for item in value.items:
        if is_vague(item) or (isinstance(item, DialectAttr) and item.name in ("llvm.zero", "llvm.undef")):
            continue
        if not isinstance(item, ArrayAttr):
            yield f"an element of type {element} is `[...]`, `#llvm.zero` or `#llvm.undef`, not `{item}`"
        elif isinstance(element, ArrayType):
            yield from _list_faults(item, element, release)
        elif len(item.items) != member_count(element):
            yield f"`{item}` has {counted(len(item.items), 'member')}, but {element} has {member_count(element)}"


def value_with_addresses(emit: Emitter, value: Attribute, type_: Type) -> LlvmValue:
    """Like `constant_value`, but a symbol stands for its address."""
    if isinstance(value, SymbolRef):
        return LlvmValue(type_, emit.name_of(emit.referenced(value)))
    if isinstance(value, ArrayAttr) and len(value.items) == member_count(type_):
        members = zip(value.items, member_types(type_), strict=True)
        return aggregate(type_, [value_with_addresses(emit, *member) for member in members])
    return constant_value(value, type_)


@constant.lowering
def _lower_constant(op: Statement, emit: Emitter) -> None:
    emit.define(value_with_addresses(emit, op.attributes["value"], emit.result_type))


@keyword.lowering
def _lower_keyword(op: Statement, emit: Emitter) -> None:
    emit.define(LlvmValue(emit.result_type, KEYWORD_CONSTANTS[op.name]))
