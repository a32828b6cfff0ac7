"""Whole tiles in the registers of a warp: loading and storing them in shared memory, and transposing them."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix.fragment_rules import check_result
from nvvm_lsp.dialects.nvvm.matrix.lanes import describe_tiles
from nvvm_lsp.dialects.nvvm.matrix.tile_moves import (
    LOAD_FORMS,
    M8N8,
    STORE_FORMS,
    TRANSPOSE_FORMS,
    Tile,
    TileForm,
    TileMove,
    emit_ldmatrix,
    emit_stmatrix,
    loaded_registers,
)
from nvvm_lsp.ir.attributes import DialectAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32
from nvvm_lsp.ir.wording import code_list, counted, one_of

family = Family(isa=f"{isa.WARP_MATRIX}-ldmatrix")

_EXAMPLE = """
    nvvm.stmatrix %p, {registers} {{layout = #nvvm.mma_layout<row>,
      shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<{element}>}}
      : !llvm.ptr<3>, {types}
"""
TILE_FORM = Rule(
    "mlir/matrix-tile",
    "The tile's shape decides its element type and layout. 8 by 8 has `b16` in either layout. `nvvm.ldmatrix` also "
    "has 8 by 16, with a `b8x16` type and `row`, and 16 by 16, with `b8` or a `b8x16` type and `col`. "
    "`nvvm.stmatrix` also has 16 by 8, with `b8` and `col`. `nvvm.movmatrix` has only 8 by 8, with `col`.",
    given="%p: !llvm.ptr<3>, %x: i32",
    wrong=_EXAMPLE.format(registers="%x", element="b8", types="i32"),
    right=_EXAMPLE.format(registers="%x", element="b16", types="i32"),
)
TILE_COUNT = Rule(
    "mlir/matrix-tile-count",
    "`nvvm.ldmatrix` and `nvvm.stmatrix` move 1, 2 or 4 tiles at once, and at most 2 of 16 by 16.",
    given="%p: !llvm.ptr<3>, %x: i32",
    wrong=_EXAMPLE.format(registers="%x, %x, %x", element="b16", types="i32, i32, i32"),
    right=_EXAMPLE.format(registers="%x, %x", element="b16", types="i32, i32"),
)

family.cases(
    "LdStMatrixEltType",
    {
        "b16": "16-bit elements, in tiles of 8 by 8.",
        "b8": "8-bit elements, in transposed tiles of 16 by 16 for a load and 16 by 8 for a store.",
        "b8x16.b6x16_p32": "A row in memory is sixteen 6-bit values and 32 bits of padding. Each is loaded as a byte.",
        "b8x16.b4x16_p64": "A row in memory is sixteen 4-bit values and 64 bits of padding. Each is loaded as a byte.",
    },
)

_ADDRESSES = (
    "`ptr` differs from lane to lane: it is the address of one row of 16 bytes, aligned to 16. For 8 by 8 tiles, "
    "lanes 0 to 7 give the rows of the first, lanes 8 to 15 those of the second, and so on. The `col` layout "
    "transposes each tile. All 32 lanes must execute the same op together."
)
load = family.op(
    "nvvm.ldmatrix",
    "Loads `num` tiles from shared memory into the registers of a warp, arranged as `nvvm.mma.sync` takes them. "
    "Each lane gets one i32 of each tile, or two of a 16 by 16 tile.\n\n" + _ADDRESSES,
    requires=since(75, ptx=65),
)
store = family.op(
    "nvvm.stmatrix",
    "Stores tiles from the registers of a warp to shared memory, undoing the arrangement that the mma ops use. Each "
    "of `sources` is this lane's part of one tile.\n\n" + _ADDRESSES,
    requires=since(90, ptx=78),
)
transpose = family.op(
    "nvvm.movmatrix",
    "Transposes a tile of 8 by 8 16-bit elements that a warp holds in its registers, without going through memory.\n\n"
    "Before and after, each four lanes hold one row, two elements in each lane's i32, as `nvvm.ldmatrix` loads it. All "
    "32 lanes must execute the same op together.",
    requires=TRANSPOSE_FORMS[M8N8].requires,
)

transpose.isa(f"{isa.WARP_MATRIX}-movmatrix")
store.isa("warp-level-matrix-store-instruction-stmatrix")

load.limits(limits.matrix_row("ptr"))
store.limits(limits.matrix_row("ptr", writes=True))

(load | store | transpose).effects(effects.JoinsLanes())
load.variant_effects(lambda op: [effects.Reads("ptr", width=16, lanes=8 * op.integer("num"), for_warp=True)])
store.variant_effects(lambda op: [effects.Writes("ptr", width=16, lanes=8 * len(op.group("sources")), for_warp=True)])


def _move(op: Statement) -> TileMove:
    shape = op.attribute("shape", DialectAttr)
    tiles = op.integer("num") if op.has("num") else len(op.operands) - op.has("ptr")
    return TileMove(tiles, op.case("layout"), Tile(shape["m"], shape["n"]), op.case("eltType"))


@load.details
def _describe_load(op: Statement) -> str:
    move = _move(op)
    bits = {Tile(8, 8): 16, Tile(8, 16): 8}.get(move.tile)
    return describe_tiles(move.tiles, bits, transposed=op.case("layout") == "col") if bits else ""


def _check_form(op: Statement, forms: dict[Tile, TileForm], count_span: Span) -> Findings:
    move = _move(op)
    if move.tile not in forms:
        yield TILE_FORM.at(op.span_of("shape"), f"`{op.name}` has the tile shape {one_of(forms)}, not {move.tile}")
    form = forms[move.tile]
    if move.tiles not in form.counts:
        yield TILE_COUNT.at(count_span, f"`{op.name}` moves {one_of(form.counts)} {move.tile} tiles, not {move.tiles}")
    has_keywords = op.release >= 24 and not op.generic
    for name, definition, allowed in (
        ("eltType", "ld_st_matrix_elt_type", form.elements),
        ("layout", "mma_layout", form.layouts),
    ):
        if op.case(name) not in allowed:
            key = "element_type" if name == "eltType" and has_keywords else name
            message = f"an {move.tile} tile has the `{key}` {code_list(allowed)}, not `{op.case(name)}`"
            prefix = "" if has_keywords else f"#nvvm.{definition}"  # there, it would take the op's `: type` as its own
            fix = f"{prefix}<{allowed[0]}>" if len(allowed) == 1 else None
            yield TILE_FORM.at(op.span_of(name), message, fix=fix, safe=False)


@load.rule
def _check_load(op: Statement) -> Findings:
    yield from _check_form(op, LOAD_FORMS, op.span_of("num"))
    move = _move(op)
    yield from check_result(op, [loaded_registers(move).result], f"loading {counted(move.tiles, f'{move.tile} tile')}")


@store.rule
def _check_store(op: Statement) -> Findings:
    yield from _check_form(op, STORE_FORMS, op.span_of("sources"))


@transpose.rule
def _check_transpose(op: Statement) -> Findings:
    yield from _check_form(op, TRANSPOSE_FORMS, op.name_span)


@(load | store).requirement
def _load_or_store_requirement(op: Statement) -> Requirement:
    form = (LOAD_FORMS if op.results else STORE_FORMS).get(_move(op).tile)
    return form.requires if form else ANY_CHIP  # the rules have not run where a type is unknown


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    emit.define(emit_ldmatrix(emit, _move(op), emit.operand("ptr")))


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    emit_stmatrix(emit, _move(op), emit.operand("ptr"), emit.operands("sources"))


@transpose.lowering
def _lower_transpose(op: Statement, emit: Emitter) -> None:
    emit.define(emit.inline_ptx("movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;", "=r,r", emit.operands(), I32))
