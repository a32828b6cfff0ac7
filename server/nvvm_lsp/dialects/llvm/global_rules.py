"""The rules on globals, aliases and their addresses."""

from __future__ import annotations

from nvvm_lsp.dialects.common.functions import body_of
from nvvm_lsp.dialects.common.symbols import defined_here, look_up
from nvvm_lsp.dialects.llvm.linkage import DEFINED, LINKAGE, check_linkage
from nvvm_lsp.dialects.llvm.types import is_storable
from nvvm_lsp.ir.attributes import ArrayAttr, Attribute, ElementsAttr, FloatAttr, IntegerAttr, StringAttr, SymbolRef
from nvvm_lsp.ir.elements import UndecodableError, decode
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.type_facts import is_vague, same_type
from nvvm_lsp.ir.types import I8, ArrayType, DialectType, FloatType, IntegerType, PointerType, Type

GLOBAL = Rule(
    "mlir/llvm-global",
    "A global has a type of the llvm dialect that can lie in memory, and an alignment "
    "that is a power of two. A string's type is an array of as many i8 as it has bytes; no zero is added at its end.",
    wrong='llvm.mlir.global internal constant @name("gemm\\00") : !llvm.array<4 x i8>',
    right='llvm.mlir.global internal constant @name("gemm\\00") : !llvm.array<5 x i8>',
)
INITIALIZER = Rule(
    "mlir/llvm-initializer",
    "A global has either a value or a region. The region returns one value of the global's type, or for an alias a "
    "pointer, and computes it without touching memory or calling anything.",
    wrong="llvm.mlir.global internal @count() : i32 {\n  %0 = llvm.mlir.zero : i64\n  llvm.return %0 : i64\n}",
    right="llvm.mlir.global internal @count() : i32 {\n  %0 = llvm.mlir.zero : i32\n  llvm.return %0 : i32\n}",
)
ADDRESS_SPACE = Rule(
    "mlir/llvm-address-space",
    "The address of a global is a pointer in that global's `addr_space`. Use `llvm.addrspacecast` for a generic one.",
    wrong="llvm.mlir.global internal @tile() {addr_space = 3 : i32} : f32\n"
    "llvm.func @f() {\n  %p = llvm.mlir.addressof @tile : !llvm.ptr\n  llvm.return\n}",
    right="llvm.mlir.global internal @tile() {addr_space = 3 : i32} : f32\n"
    "llvm.func @f() {\n  %p = llvm.mlir.addressof @tile : !llvm.ptr<3>\n  llvm.return\n}",
)

_WITH_EFFECTS = {f"llvm.{name}" for name in ("load", "store", "alloca", "call", "atomicrmw", "cmpxchg", "fence")}


def _check_type(op: Statement, attribute: str) -> Findings:
    type_ = op.type_attribute(attribute)
    if not is_storable(type_):
        yield GLOBAL.at(
            op.span_of(attribute), f"a global needs a type of the llvm dialect that has a size, not {type_}"
        )


def string_fault(text: StringAttr, type_: Type) -> tuple[str, str] | None:
    """The message and the right type, where the string does not have this type."""
    wanted = ArrayType(len(text.data), I8)
    bytes_ = isinstance(type_, ArrayType) and isinstance(type_.element, IntegerType) and type_.element.width == 8
    if is_vague(type_) or (bytes_ and isinstance(type_, ArrayType) and type_.count == wanted.count):
        return None
    return f"this string is {wanted}, not {type_}", str(wanted)


def _is_zero(number: int | float, type_: Type) -> bool:
    negative_zero = isinstance(type_, FloatType) and isinstance(number, int) and number == 1 << type_.width - 1
    return not number or negative_zero


def _may_be_zero(value: Attribute) -> bool:
    match value:
        case IntegerAttr() | FloatAttr():
            return _is_zero(value.value, value.type)
        case ArrayAttr(items):
            return all(map(_may_be_zero, items))
        case ElementsAttr():
            try:
                elements = decode(value)
            except UndecodableError:
                return True
            return all(_is_zero(number, elements.scalar) for number in set(elements.numbers))
    return is_vague(value)


def check_variable(op: Statement) -> Findings:
    yield from _check_type(op, "global_type")
    type_, value, linkage = op.type_attribute("global_type"), op.attributes.get("value"), op.case("linkage")
    if isinstance(value, StringAttr) and (fault := string_fault(value, type_)):
        yield GLOBAL.at(op.span_of("global_type"), fault[0], fix=fault[1], safe=False)
    if value is not None and isinstance(type_, DialectType) and type_.name == "llvm.target":
        yield GLOBAL.at(op.span_of("value"), "a global of a target's own type has no value but `llvm.mlir.zero`")
    if linkage == "common" and value is not None and not _may_be_zero(value):
        yield LINKAGE.at(op.span_of("value"), "a global with `common` linkage must start as the number zero")
    if linkage == "appending" and not isinstance(type_, ArrayType) and not is_vague(type_):
        yield LINKAGE.at(op.span_of("linkage"), f"`appending` linkage is for an array, not for {type_}")
    if op.has("alignment") and (op.integer("alignment") % (1 << 64)).bit_count() != 1:
        yield GLOBAL.at(op.span_of("alignment"), f"an alignment is a power of two, not {op.integer('alignment')}")


def check_linker_hints(op: Statement) -> Findings:
    """They speak of an object file's sections and addresses, so PTX has no place for them."""
    if op.release < 24:
        return
    if op.attributes.get("associated") == SymbolRef((op.string("sym_name"),)):
        yield GLOBAL.at(op.span_of("associated"), "a global cannot be associated with itself")
    if (ranges := op.find("absolute_symbol", ArrayAttr)) and not any(map(is_vague, ranges.items)):
        types = [bound.type for bound in ranges.items if isinstance(bound, IntegerAttr)]
        if not types or len(types) != len(ranges.items) or types[::2] != types[1::2]:
            message = "`absolute_symbol` lists one or more ranges, each as two integers of one type"
            yield GLOBAL.at(op.span_of("absolute_symbol"), message)


def check_alias(op: Statement) -> Findings:
    yield from _check_type(op, "alias_type")
    yield from check_linkage(op, "an alias", (*DEFINED, "available_externally"))


def _returned(symbol: Operation) -> Statement | None:
    """The valid `llvm.return` that ends its initializer."""
    body = body_of(symbol)
    last = body.operations[-1].statement if body and body.closed and body.operations else None
    return last if last and last.is_valid and last.name == "llvm.return" else None


def check_initializer(symbol: Operation) -> Findings:
    op, body, last = symbol.statement, body_of(symbol), _returned(symbol)
    if body is None or not body.operations:
        if op.name == "llvm.mlir.alias" or body is not None:
            yield INITIALIZER.at(op.name_span, "the region is empty; it must return a value")
        return
    if last is None:
        return
    related = [Related(body.operations[-1], last.name_span, "it ends here")]
    found = last.operands[0].type if last.operands else None
    if op.name == "llvm.mlir.alias":
        if not isinstance(found, PointerType) and not is_vague(found):
            yield INITIALIZER.at(
                op.name_span, f"the region returns {found or 'nothing'}, not a pointer", related=related
            )
    elif found is None or not same_type(found, op.type_attribute("global_type")):
        message = f"the global is {op.type_attribute('global_type')}, but its region returns {found or 'nothing'}"
        yield INITIALIZER.at(op.name_span, message, related=related)
    elif op.has("value"):
        yield INITIALIZER.at(op.span_of("value"), "a global has either a value or a region, not both")
    for inner in body.operations:
        if inner.statement.kind is Kind.KNOWN and inner.name in _WITH_EFFECTS:
            related = [Related(inner, inner.statement.name_span, "this op")]
            message = f"no code runs to initialize a global, so its region cannot hold `{inner.name}`"
            yield INITIALIZER.at(op.name_span, message, related=related)


def check_address(op: Operation) -> Findings:
    kinds = ("llvm.mlir.global", "llvm.func", "llvm.mlir.alias", "llvm.mlir.ifunc")
    symbol = yield from look_up(op, "global_name", *kinds)
    if symbol is None:
        return
    wanted: Type | None = None
    if symbol.name == "llvm.mlir.global":
        wanted = PointerType(symbol.statement.integer("addr_space"))
    elif symbol.name == "llvm.mlir.alias" and (last := _returned(symbol)) and last.operands:
        wanted = last.operands[0].type
    found, span = op.statement.result
    if isinstance(wanted, PointerType) and isinstance(found, PointerType) and found != wanted:
        message = f"`{op.statement.attributes['global_name']}` is in address space {wanted.space}, so this is {wanted}"
        yield ADDRESS_SPACE.at(span, f"{message}, not {found}", fix=str(wanted), related=[defined_here(symbol)])
