"""The shared memory whose size a launch gives."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.memrefs import from_fields
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED
from nvvm_lsp.ir.types import I8, I64, MemRefType, PointerType

family = Family()

DYNAMIC_SHARED_MEMORY = Rule(
    "mlir/gpu-dynamic-shared-memory",
    "Dynamic shared memory is a run of bytes whose length the launch gives, so its type is always "
    "`memref<?xi8, #gpu.address_space<workgroup>>`. Use `memref.view` to give it a shape.",
    given="",
    wrong="%bytes = gpu.dynamic_shared_memory : memref<?xi8, 3>",
    right="%bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>",
)
_BYTES = MemRefType((None,), I8, space=EnumAttr(("workgroup",), "gpu.address_space"))
_LOAD_ALIGNMENT = 16
# The hardware swizzles a tile by its address, in a pattern that repeats after this many bytes.
_TILE_ALIGNMENT = 1024
_TILE_OPS = ("nvgpu.tma.", "nvgpu.warpgroup.", "nvvm.cp.async.bulk.tensor.", "nvvm.wgmma.", "nvvm.tcgen05.")


dynamic_shared_memory = family.op(
    "gpu.dynamic_shared_memory",
    "The block's bytes of shared memory that the launch asks for with `dynamic_shared_memory_size`. Every use of this "
    "op gives the same bytes.",
)

dynamic_shared_memory.effects(effects.Computes())


@dynamic_shared_memory.rule
def _check_dynamic_shared_memory(op: Statement) -> Findings:
    memref = op.result.type
    assert isinstance(memref, MemRefType)
    if (memref.space, memref.shape) != (_BYTES.space, _BYTES.shape):
        message = f"dynamic shared memory is {_BYTES}, not {memref}"
        yield DYNAMIC_SHARED_MEMORY.at(op.result.span, message, fix=None if op.generic else str(_BYTES))


@dynamic_shared_memory.lowering
def _lower_dynamic_shared_memory(op: Statement, emit: Emitter) -> None:
    # Only an external array of no length stands for the launch's bytes. All such arrays start at the same address.
    name = emit.fresh_name("__dynamic_shmem")
    has_tiles = any(other.name.startswith(_TILE_OPS) for other in emit.operation.symbol_table().walk())
    alignment = _TILE_ALIGNMENT if has_tiles else _LOAD_ALIGNMENT
    emit.top_level(f"{name} = external addrspace({SHARED}) global [0 x i8], align {alignment}")
    start, zero = LlvmValue(PointerType(SHARED), name), constant(0, I64)
    emit.define(from_fields(emit, _BYTES, [start, start, zero, zero, constant(1, I64)]))
