"""Global variables and aliases, and their addresses."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.functions import body_of
from nvvm_lsp.dialects.common.visibility import check_symbol_place, check_visibility
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm import global_rules
from nvvm_lsp.dialects.llvm.constants import value_with_addresses
from nvvm_lsp.dialects.llvm.flags import alignment_suffix
from nvvm_lsp.dialects.llvm.initializers import evaluate
from nvvm_lsp.dialects.llvm.linkage import check_comdat, linkage_keywords, read_linkage
from nvvm_lsp.dialects.nvvm.managed import annotate_managed, check_managed
from nvvm_lsp.ir.attributes import EnumAttr, StringAttr, TypeAttr, quoted
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I8, ArrayType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

variable = family.op(
    "llvm.mlir.global",
    "A variable of the module. `addr_space` says where it lies: 0 or 1 in global memory, 4 in constant memory, 3 in "
    "shared memory, once for each block and with no initial value. An external array of size 0 in shared memory stands "
    "for the launch's dynamic shared memory.",
)
alias = family.op(
    "llvm.mlir.alias", "A second name for the address that its region returns. PTX has them for functions."
)
address = family.op("llvm.mlir.addressof", "The address of a global, in that global's address space, or of a function.")

(variable | alias).effects()
address.effects(effects.Computes())
variable.rule(global_rules.check_variable)
variable.rule(global_rules.check_linker_hints)
variable.rule(check_managed)
alias.rule(global_rules.check_alias)
(variable | alias).context_rule(global_rules.check_initializer)
(variable | alias).context_rule(check_symbol_place)
(variable | alias).rule(check_visibility)
variable.context_rule(check_comdat)
address.context_rule(global_rules.check_address)


def _read_keywords(p: OpParser) -> None:
    read_linkage(p)
    p.optional_case("visibility_")
    span = p.reader.span
    if p.release < 24:
        p.flag("thread_local", "thread_local_")
    elif p.accept("thread_local"):
        p.set("tls_mode", EnumAttr(("generaldynamic",)), span)
        if p.accept("("):
            p.case("tls_mode")
            p.expect(")")
    p.optional_case("unnamed_addr")


def _thread_local(op: Statement) -> str:
    """The mode only tells a linker how to find the variable."""
    return "thread_local" * (bool(op.case("tls_mode")) if op.release >= 24 else op.has("thread_local_"))


variable.form("`internal` $sym_name `(` `)` attr-dict `:` $global_type")


@variable.syntax
def _parse_variable(p: OpParser) -> None:
    reader = p.reader
    _read_keywords(p)
    p.flag("constant")
    p.attribute("sym_name")
    p.expect("(")
    if not p.at(")"):
        p.attribute("value")
    p.expect(")")
    if p.accept("comdat"):
        p.expect("(")
        p.attribute("comdat")
        p.expect(")")
    p.attribute_dictionary()
    value = p.attributes.get("value")
    if p.accept(":"):
        p.attribute("global_type")
        if p.at("{"):
            p.region("initializer")
    elif isinstance(value, StringAttr):
        p.set("global_type", TypeAttr(ArrayType(len(value.data), I8)))
    else:
        reader.reject("this global needs `: type` at its end; only a string implies its type", p.name_span)


@variable.lowering
def _lower_variable(op: Statement, emit: Emitter) -> None:
    type_, value = emit.convert(op.type_attribute("global_type")), op.attributes.get("value")
    words, initializer = linkage_keywords(op), body_of(emit.operation)
    if op.case("linkage") == "extern_weak" or (op.case("linkage") == "external" and not initializer and value is None):
        contents, words = "", ["external"] * (op.case("linkage") == "external") + words
    elif initializer is not None:
        contents = evaluate(initializer, emit).text
    elif value is not None:
        contents = value_with_addresses(emit, value, type_).text
    else:
        contents = "zeroinitializer" if op.case("linkage") == "common" else "undef"
    words += [
        _thread_local(op),
        op.case("unnamed_addr"),
        f"addrspace({op.integer('addr_space')})" * op.flag("addr_space"),
        "externally_initialized" * op.has("externally_initialized"),
        "constant" if op.has("constant") else "global",
        type_text(type_),
        contents,
    ]
    section = f", section {quoted(op.string('section'))}" if op.has("section") else ""
    emit.top_level(f"{emit.name_of(emit.operation)} = {' '.join(filter(None, words))}{section}{alignment_suffix(op)}")
    annotate_managed(op, emit)


alias.form("`internal` $sym_name attr-dict `:` $alias_type $initializer")


@alias.syntax
def _parse_alias(p: OpParser) -> None:
    _read_keywords(p)
    p.attribute("sym_name")
    p.attribute_dictionary()
    p.expect(":")
    p.attribute("alias_type")
    p.region("initializer")


@alias.lowering
def _lower_alias(op: Statement, emit: Emitter) -> None:
    words = [*linkage_keywords(op), _thread_local(op), op.case("unnamed_addr"), "alias"]
    target, type_ = evaluate(emit.operation.body("initializer"), emit), emit.convert(op.type_attribute("alias_type"))
    emit.top_level(f"{emit.name_of(emit.operation)} = {' '.join(filter(None, words))} {type_text(type_)}, {target}")


@address.lowering
def _lower_address(op: Statement, emit: Emitter) -> None:
    emit.define(value_with_addresses(emit, op.attributes["global_name"], emit.result_type))
