"""The `workgroup(...)` and `private(...)` buffers of a `gpu.func` or a `gpu.launch`.

They are the last arguments of the body: first the workgroup buffers, which an attribute counts, then the private ones.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.dialects.common.functions import attributes_of
from nvvm_lsp.dialects.common.memrefs import from_pointer
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.attributes import ArrayAttr, DictionaryAttr, EnumAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, LOCAL, SHARED, address_space, is_vague, strided_layout
from nvvm_lsp.ir.types import ArrayType, MemRefType, PointerType, Type
from nvvm_lsp.syntax.op_parser import Argument, OpParser

ATTRIBUTION = Rule(
    "mlir/gpu-attribution",
    "A `workgroup` or `private` buffer is a ranked memref. If it names a `#gpu.address_space`, that is the one of its "
    "keyword.",
    wrong="""
        gpu.module @kernels {
          gpu.func @step() workgroup(%tile: memref<32xf32, #gpu.address_space<private>>) kernel {
            gpu.return
          }
        }""",
    right="""
        gpu.module @kernels {
          gpu.func @step() workgroup(%tile: memref<32xf32, #gpu.address_space<workgroup>>) kernel {
            gpu.return
          }
        }""",
)
_WORKGROUP_COUNT = "workgroup_attributions"


class Attribution(NamedTuple):
    keyword: str
    position: int  # among those of its keyword
    value: Value


def read_attributions(p: OpParser, *, attributes: bool) -> list[Argument]:
    arguments: list[Argument] = []
    for keyword in ("workgroup", "private"):
        found = p.reader.enclosed("(", lambda: p.argument(attributes=attributes)) if p.accept(keyword) else []
        if keyword == "workgroup":
            p.set(_WORKGROUP_COUNT, IntegerAttr(len(found)))
        if any(argument.attributes for argument in found):
            dictionaries = tuple(argument.attributes or DictionaryAttr(()) for argument in found)
            p.set(f"{keyword}_attrib_attrs", ArrayAttr(dictionaries))
        arguments += found
    return arguments


def workgroup_count(op: Statement) -> int:
    count = op.find(_WORKGROUP_COUNT, IntegerAttr)
    return max(count.value, 0) if count else 0


def attributions_of(op: Operation, first: int) -> Iterator[Attribution]:
    """`first` is the number of the body's arguments that come before them."""
    shared = workgroup_count(op.statement)
    for position, value in enumerate(op.regions[0].blocks[0].arguments[first:]):
        in_workgroup = position < shared
        yield Attribution(*(("workgroup", position) if in_workgroup else ("private", position - shared)), value)


def check_attributions(op: Operation, first: int) -> Findings:
    for keyword, _, value in attributions_of(op, first):
        type_, span = value.type, value.binding.span if value.owner is op else op.statement.name_span
        space = type_.space if isinstance(type_, MemRefType) else None
        if not (isinstance(type_, MemRefType) and type_.shape is not None) and not is_vague(type_):
            yield ATTRIBUTION.at(span, f"a `{keyword}` buffer is a ranked memref, not {type_}")
        if isinstance(space, EnumAttr) and space.definition == "gpu.address_space" and space.cases != (keyword,):
            yield ATTRIBUTION.at(span, f"a `{keyword}` buffer lies in `#gpu.address_space<{keyword}>`, not `{space}`")


def shared_buffer(emit: Emitter, stem: str, type_: Type, alignment: int = 0) -> LlvmValue:
    """A new variable in shared memory."""
    name = emit.fresh_name(stem)
    aligned = f", align {alignment}" * bool(alignment)
    emit.top_level(f"{name} = internal addrspace({SHARED}) global {type_text(type_)} undef{aligned}")
    return LlvmValue(PointerType(SHARED), name)


def lower_attributions(emit: Emitter, function_name: str, first: int) -> list[LlvmValue]:
    """The memrefs for the current op's buffers."""
    memrefs = []
    for keyword, position, value in attributions_of(emit.operation, first):
        memref = value.type
        assert isinstance(memref, MemRefType)
        storage = ArrayType(_extent(memref), emit.convert(memref.element))
        stated = attributes_of(emit.operation.statement, position, f"{keyword}_attrib_attrs").get("llvm.align")
        alignment = stated.value if isinstance(stated, IntegerAttr) else 0
        space, home = address_space(memref), SHARED if keyword == "workgroup" else LOCAL
        if space not in (GENERIC, home):
            raise CannotLowerError(f"a `{keyword}` buffer lies in address space {home}, but this one is {memref}")
        if keyword == "workgroup":
            pointer = shared_buffer(emit, f"__wg_{function_name}_{position}", storage, alignment)
        else:
            pointer = emit.stack_slot(storage, alignment)
        memrefs.append(from_pointer(emit, memref, emit.cast("addrspacecast", pointer, PointerType(space or GENERIC))))
    return memrefs


def _extent(memref: MemRefType) -> int:
    """How many elements the layout reaches over."""
    layout, shape = strided_layout(memref), memref.shape or ()
    if layout is None or layout.offset is None or None in (*shape, *layout.strides):
        raise CannotLowerError(f"a buffer needs a static shape and layout, and {memref} has none")
    sizes = [size or 0 for size in shape]
    last = sum((size - 1) * (stride or 0) for size, stride in zip(sizes, layout.strides, strict=True))
    return layout.offset + last + 1 if math.prod(sizes) else 0
