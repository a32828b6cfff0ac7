"""The ops that speak to a linker or a loader: comdats, ifuncs, constructors, and a module's flags and options."""

from __future__ import annotations

from nvvm_lsp.dialects.common.constants import constant_value
from nvvm_lsp.dialects.common.functions import body_of, signature_of
from nvvm_lsp.dialects.common.symbols import defined_here, look_up, look_up_reference
from nvvm_lsp.dialects.common.visibility import check_visibility_from_24
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.constants import value_with_addresses
from nvvm_lsp.dialects.llvm.linkage import DEFINED, LINKAGE, check_linkage
from nvvm_lsp.ir.attributes import ArrayAttr, DialectAttr, IntegerAttr, StringAttr, SymbolRef, quoted
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.types import I32, PointerType

family = Family(effects=[])

LINKER_OP = Rule(
    "mlir/llvm-linker-op",
    "An op for the linker is not well formed. A comdat holds only selectors. The lists of constructors, priorities and "
    "data are equally long. An ifunc's resolver is a function that has a body and returns a pointer.",
    wrong="llvm.func @start() {\n  llvm.return\n}\n"
    "llvm.mlir.global_ctors ctors = [@start], priorities = [], data = [#llvm.zero]",
    right="llvm.func @start() {\n  llvm.return\n}\n"
    "llvm.mlir.global_ctors ctors = [@start], priorities = [0 : i32], data = [#llvm.zero]",
)
# How a flag merges when libdevice is linked in: the module's own value wins.
_OVERRIDE = 4

comdat, options, flags = (family.op(f"llvm.{name}") for name in ("comdat", "linker_options", "module_flags"))
selector = family.op("llvm.comdat_selector")


@(options | flags).context_rule
def _check_linker_op(op: Operation) -> Findings:
    parent = op.parent
    if parent and not op.in_unknown_surroundings and "symbol-table" not in parent.statement.traits:
        yield LINKER_OP.at(op.statement.name_span, f"`{op.name}` belongs directly in a module, not in `{parent.name}`")


@comdat.context_rule
def _check_comdat_in_context(op: Operation) -> Findings:
    for inner in op.body("body").operations:
        if inner.statement.kind is Kind.KNOWN and inner.name != "llvm.comdat_selector":
            related = [Related(inner, inner.statement.name_span, "this op")]
            message = f"a comdat holds only `llvm.comdat_selector`, not `{inner.name}`"
            yield LINKER_OP.at(op.statement.name_span, message, related=related)


@(comdat | options | selector).lowering
def _lower_to_nothing(op: Statement, emit: Emitter) -> None:
    """PTX has no such thing, and LLVM ignores it there too: a symbol's linkage alone decides how it is merged."""


@flags.rule
def _check_flags(op: Statement) -> Findings:
    for flag in op.attribute("flags", ArrayAttr).items:
        if not is_vague(flag) and not (isinstance(flag, DialectAttr) and flag.name == "llvm.mlir.module_flag"):
            yield LINKER_OP.at(op.span_of("flags"), f"a flag is `#llvm.mlir.module_flag<...>`, not `{flag}`")


@flags.lowering
def _lower_flags(op: Statement, emit: Emitter) -> None:
    """Only the `nvvm` flags, such as `nvvm-reflect-ftz`, bear on PTX."""
    for flag in op.attribute("flags", ArrayAttr).items:
        key, value = (flag["key"], flag["value"]) if isinstance(flag, DialectAttr) else (None, None)
        if isinstance(key, StringAttr) and key.value.startswith("nvvm") and isinstance(value, IntegerAttr):
            node = emit.metadata(f"!{{i32 {_OVERRIDE}, !{quoted(key.value)}, {constant_value(value, I32)}}}")
            emit.top_level(f"!llvm.module.flags = !{{{node}}}")


structors = family.ops(["llvm.mlir.global_ctors", "llvm.mlir.global_dtors"])


@structors.context_rule
def _check_structors_in_context(op: Operation) -> Findings:
    statement, name = op.statement, op.name.removeprefix("llvm.mlir.global_")
    functions, priorities, data = (statement.attribute(key, ArrayAttr).items for key in (name, "priorities", "data"))
    for item in data:
        if not isinstance(item, SymbolRef) and str(item) != "#llvm.zero" and not is_vague(item):
            yield LINKER_OP.at(
                statement.span_of("data"), f"an entry of `data` is a symbol or `#llvm.zero`, not `{item}`"
            )
    if not len(functions) == len(priorities) == len(data):
        sizes = f"{len(functions)}, {len(priorities)} and {len(data)}"
        yield LINKER_OP.at(statement.span_of(name), f"`{name}`, `priorities` and `data` differ in length: {sizes}")
    for function in functions:
        if isinstance(function, SymbolRef):
            symbol = yield from look_up_reference(op, function, statement.span_of(name), "llvm.func")
            if symbol and body_of(symbol) is None:
                yield LINKER_OP.at(
                    statement.span_of(name), f"`{function}` needs a body", related=[defined_here(symbol)]
                )


@structors.lowering
def _lower_structors(op: Statement, emit: Emitter) -> None:
    if op.attribute("priorities", ArrayAttr).items:
        raise CannotLowerError("CUDA runs no code when it loads or unloads a module; launch the function as a kernel")


ifunc = family.op("llvm.mlir.ifunc")


(comdat | selector | ifunc).rule(check_visibility_from_24)


@ifunc.context_rule
def _check_ifunc_in_context(op: Operation) -> Findings:
    statement = op.statement
    yield from check_linkage(statement, "an ifunc", DEFINED)
    resolver = yield from look_up(op, "resolver", "llvm.func", "llvm.mlir.alias")
    if resolver is None or resolver.name != "llvm.func":
        return
    span, related = statement.span_of("resolver"), [defined_here(resolver)]
    if body_of(resolver) is None or resolver.statement.case("linkage") == "available_externally":
        yield LINKER_OP.at(span, "a resolver must be defined in this module", related=related)
    if not any(isinstance(one, PointerType) or is_vague(one) for one in signature_of(resolver.statement).results):
        yield LINKER_OP.at(span, "a resolver must return a pointer", related=related)
    wanted, found = PointerType(statement.integer("address_space")), statement.type_attribute("resolver_type")
    if found != wanted and not is_vague(found):
        yield LINKER_OP.at(statement.span_of("resolver_type"), f"this must be {wanted}, not {found}", fix=str(wanted))


@ifunc.lowering
def _lower_ifunc(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError("CUDA's loader cannot run a resolver; call through a function pointer instead")


local_equivalent = family.op("llvm.dso_local_equivalent")


@local_equivalent.context_rule
def _check_local_equivalent_in_context(op: Operation) -> Findings:
    symbol = yield from look_up(op, "function_name", "llvm.func", "llvm.mlir.alias")
    if symbol is not None and symbol.statement.case("linkage") == "extern_weak":
        message = "an `extern_weak` function may be missing, so it has no local equivalent"
        yield LINKAGE.at(op.statement.span_of("function_name"), message, related=[defined_here(symbol)])


@local_equivalent.lowering
def _lower_local_equivalent(op: Statement, emit: Emitter) -> None:
    """PTX has no shared objects, so every function is its own equivalent."""
    emit.define(value_with_addresses(emit, op.attributes["function_name"], emit.result_type))


@family.attribute_rule("llvm.data_layout")
def _check_data_layout(op: Statement, name: str) -> Findings:
    if op.find(name, StringAttr) is None:
        yield LINKER_OP.at(op.span_of(name), f"`{name}` is a string, not `{op.attributes[name]}`")
