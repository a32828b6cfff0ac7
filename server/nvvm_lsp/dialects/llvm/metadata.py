"""Free-form LLVM metadata, from MLIR 23 on: the `#llvm.md_*` attributes, and the ops that hold them."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.constants import value_with_addresses
from nvvm_lsp.ir.attributes import ArrayAttr, Attribute, DialectAttr, FloatAttr, IntegerAttr, StringAttr, quoted
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import METADATA, PointerType
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.reader import Reader

family = Family(effects=[])

named = family.op(
    "llvm.named_metadata",
    "A list of metadata nodes under a name of the module. Only those whose names start with `nvvm.` bear on PTX.",
)
as_value = family.op("llvm.mlir.metadata_as_value", "Metadata as an argument for `llvm.call_intrinsic`.")
as_value.effects(effects.Computes())


@family.literal_syntax("#llvm.md_node")
def _read_node(reader: Reader) -> Attribute:
    start = reader.start
    if reader.language.catalog.attribute("llvm.md_node") is None:
        reader.reject("the llvm dialect has no attribute `md_node`", reader.since(reader.previous_start))
    operands = ArrayAttr(tuple(reader.enclosed("<", reader.attribute)))
    return DialectAttr("llvm.md_node", (("operands", operands),), reader.text[slice(*reader.since(start))])


@family.literal_rule("#llvm.func_metadata")
def _check_attachment(value: DialectAttr, span: Span) -> Findings:
    """Lowering leaves these out, since nothing on the way to PTX reads them."""
    if isinstance(name := value["metadataName"], StringAttr) and name.value in ("", "dbg", "prof"):
        yield rules.INVALID_LITERAL.at(span, "a function's metadata needs a name, and one other than `dbg` or `prof`")


def _constant(emit: Emitter, value: Attribute) -> LlvmValue:
    match value:
        case DialectAttr("llvm.md_const") if isinstance(number := value["value"], IntegerAttr | FloatAttr):
            return value_with_addresses(emit, number, emit.convert(number.type))
        case DialectAttr("llvm.md_func" | "llvm.md_global_value"):
            symbol = emit.referenced(value["value"]).statement
            space = symbol.integer("addr_space") if symbol.name == "llvm.mlir.global" else 0
            return value_with_addresses(emit, value["value"], PointerType(space))
        case DialectAttr("llvm.md_null"):
            return LlvmValue(PointerType(value["addressSpace"]), "null")
        case DialectAttr("llvm.md_addrspacecast"):
            pointer = PointerType(value["addressSpace"])
            return LlvmValue(pointer, f"addrspacecast ({_constant(emit, value['arg'])} to {type_text(pointer)})")
    raise CannotLowerError(f"`{value}` is no metadata that LLVM has")


def _text(emit: Emitter, value: Attribute) -> str:
    match value:
        case DialectAttr("llvm.md_node"):
            return emit.metadata(f"!{{{', '.join(_text(emit, item) for item in value['operands'].items)}}}")
        case DialectAttr("llvm.md_string"):
            return f"!{quoted(value['value'].value)}"
    return str(_constant(emit, value))


@named.lowering
def _lower_named(op: Statement, emit: Emitter) -> None:
    name = op.string("metadata_name")
    if name.startswith("nvvm.") and name.isascii() and name.replace(".", "_").isidentifier():
        nodes = (_text(emit, node) for node in op.attribute("nodes", ArrayAttr).items)
        emit.top_level(f"!{name} = !{{{', '.join(nodes)}}}")


@as_value.lowering
def _lower_as_value(op: Statement, emit: Emitter) -> None:
    emit.define(LlvmValue(METADATA, _text(emit, op.attributes["metadata"])))
