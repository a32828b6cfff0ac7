"""Warp matrix loads, stores and products, whose fragments have no documented arrangement."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix.fragment_rules import FRAGMENT_OPERANDS, check_registers, check_result
from nvvm_lsp.dialects.nvvm.matrix.fragments import Fragment, Shape
from nvvm_lsp.dialects.nvvm.matrix.wmma_instruction import (
    ADDRESS_SPACES,
    WmmaMatrix,
    WmmaProduct,
    emit_wmma_load,
    emit_wmma_mma,
    emit_wmma_store,
)
from nvvm_lsp.dialects.nvvm.matrix.wmma_tables import MATRICES
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import address_space
from nvvm_lsp.ir.types import F64
from nvvm_lsp.ir.wording import one_of

family = Family(isa=isa.WARP_MATRIX)

_EXAMPLE = """
    %a = nvvm.wmma.load %{pointer}, %stride {{m = 8 : i32, n = 8 : i32, k = {k} : i32,
      eltype = #nvvm.mma_type<f64>, frag = #nvvm.mma_frag<a>, layout = #nvvm.mma_layout<row>}}
      : (!llvm.ptr<{space}>) -> f64
"""
WMMA_FORM = Rule(
    "mlir/wmma-form",
    "wmma multiplies f16 (adding up in f16 or f32) and s8 or u8 (in s32) at m16n16k16, m32n8k16 and m8n32k16; tf32 "
    "(in f32) at m16n16k8; and f64 at m8n8k4. A load or a store names the shape of the whole product too.",
    given="%shared: !llvm.ptr<3>, %stride: i32",
    wrong=_EXAMPLE.format(pointer="shared", space=3, k=8),
    right=_EXAMPLE.format(pointer="shared", space=3, k=4),
)
WMMA_ADDRESS_SPACE = Rule(
    "mlir/wmma-address-space",
    "The whole warp reads or writes the matrix, so it must be in global or shared memory, or behind a generic pointer.",
    given="%local: !llvm.ptr<5>, %shared: !llvm.ptr<3>, %stride: i32",
    wrong=_EXAMPLE.format(pointer="local", space=5, k=4),
    right=_EXAMPLE.format(pointer="shared", space=3, k=4),
)

family.cases(
    "MMAFrag",
    {"a": "The left multiplicand, m by k.", "b": "The right multiplicand, k by n.", "c": "The accumulator, m by n."},
)

_IN_MEMORY = (
    "`m`, `n` and `k` are those of the whole product. `stride` is the distance in elements from one row to the next, "
    "or with the `col` layout from one column to the next. All 32 lanes must execute the op together, with the same "
    "`ptr` and `stride`. The address should be aligned to 32 bytes, and the stride a multiple of 16 bytes."
)
load = family.op(
    "nvvm.wmma.load",
    "Loads the matrix `frag` of a product into the registers of a warp, for `nvvm.wmma.mma`. Which lane gets which "
    "element depends on the chip.\n\n" + _IN_MEMORY,
    requires=since(70, ptx=60),
)
store = family.op(
    "nvvm.wmma.store",
    "Stores an accumulator from the registers of a warp. `args` are the members of the struct that "
    "`nvvm.wmma.mma` returned.\n\n" + _IN_MEMORY,
    requires=since(70, ptx=60),
)
mma = family.op(
    "nvvm.wmma.mma",
    "Computes `A * B + C` on the tensor cores, from fragments that `nvvm.wmma.load` gave with the same shape, types "
    "and layouts. `args` are the registers of A, then of B, then of C.\n\n"
    "Despite the names, `eltypeA` is the type of both A and B, and `eltypeB` that of C and the result. All 32 lanes "
    "must execute the same op together.",
    requires=since(70, ptx=60),
)

_MATRIX = limits.Access("ptr", "a wmma matrix", 16)
load.limits(_MATRIX)
store.limits(_MATRIX._replace(writes=True))

(load | store | mma).effects(effects.JoinsLanes())
load.effects(effects.Reads("ptr", for_warp=True))
store.effects(effects.Writes("ptr", for_warp=True))


def _shape(op: Statement) -> Shape:
    return Shape(op.integer("m"), op.integer("n"), op.integer("k"))


def _matrix(op: Statement) -> WmmaMatrix:
    return WmmaMatrix(_shape(op), op.case("frag") if op.results else "c", op.case("eltype"), op.case("layout"))


def _product(op: Statement) -> WmmaProduct:
    return WmmaProduct(_shape(op), op.case("eltypeA"), op.case("eltypeB"), (op.case("layoutA"), op.case("layoutB")))


def _describe(matrix: WmmaMatrix) -> str:
    return f"{matrix.matrix.upper()} of {matrix.shape} on {matrix.element}"


def _check_matrix(op: Statement, matrix: WmmaMatrix, type_name: str) -> Findings:
    if not (reason := matrix.requirement.reason):
        return
    culprit = type_name
    if shapes := MATRICES[matrix.matrix].get(matrix.element):
        differences = [[d for d in Shape._fields if getattr(shape, d) != op.integer(d)] for shape in shapes]
        culprit = min(differences, key=len)[0]
    yield WMMA_FORM.at(op.span_of(culprit), reason)


def _split(op: Statement) -> list[tuple[Operand, ...]]:
    """The operands for A, for B and for C."""
    a, b, _ = (matrix.fragment.size for matrix in _product(op).matrices)
    return [op.operands[:a], op.operands[a : a + b], op.operands[a + b :]]


@(load | store).rule
def _check_wmma_address_space(op: Statement) -> Findings:
    pointer, matrix = op.operand("ptr"), _matrix(op)
    if address_space(pointer.type) not in ADDRESS_SPACES:
        message = f"the matrix must be in address space 0 (generic), 1 (global) or 3 (shared), not at {pointer.type}"
        yield WMMA_ADDRESS_SPACE.at(pointer.type_span, message)
    yield from _check_matrix(op, matrix, "eltype")
    if op.results:
        result = F64 if matrix.fragment == Fragment(1, F64) else matrix.fragment.struct  # a lone i32 keeps its struct
        yield from check_result(op, [result], f"loading {_describe(matrix)}")
    else:
        yield from check_registers(op, op.group("args"), [matrix.fragment], f"storing {_describe(matrix)}")


@mma.rule
def _check_mma(op: Statement) -> Findings:
    product = _product(op)
    yield from _check_matrix(op, product.matrices[0], "eltypeA")
    if reason := product.requirement.reason:
        yield WMMA_FORM.at(op.span_of("eltypeB"), f"{reason}; `eltypeB` is the accumulator's type")
    subject, fragments = f"{product.shape} on {product.multiplicand}", [one.fragment for one in product.matrices]
    if len(op.operands) != (total := sum(fragment.size for fragment in fragments)):
        shares = one_of((f"{fragment} for {name}" for name, fragment in zip("ABC", fragments, strict=True)), "and")
        message = f"{subject} takes {total} operands, not {len(op.operands)}: {shares}"
        yield FRAGMENT_OPERANDS.at(op.span_of("args"), message)
    for operands, matrix in zip(_split(op), product.matrices, strict=True):
        yield from check_registers(op, operands, [matrix.fragment], _describe(matrix))
    yield from check_result(op, [fragments[2].struct], subject)


@(load | store).requirement
def _load_or_store_requirement(op: Statement) -> Requirement:
    return _matrix(op).requirement


@mma.requirement
def _mma_requirement(op: Statement) -> Requirement:
    return _product(op).requirement


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    loaded = emit_wmma_load(emit, _matrix(op), emit.operand("ptr"), emit.operand("stride"))
    emit.define(loaded if loaded.type == emit.result_type else emit.pack(emit.result_type, [loaded]))


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    emit_wmma_store(emit, _matrix(op), emit.operand("ptr"), emit.operands("args"), emit.operand("stride"))


@mma.lowering
def _lower_mma(op: Statement, emit: Emitter) -> None:
    a, b, c = ([emit.value(operand) for operand in operands] for operands in _split(op))
    emit.define(emit_wmma_mma(emit, _product(op), a, b, c))
