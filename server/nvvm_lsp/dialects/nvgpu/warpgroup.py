"""Matrix multiplication by a warpgroup of four warps, from shared memory into an accumulator in registers."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.catalog.chips import ANY_CHIP, only
from nvvm_lsp.dialects.common.memrefs import Descriptor
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, zero
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu import warpgroup_rules as rules
from nvvm_lsp.dialects.nvgpu.memory import dimensions
from nvvm_lsp.dialects.nvgpu.tensor_maps import TensorMap
from nvvm_lsp.dialects.nvgpu.warpgroup_rules import ROWS_PER_INSTRUCTION, fragmented
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, SHARED, address_space
from nvvm_lsp.ir.types import F16, F32, I32, I64, DialectType, PointerType, StructType, Type, VectorType

family = Family()

_WARPGROUP_SIZE = 128
_ROW_BYTES = 128  # of a tile under the only swizzle that nvgpu has descriptors for
_UNIT_SHIFT = 4  # a matrix descriptor counts addresses and offsets in units of 16 bytes
_ADDRESS_MASK = 0x3FFFF
_LEADING_BIT, _STRIDE_BIT, _SWIZZLE_BIT = 16, 32, 62
_SWIZZLE_128B = 1
_REGISTERS: dict[Type, Type] = {F32: F32, I32: I32, F16: VectorType((2,), F16)}

descriptor = family.op(
    "nvgpu.warpgroup.generate.descriptor",
    "Builds the 64-bit descriptor by which `nvgpu.warpgroup.mma` finds a matrix in shared memory.\n\n"
    "Only the type of `tensorMap` is used: it gives the swizzle, and the rows of one box. `tensor` must be aligned "
    "to 1024 bytes, after which the swizzle repeats. A matrix with rows of more than 128 bytes lies in memory as "
    "boxes of 128-byte rows, one box after the other.",
    requires=ANY_CHIP,
)
multiply = family.op(
    "nvgpu.warpgroup.mma",
    "Adds `A * B` to an accumulator, with A (m x k) and B (k x n) in shared memory. All 128 threads of a warpgroup "
    "must execute it.\n\n"
    "It becomes a fence, one `wgmma.mma_async` for every 64 rows and 32 bytes of k, a commit and a wait. By default "
    "k is the contiguous dimension of both matrices; a row-major B needs `transposeB`, and a column-major A "
    "`transposeA`, which only 16-bit elements have.\n\n"
    "`waitGroup` is how many groups may stay in flight. **Its default, 1, does not wait for this op**: set it to 0, "
    "or use `nvvm.wgmma.wait.group.sync.aligned 0`, before the result is read or the tiles are overwritten.",
    requires=only("sm_90a", ptx=80),
)
new_accumulator = family.op(
    "nvgpu.warpgroup.mma.init.accumulator",
    "An accumulator of zeros for `nvgpu.warpgroup.mma`.\n\n"
    "The type gives the whole m x n matrix, of which each of the 128 threads keeps an equal share in registers: 64 "
    "registers for 64 x 128 in f32.",
    requires=ANY_CHIP,
)
store = family.op(
    "nvgpu.warpgroup.mma.store",
    "Writes an f32 accumulator to a memref of the same shape. Each of the warpgroup's 128 threads stores its own "
    "elements, found from its x index, so all must execute it.\n\n"
    "It neither waits for the multiplication nor synchronizes afterwards.",
    requires=ANY_CHIP,
)

descriptor.rule(rules.check_descriptor)
multiply.rule(rules.check_product)
new_accumulator.rule(rules.check_new_accumulator)
store.rule(rules.check_store)


@family.type_conversion("nvgpu.warpgroup.descriptor")
def _(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    return I64


@family.type_conversion("nvgpu.warpgroup.accumulator")
def _(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    """One thread's registers, in one struct for every 64 rows."""
    matrix = fragmented(type_)
    if matrix.element not in _REGISTERS:
        raise CannotLowerError(f"a warpgroup accumulates in f32, f16 or i32, not {matrix.element}")
    if len(matrix.shape) != 2 or matrix.shape[0] % ROWS_PER_INSTRUCTION or matrix.shape[1] % 8:
        raise CannotLowerError(f"an accumulator has a multiple of 64 rows and of 8 columns, which {matrix} has not")
    rows, columns = matrix.shape
    count = ROWS_PER_INSTRUCTION * columns // _WARPGROUP_SIZE // (2 if matrix.element == F16 else 1)
    return StructType((StructType((_REGISTERS[matrix.element],) * count),) * (rows // ROWS_PER_INSTRUCTION))


@descriptor.lowering
def _(op: Statement, emit: Emitter) -> None:
    tile, box = Descriptor.of(emit, "tensor"), dimensions(TensorMap.of(op.type_of("tensorMap")).box)
    if address_space(tile.type) not in (SHARED, GENERIC):
        raise CannotLowerError(f"a warpgroup reads its matrices from shared memory, and {tile.type} is not there")
    if not box:
        raise CannotLowerError("the tensor map's box has no rows, so it gives no layout for a matrix")
    address = emit.cast("ptrtoint", emit.cast("addrspacecast", tile.address(), PointerType(SHARED)), I64)
    start = emit.binary("lshr", emit.binary("and", address, _ADDRESS_MASK), _UNIT_SHIFT)
    to_next_box, to_next_eight_rows = (box[0] or 0) * _ROW_BYTES, 8 * _ROW_BYTES
    layout = (
        (to_next_box >> _UNIT_SHIFT) << _LEADING_BIT
        | (to_next_eight_rows >> _UNIT_SHIFT) << _STRIDE_BIT
        | _SWIZZLE_128B << _SWIZZLE_BIT
    )
    emit.define(emit.binary("or", start, layout))


@new_accumulator.lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(zero(emit.result_type))


@store.lowering
def _(op: Statement, emit: Emitter) -> None:
    destination = Descriptor.of(emit, "dstMemref")
    if len(destination.shape) != 2 or destination.type.element != F32:
        raise CannotLowerError(f"an f32 accumulator needs a 2-D memref of f32, not {destination.type}")
    first_row, first_column = _first_element(emit)
    for band, registers in enumerate(emit.unpack(emit.operand("matrixD"))):
        for number, value in enumerate(emit.unpack(registers)):
            # Every four registers are two neighbours in one row, and the two that lie eight rows below them.
            row = emit.binary("add", first_row, band * ROWS_PER_INSTRUCTION + number // 2 % 2 * 8)
            column = emit.binary("add", first_column, number // 4 * 8 + number % 2)
            emit.store(value, destination.address([row, column]))


def _first_element(emit: Emitter) -> tuple[LlvmValue, LlvmValue]:
    """The row and column of this thread's first register: a warp has 16 rows, and four lanes share a row."""
    thread = emit.resize(emit.intrinsic("llvm.nvvm.read.ptx.sreg.tid.x", result=I32), I64)
    warp, lane = emit.binary("udiv", emit.binary("urem", thread, _WARPGROUP_SIZE), 32), emit.binary("urem", thread, 32)
    row = emit.binary("add", emit.binary("mul", warp, 16), emit.binary("udiv", lane, 4))
    return row, emit.binary("mul", emit.binary("urem", lane, 4), 2)
