"""Dense and sparse matrix multiplication by one warp."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from nvvm_lsp.catalog.chips import Requirement, no_chip, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu.mma_rules import (
    FLOAT8_NAMES,
    check_element,
    check_fragments,
    check_selector,
    is_sparse,
    vector_of,
)
from nvvm_lsp.dialects.nvvm.matrix.fragments import WARP_SIZE, Shape
from nvvm_lsp.dialects.nvvm.matrix.lanes import describe_mma
from nvvm_lsp.dialects.nvvm.matrix.mma_instruction import Mma, emit_mma
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import DENSE_FORMS, M8N8K4, SPARSE_FORMS, Form
from nvvm_lsp.dialects.nvvm.matrix.suggestions import shapes_by_type
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F16, F32, I32, IntegerType, Type, VectorType

family = Family(isa=f"{isa.WARP_MATRIX}-mma")

dense = family.op(
    "nvgpu.mma.sync",
    "Computes `A * B + C` on the tensor cores, for the whole warp at once. `mmaShape` is `[m, n, k]`.\n\n"
    "Each thread passes its own fragments as 2-D vectors. A row of A or B is one register, as `nvgpu.ldmatrix` "
    "returns them; a row of C is two neighbouring elements. A is row-major and B column-major. All 32 threads must "
    "execute the same op.\n\n"
    "f32 operands need `tf32Enabled`, and only the top 10 bits of their mantissas count. Integer sums saturate.",
    requires=since(75, ptx=65),
)
sparse = family.op(
    "nvgpu.mma.sp.sync",
    "Computes `A * B + C` for the whole warp, where half of each row of A is zero and is left out.\n\n"
    "A holds the two kept elements of every four (one of two for tf32; two pairs of four pairs for i4). Each four "
    "bits of `sparseMetadata` give their two positions, which must differ. `sparsitySelector` says which threads of "
    "each group of four supply the metadata; it must be 0 for the shapes in which all four do. `mmaShape` is the "
    "dense `[m, n, k]`.",
    requires=since(80, ptx=71),
)

sparse.isa(f"{isa.WARP_MATRIX}-for-sparse-mma")

(dense | sparse).effects(effects.JoinsLanes())

sparse.rule(check_selector)
(dense | sparse).rule(check_element)
(dense | sparse).rule(check_fragments)


def _ptx_type(element: Type) -> str:
    if isinstance(element, IntegerType):
        return f"{element.sign or 's'}{element.width}"
    return FLOAT8_NAMES.get(str(element), str(element))


def _instruction(op: Statement) -> Mma:
    element = vector_of(op, "matrixA").element
    multiplicand = _multiplicand(element)
    c, d = (_ptx_type(vector_of(op, name).element) for name in ("matrixC", "res"))
    shape = Shape(*op.integers("mmaShape")[:3])
    return Mma(
        shape, multiplicand, multiplicand, c, d, satfinite=isinstance(element, IntegerType), sparse=is_sparse(op)
    )


def _multiplicand(element: Type) -> str:
    return "tf32" if element == F32 else _ptx_type(element)


def _shapes(forms: tuple[Form, ...], attribute: str, operands: tuple[Type, ...]) -> dict[str, str]:
    """The shapes that have an instruction and fit B, which is whole in the sparse op too."""
    b = operands[1] if len(operands) > 1 else None
    usable = [form for form in forms if (form.shape, form.multiplicands) != (M8N8K4, ("f16",))]
    if isinstance(b, VectorType):
        of_type = [form for form in usable if _multiplicand(b.element) in form.multiplicands]
        usable = [form for form in of_type if form.shape.k * form.shape.n == b.count * WARP_SIZE] or of_type
    pairs = ((form.shape, form.multiplicands) for form in usable if attribute == "mmaShape")
    return shapes_by_type(pairs, lambda shape: str(list(shape)))


dense.suggestions(partial(_shapes, DENSE_FORMS))
sparse.suggestions(partial(_shapes, SPARSE_FORMS))
dense.details(lambda op: describe_mma(_instruction(op), packed_accumulator=True))


@(dense | sparse).requirement
def _requirement(op: Statement) -> Requirement:
    if vector_of(op, "matrixA").element == F32 and not op.flag("tf32Enabled"):
        return no_chip("tensor cores multiply f32 only as tf32, with 10 bits of mantissa; allow it with `tf32Enabled`")
    accumulator, result = vector_of(op, "matrixC"), vector_of(op, "res")
    if accumulator.shape != result.shape:
        return no_chip(f"the result must have the shape of the accumulator, {accumulator}, but is {result}")
    instruction = _instruction(op)
    needs = instruction.requirement
    if needs.chips and is_sparse(op) and op.integer("sparsitySelector") not in instruction.selectors:
        shape = f"{instruction.shape} on {instruction.a}"
        return no_chip(f"all four threads supply the metadata of a sparse {shape}, so `sparsitySelector` must be 0")
    return needs


@sparse.variant_limits
def _sparse_limits(op: Statement) -> Iterator[limits.Limit]:
    yield limits.SparsePositions("sparseMetadata", paired=_instruction(op).a == "tf32", ordered=False)


@(dense | sparse).lowering
def _lower_dense_or_sparse(op: Statement, emit: Emitter) -> None:
    if reason := _requirement(op).reason:
        raise CannotLowerError(reason)
    a, b, c = (emit.unpack(matrix) for matrix in emit.operands("matrixA", "matrixB", "matrixC"))
    sparsity: list[LlvmValue] = []
    if is_sparse(op):
        sparsity = [emit.cast("bitcast", emit.operand("sparseMetadata"), I32), constant(op.integer("sparsitySelector"))]
    # A row of the accumulator is one register in f16, and two in any wider type.
    packed = vector_of(op, "matrixC").element == F16
    registers = c if packed else [element for row in c for element in emit.unpack(row)]
    rows = emit.unpack(emit_mma(emit, _instruction(op), a, b, registers, sparsity))
    if not packed:
        pair = VectorType((2,), rows[0].type)
        rows = [emit.pack(pair, rows[first : first + 2]) for first in range(0, len(rows), 2)]
    emit.define(emit.pack(emit.result_type, rows))
