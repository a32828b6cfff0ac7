"""What nvgpu ops ask of their memrefs, and the addresses that they reach through them."""

from __future__ import annotations

from nvvm_lsp.dialects.common.memrefs import Descriptor
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.attributes import EnumAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, bit_width
from nvvm_lsp.ir.types import MemRefType, Shape, Type
from nvvm_lsp.ir.wording import counted

SHARED_MEMREF = Rule(
    "mlir/nvgpu-shared-memory",
    "Async copies write to shared memory, `ldmatrix` reads from it, and a TMA tile lies in it. nvgpu knows two "
    "spellings of that memory space: `3` and `#gpu.address_space<workgroup>`.",
    given="%global: memref<8x8xf16>, %shared: memref<8x8xf16, 3>, %i: index",
    wrong="%m = nvgpu.ldmatrix %global[%i, %i] {numTiles = 1 : i32, transpose = false} "
    ": memref<8x8xf16> -> vector<1x2xf16>",
    right="%m = nvgpu.ldmatrix %shared[%i, %i] {numTiles = 1 : i32, transpose = false} "
    ": memref<8x8xf16, 3> -> vector<1x2xf16>",
)


def memref_of(op: Statement, operand: str) -> MemRefType:
    memref = op.type_of(operand)
    assert isinstance(memref, MemRefType)
    return memref


def dimensions(memref: MemRefType) -> Shape:
    """Every memref that nvgpu indexes or tiles is ranked."""
    return memref.shape or ()


def element_bits(element: Type) -> int:
    """0 for a type such as `index` or a vector, which nvgpu cannot measure."""
    return bit_width(element) or 0


def is_shared(space: object) -> bool:
    """Whether nvgpu takes the space for shared memory. It does not take `#nvvm.memory_space<shared>` for that."""
    if isinstance(space, IntegerAttr):
        return space.value == SHARED
    return space == EnumAttr(("workgroup",), "gpu.address_space")


def check_shared(memref: MemRefType, span: Span, role: str) -> Findings:
    if not is_shared(memref.space):
        spaces = "`3` or `#gpu.address_space<workgroup>`"
        yield SHARED_MEMREF.at(span, f"{role} must be in shared memory, but {memref} does not have the space {spaces}")


def indexed_address(emit: Emitter, operand: str, indices: str) -> LlvmValue:
    """The address of the element that one of the current op's memrefs has at one of its groups of indices."""
    memref, positions = Descriptor.of(emit, operand), emit.operands(indices)
    if len(positions) > len(memref.shape):
        allowed = counted(len(memref.shape), "index", "indices")
        raise CannotLowerError(f"{memref.type} takes {allowed}, not {len(positions)}")
    return memref.address(positions)
