"""The objects that addresses point into: globals, allocations and arguments."""

from __future__ import annotations

from typing import Literal

from nvvm_lsp.checks.function import Function, is_function, is_kernel
from nvvm_lsp.dialects.common.functions import attributes_of
from nvvm_lsp.dialects.gpu.attributions import workgroup_count
from nvvm_lsp.ir.attributes import DictionaryAttr, IntegerAttr, StringAttr, SymbolRef, TypeAttr
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.sizes import Layout, buffer_layout, layout_of
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, GLOBAL, LOCAL, PARAMETER, SHARED, address_space, space_number
from nvvm_lsp.ir.types import DialectType, FunctionType, MemRefType, Type

BufferKind = Literal["global", "allocation", "dynamic shared", "argument", "unknown"]
SYMBOL_READERS = {"llvm.mlir.addressof": "global_name", "memref.get_global": "name"}
MBARRIER_BYTES = 8
_INFORMATIVE = {
    *SYMBOL_READERS,
    *("memref.alloc", "memref.alloca", "gpu.alloc", "llvm.alloca", "gpu.dynamic_shared_memory"),
    *("nvgpu.mbarrier.create", "llvm.addrspacecast", "memref.memory_space_cast"),
}
# Of a `gpu.launch`: ids and sizes of blocks and threads, and with a cluster its ids and sizes too.
_LAUNCH_ARGUMENTS, _CLUSTER_ARGUMENTS = 12, 6


class Buffer(Record):
    """Two are equal where they are certainly one object. An argument or unknown buffer may overlap any other."""

    identity: object
    kind: BufferKind = field(compare=False)
    op: Operation = field(compare=False)  # where it is defined
    span: Span = field(compare=False)
    name: str = field(compare=False)  # `@tile` or `%tile`
    space: int = field(compare=False)  # where it really lies; GENERIC if that is not known
    alignment: int = field(default=1, compare=False)  # what is guaranteed, in bytes
    size: int | None = field(default=None, compare=False)

    @property
    def is_known(self) -> bool:
        return self.kind not in ("argument", "unknown")

    def note(self, message: str = "") -> Related:
        return Related(self.op, self.span, message or f"`{self.name}` is defined here")


def buffer_of(value: Value) -> Buffer:
    """The buffer that a value starts. The value must not be derived from another address."""
    op, space = value.defined_by, _space_of(value.type)
    if op is None:
        return _argument(value, space)
    statement = op.statement
    if statement.name in SYMBOL_READERS:
        reference = statement.find(SYMBOL_READERS[statement.name], SymbolRef)
        symbol = op.resolve(reference) if reference else None
        if symbol and (found := global_buffer(symbol)):
            return found
    if statement.name == "gpu.dynamic_shared_memory":
        return Buffer("dynamic shared", "dynamic shared", op, value.binding.span, value.name, SHARED, 16)
    if statement.name in ("memref.alloc", "memref.alloca", "gpu.alloc") and isinstance(value.type, MemRefType):
        home = LOCAL if statement.name == "memref.alloca" else GLOBAL
        return _allocation(value, space or home, buffer_layout(value.type), stated_alignment(statement))
    if statement.name == "llvm.alloca":
        element = layout_of(statement.type_attribute("elem_type"))
        return _allocation(value, LOCAL, None, stated_alignment(statement) or (element.alignment if element else 1))
    if statement.name == "nvgpu.mbarrier.create" and isinstance(value.type, DialectType):
        return _allocation(value, space, Layout(MBARRIER_BYTES * value.type["num_barriers"], MBARRIER_BYTES), 0)
    return _unknown(value, space)


def has_known_buffers(function: Function) -> bool:
    """Whether any pointer can be traced to a size, an alignment or a space that its own type does not give."""
    op, first = function.op, first_attribution(function.op)
    if op.name == "gpu.launch" or op.statement.has("arg_attrs") or not _INFORMATIVE.isdisjoint(function.ops):
        return True
    return first is not None and len(op.regions[0].blocks[0].arguments) > first


def global_buffer(symbol: Operation) -> Buffer | None:
    statement = symbol.statement
    if not statement.is_valid or statement.name not in ("llvm.mlir.global", "memref.global"):
        return None
    if statement.name == "llvm.mlir.global":
        space, layout = statement.integer("addr_space"), layout_of(statement.type_attribute("global_type"))
    else:
        memref = statement.type_attribute("type")
        known = address_space(memref)
        if known is None or not isinstance(memref, MemRefType):
            return None
        space, layout = known, buffer_layout(memref)
    alignment = stated_alignment(statement) or (layout.alignment if layout else 1)
    span, name = statement.span_of("sym_name"), f"@{statement.symbol_name}"
    if space == SHARED and layout and layout.size == 0:  # every such array starts at the launch's bytes
        return Buffer("dynamic shared", "dynamic shared", symbol, span, name, SHARED, alignment)
    size = layout.size if layout and not is_only_declared(symbol) else None
    return Buffer(symbol, "global", symbol, span, name, space or GLOBAL, alignment, size or None)


def is_only_declared(symbol: Operation) -> bool:
    """Whether a global is defined elsewhere. The size in its type is then often a placeholder."""
    statement = symbol.statement
    if statement.name == "memref.global":
        visibility = statement.find("sym_visibility", StringAttr)
        return not statement.has("initial_value") and (visibility is None or visibility.value == "public")
    defined = statement.has("value") or any(region.blocks for region in symbol.regions)
    return not defined and statement.case("linkage") in ("external", "extern_weak")


def stated_alignment(op: Statement) -> int:
    alignment = op.find("alignment", IntegerAttr)
    return max(alignment.value, 0) if alignment else 0


def first_attribution(op: Operation) -> int | None:
    """How many arguments of a `gpu.func`'s or `gpu.launch`'s body come before its buffers."""
    statement = op.statement
    if not statement.is_valid or statement.name not in ("gpu.func", "gpu.launch"):
        return None
    if statement.name == "gpu.launch":
        return _LAUNCH_ARGUMENTS + _CLUSTER_ARGUMENTS * statement.has("clusterSizeX")
    signature = statement.type_attribute("function_type")
    return len(signature.inputs) if isinstance(signature, FunctionType) else None


def _space_of(type_: Type) -> int:
    if isinstance(type_, DialectType) and type_.name == "nvgpu.mbarrier.group":
        return space_number(type_["memorySpace"]) or GENERIC
    return address_space(type_) or GENERIC


def _argument(value: Value, space: int) -> Buffer:
    block = value.block
    owner = block.region.owner if block else None
    if not (block and owner and owner.statement.is_valid and is_function(owner) and block is block.region.blocks[0]):
        return _unknown(value, space)
    position, first = value.position, first_attribution(owner)
    if first is not None and position >= first and isinstance(value.type, MemRefType):
        position, count = position - first, workgroup_count(owner.statement)
        keyword, home = ("workgroup", SHARED) if position < count else ("private", LOCAL)
        stated = attributes_of(owner.statement, position - count * (home == LOCAL), f"{keyword}_attrib_attrs")
        return _allocation(value, home, buffer_layout(value.type), _promised_alignment(stated))
    attributes = attributes_of(owner.statement, position)
    if isinstance(attributes.get("llvm.byval"), TypeAttr):
        space = PARAMETER if is_kernel(owner) else GENERIC
    alignment = _promised_alignment(attributes) or 1
    return Buffer(value.key, "argument", value.owner, value.binding.span, value.name, space, alignment)


def _promised_alignment(attributes: DictionaryAttr) -> int:
    stated = attributes.get("llvm.align")
    return max(stated.value, 0) if isinstance(stated, IntegerAttr) else 0


def _allocation(value: Value, space: int, layout: Layout | None, alignment: int) -> Buffer:
    alignment, size = alignment or (layout.alignment if layout else 1), layout.size if layout else None
    return Buffer(value.key, "allocation", value.owner, value.binding.span, value.name, space, alignment, size)


def _unknown(value: Value, space: int) -> Buffer:
    return Buffer(value.key, "unknown", value.owner, value.binding.span, value.name, space)
