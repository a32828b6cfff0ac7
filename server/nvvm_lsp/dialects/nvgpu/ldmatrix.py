"""Loads of matrix fragments from shared memory."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu.memory import check_shared, element_bits, indexed_address, memref_of
from nvvm_lsp.dialects.nvgpu.mma_rules import vector_of
from nvvm_lsp.dialects.nvvm.matrix.lanes import describe_tiles
from nvvm_lsp.dialects.nvvm.matrix.tile_moves import TileMove, emit_ldmatrix, ldmatrix_requirement
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import VectorType
from nvvm_lsp.ir.wording import counted

family = Family(isa=f"{isa.WARP_MATRIX}-ldmatrix")
_REGISTER_BITS = 32

_LOAD = "%m = nvgpu.ldmatrix %tile[%i, %i] {{numTiles = 4 : i32, transpose = {}}} : memref<16x16xi8, 3> -> vector<{}>"
LDMATRIX_ELEMENT = Rule(
    "mlir/nvgpu-ldmatrix-element-type",
    "`ldmatrix` fills 32-bit registers, so its elements are integers or floats of at most 32 bits. The hardware "
    "transposes in units of 16 bits, so `transpose = true` needs elements of that width.",
    given="%tile: memref<16x16xi8, 3>, %i: index",
    wrong=_LOAD.format("true", "4x4xi8"),
    right=_LOAD.format("false", "4x4xi8"),
)
LDMATRIX_RESULT = Rule(
    "mlir/nvgpu-ldmatrix-result",
    "The result of `ldmatrix` has one row for each of the `numTiles` tiles, and each row is 32 bits of elements.",
    given="%tile: memref<16x16xi8, 3>, %i: index",
    wrong=_LOAD.format("false", "4x2xi8"),
    right=_LOAD.format("false", "4x4xi8"),
)

ldmatrix = family.op(
    "nvgpu.ldmatrix",
    "Loads `numTiles` tiles (1, 2 or 4) of 8 rows by 16 bytes from shared memory, as fragments for "
    "`nvgpu.mma.sync`.\n\n"
    "The indices are not those of the data that this thread receives. Lane `8t + r` names the start of row `r` of "
    "tile `t`, which must be aligned to 16 bytes, and lane `l` gets the `l % 4`th 32 bits of row `l / 4` of every "
    "tile. `transpose` swaps rows and columns within each tile. All 32 threads must execute the same op.",
    requires=since(75, ptx=65),
)

ldmatrix.limits(limits.matrix_row("srcMemref", "indices"))


@ldmatrix.rule
def _check_ldmatrix(op: Statement) -> Findings:
    yield from check_shared(memref_of(op, "srcMemref"), op.operand("srcMemref").type_span, "the source")
    result, tiles, span = vector_of(op, "res"), op.integer("numTiles"), op.result.span
    bits = element_bits(result.element)
    if not 0 < bits <= _REGISTER_BITS:
        yield LDMATRIX_ELEMENT.at(span, f"ldmatrix loads integers or floats of at most 32 bits, not {result.element}")
    if op.flag("transpose") and bits != 16:
        message = f"ldmatrix can only transpose 16-bit elements, and {result.element} has {counted(bits, 'bit')}"
        yield LDMATRIX_ELEMENT.at(op.span_of("transpose"), message)
    if tiles < 1:
        yield LDMATRIX_RESULT.at(op.span_of("numTiles"), f"ldmatrix loads 1, 2 or 4 tiles, not {tiles}")
    wanted = VectorType((tiles, _REGISTER_BITS // bits), result.element)
    if result.shape != wanted.shape:
        message = f"with `numTiles = {tiles}` the result is {wanted}, one 32-bit row for each tile, not {result}"
        # Where the number of rows is wrong, so may be `numTiles`.
        yield LDMATRIX_RESULT.at(span, message, fix=str(wanted) if result.count == wanted.count else None)


def _move(op: Statement) -> TileMove:
    return TileMove(op.integer("numTiles"), "col" if op.flag("transpose") else "row")


@ldmatrix.details
def _describe_ldmatrix(op: Statement) -> str:
    bits = element_bits(vector_of(op, "res").element)
    return (
        describe_tiles(op.integer("numTiles"), bits, transposed=op.flag("transpose"))
        if op.integer("numTiles") <= 4
        else ""
    )


@ldmatrix.requirement
def _variant_requirement(op: Statement) -> Requirement:
    return ldmatrix_requirement(_move(op))


@ldmatrix.lowering
def _lower_ldmatrix(op: Statement, emit: Emitter) -> None:
    result = vector_of(op, "res")
    if _REGISTER_BITS % element_bits(result.element):
        raise CannotLowerError(f"elements of {result.element} do not fill a 32-bit register")
    row = emit.convert(VectorType(result.shape[1:], result.element))
    registers = emit.unpack(emit_ldmatrix(emit, _move(op), indexed_address(emit, "srcMemref", "indices")))
    emit.define(emit.pack(emit.result_type, [emit.cast("bitcast", register, row) for register in registers]))


@ldmatrix.variant_effects
def _ldmatrix_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.Reads("srcMemref", "indices", 16, lanes=8 * op.integer("numTiles"), for_warp=True)
    yield effects.JoinsLanes()
