"""Buffers that belong to a module."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.constants import constant_value
from nvvm_lsp.dialects.common.memrefs import dimensions, from_pointer, memref_type
from nvvm_lsp.dialects.common.symbols import defined_here, look_up
from nvvm_lsp.dialects.common.visibility import check_symbol_place, check_visibility
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import UNIT, Attribute, ElementsAttr, StringAttr, SymbolRef, TypeAttr
from nvvm_lsp.ir.element_faults import elements_fault
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    address_space,
    element_of,
    is_vague,
    same_type,
    shape_of,
)
from nvvm_lsp.ir.types import ArrayType, MemRefType, PointerType, TensorType, Type
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.rules import INVALID_LITERAL
from nvvm_lsp.syntax.tokens import HASH

family = Family()

GLOBAL_DEFINITION = Rule(
    "mlir/memref-global",
    "A `memref.global` has a static shape. Its initial value is `uninitialized`, or "
    "elements of its own shape and type.",
    wrong='memref.global "private" @tile : memref<?x32xf16, 3>',
    right='memref.global "private" @tile : memref<64x32xf16, 3>',
)
GLOBAL_TYPE = Rule(
    "mlir/memref-global-type",
    "`memref.get_global` gives exactly the type that the global has, memory space included.",
    wrong="memref.global @tile : memref<32xf16, 3>\n%tile = memref.get_global @tile : memref<32xf16>",
    right="memref.global @tile : memref<32xf16, 3>\n%tile = memref.get_global @tile : memref<32xf16, 3>",
)

global_ = family.op(
    "memref.global",
    "A buffer that lives as long as the module. In shared memory each block has a copy of its own, which cannot have "
    "an initial value. A public one with no `=` is only declared; with size 0 in shared memory, that is the dynamic "
    "shared memory of the launch.",
)
global_.rule(check_visibility)
global_.context_rule(check_symbol_place)
get_global = family.op("memref.get_global", "The memref of a `memref.global`.")

global_.effects()
get_global.effects(effects.Computes())


@family.directive("GlobalMemrefOpTypeAndInitialValue")
def _parse_type_and_initial_value(p: OpParser, type_name: str, value_name: str) -> None:
    reader, (type_, span) = p.reader, p.type()
    p.set(type_name, TypeAttr(type_), span)
    if not p.accept("="):
        return
    start = reader.start
    value: Attribute
    if p.accept("uninitialized"):
        value = UNIT
    elif reader.kind == HASH:
        value = reader.attribute()
    elif any(map(p.at, ("dense", "dense_resource", "sparse"))):
        kind = reader.advance()
        if not p.at("<"):
            reader.fail()
        body, tensor = reader.bracketed_text()[1:-1], TensorType(shape_of(type_), element_of(type_))
        is_static = tensor.shape is not None and None not in tensor.shape  # else the rule speaks of the type
        if is_static and (fault := elements_fault(kind, body, tensor)):
            raise SyntaxFault(INVALID_LITERAL.at(reader.since(start), fault))
        value = ElementsAttr(kind, body, tensor)
    else:
        reader.fail()
    p.set(value_name, value, reader.since(start))


@global_.rule
def _check_global(op: Statement) -> Findings:
    type_, value = op.type_attribute("type"), op.attributes.get("initial_value", UNIT)
    if not isinstance(type_, MemRefType):
        return
    if type_.shape is None or None in type_.shape:
        yield GLOBAL_DEFINITION.at(op.span_of("type"), f"a global needs a static shape, which {type_} does not have")
    if value == UNIT or is_vague(value) or is_vague(type_):
        return
    if not isinstance(value, ElementsAttr):
        message = f"the initial value must be `uninitialized` or `dense<...>`, not `{value}`"
        yield GLOBAL_DEFINITION.at(op.span_of("initial_value"), message)
    elif shape_of(value.type) != type_.shape or not same_type(element_of(value.type), type_.element):
        message = f"the initial value is {value.type}, but needs the shape and element type of {type_}"
        yield GLOBAL_DEFINITION.at(op.span_of("initial_value"), message)


def storage_type(emit: Emitter, memref: MemRefType) -> Type:
    """The nested arrays that hold a memref of static shape."""
    storage = emit.convert(memref.element)
    for size in reversed(dimensions(memref)):
        storage = ArrayType(size or 0, storage)
    return storage


def space_of(memref: MemRefType) -> int:
    space = address_space(memref)
    if space is None:
        raise CannotLowerError(f"the memory space of {memref} is not one of NVPTX's")
    return space


@global_.lowering
def _lower_global(op: Statement, emit: Emitter) -> None:
    memref = op.type_attribute("type")
    if not isinstance(memref, MemRefType) or memref.layout is not None:
        raise CannotLowerError(f"a global needs the row-major layout, which {memref} does not have")
    storage, space = storage_type(emit, memref), space_of(memref)
    value, visibility = op.attributes.get("initial_value"), op.find("sym_visibility", StringAttr)
    public = visibility is None or visibility.value == "public"
    if isinstance(value, ElementsAttr):
        if space not in (GENERIC, GLOBAL, CONSTANT):
            raise CannotLowerError("only global and constant memory can have an initial value; store it in the kernel")
        linkage, contents = "" if public else "private", constant_value(value, storage).text
    elif public:
        linkage, contents = ("external", "") if value is None else ("", "undef")
    else:
        linkage, contents = "private", "undef"
    words = [linkage, f"addrspace({space})" * bool(space), "constant" if op.flag("constant") else "global"]
    definition = " ".join(filter(None, [*words, type_text(storage), contents]))
    alignment = f", align {op.integer('alignment')}" if op.has("alignment") else ""
    emit.top_level(f"{emit.name_of(emit.operation)} = {definition}{alignment}")


@get_global.context_rule
def _check_get_global_in_context(op: Operation) -> Findings:
    symbol = yield from look_up(op, "name", "memref.global")
    result = op.statement.result
    if symbol and not same_type(wanted := symbol.statement.type_attribute("type"), result.type):
        message = f"`{op.statement.attributes['name']}` is {wanted}, not {result.type}"
        yield GLOBAL_TYPE.at(result.span, message, fix=str(wanted), related=[defined_here(symbol)])


@get_global.lowering
def _lower_get_global(op: Statement, emit: Emitter) -> None:
    memref, name = memref_type(op), emit.name_of(emit.referenced(op.attribute("name", SymbolRef)))
    emit.define(from_pointer(emit, memref, LlvmValue(PointerType(space_of(memref)), name)))
