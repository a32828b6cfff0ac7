"""Matrix products of one warp whose narrow multiplicands are scaled block by block, dense and sparse."""

from __future__ import annotations

from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix import mma_ops, mma_tables
from nvvm_lsp.dialects.nvvm.matrix.fragment_rules import FRAGMENT_OPERANDS
from nvvm_lsp.dialects.nvvm.matrix.fragments import shape_of
from nvvm_lsp.dialects.nvvm.matrix.mma_syntax import MATRICES, MULTIPLICAND_TYPES, declare_syntax
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import (
    BLOCK_SCALED,
    BLOCK_SCALED_FORMS,
    LATER_SCALING,
    SCALINGS,
    SPARSE_BLOCK_SCALED_FORMS,
    Form,
)
from nvvm_lsp.dialects.nvvm.matrix.suggestions import mma_shapes
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import code_list, one_of

family = Family(isa=f"{isa.WARP_MATRIX}-mma")

_EXAMPLE = """
    %d = nvvm.mma.block_scale A[%a, %a, %a, %a] B[%b, %b] C[%c, %c, %c, %c]
      scaleA[%scales, %id, %id] scaleB[%scales, %id, %id]
      {{shape = #nvvm.shape<m = 16, n = 8, k = 64>, kind = #nvvm.block_scale_kind<mxf4>,
       multiplicandAPtxType = #nvvm.mma_type<e2m1>, multiplicandBPtxType = #nvvm.mma_type<e2m1>,
       scaleVecSize = #nvvm.scale_vec_size<{}>, blockScaleFormat = #nvvm.block_scale_format<ue8m0>}}
      : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
"""
MMA_SCALING = Rule(
    "mlir/mma-scaling",
    "The `kind` of a block-scaled mma decides its `scaleVecSize` and `blockScaleFormat`: `x1` with `ue8m0` for "
    "`mxf8f6f4`, `x2` with `ue8m0` for `mxf4`, and for `mxf4nvf4` either `x2` with `ue8m0` or `x4` with `ue4m3`. "
    "From MLIR 23 on, `x4` can also have `ue8m0`.",
    given="%a: i32, %b: i32, %c: f32, %scales: i32, %id: i16",
    wrong=_EXAMPLE.format("x4"),
    right=_EXAMPLE.format("x2"),
)

family.cases(
    "MMABlockScaleKind",
    {
        "mxf8f6f4": "Any mix of 8-bit, 6-bit and 4-bit floats, one to a byte, with one `ue8m0` scale for a row of A.",
        "mxf4": "Packed e2m1, with two `ue8m0` scales for a row of A.",
        "mxf4nvf4": "Packed e2m1, with two `ue8m0` scales or four `ue4m3` scales for a row of A.",
    },
)
family.cases(
    "ScaleVecSize",
    {
        "x1": "One scale factor for each row of A and each column of B.",
        "x2": "Two scale factors for each row of A and each column of B, each for half of k.",
        "x4": "Four scale factors for each row of A and each column of B, each for a quarter of k.",
    },
)
family.cases(
    "BlockScaleFormat",
    {
        "ue8m0": "Each scale factor is a power of two: a byte of exponent, with a bias of 127.",
        "ue4m3": "Each scale factor is an unsigned float with 4 bits of exponent and 3 of mantissa, in a byte.",
    },
)

_SCALES = (
    "`scaleA[data, byte, thread]` and `scaleB[...]` each give an i32 with four scale factors, the first of its bytes "
    "to use, and which threads of each four supply it.\n\n"
    "MLIR does not check the registers. The instruction takes A as 4 x i32, B as {} x i32 and C as 4 x f32, and "
    "returns a struct of 4 x f32."
)
dense = family.op(
    "nvvm.mma.block_scale",
    "Computes `A * B + C` like `nvvm.mma.sync` on 8-bit, 6-bit or 4-bit floats, after multiplying each block of "
    "elements along k by its own scale factor.\n\n" + _SCALES.format(2),
    requires=BLOCK_SCALED,
)
sparse = family.op(
    "nvvm.mma.sp.block_scale",
    "Computes `A * B + C` like `nvvm.mma.block_scale`, at twice the k, for an A in which half of the elements are "
    "zero. `sparseMetadata` has the positions of the stored ones, which must ascend, and `selector` must be the "
    "constant 0.\n\n" + _SCALES.format(4),
    requires=BLOCK_SCALED,
)

sparse.isa(f"{isa.WARP_MATRIX}-for-sparse-mma")

(dense | sparse).effects(effects.JoinsLanes())
declare_syntax(dense, scaled=True)
dense.suggestions(mma_shapes(mma_tables.BLOCK_SCALED_FORMS.values(), scaled=True))
declare_syntax(sparse, sparse=True, scaled=True)
sparse.suggestions(mma_shapes(mma_tables.SPARSE_BLOCK_SCALED_FORMS.values(), sparse=True, scaled=True))
(dense | sparse).requirement(mma_ops.mma_requirement)
sparse.variant_limits(mma_ops.sparse_limits)
(dense | sparse).lowering(mma_ops.lower_mma)


@dense.rule
def _check_dense(op: Statement) -> Findings:
    yield from _check_form(op, BLOCK_SCALED_FORMS)


@sparse.rule
def _check_sparse(op: Statement) -> Findings:
    if not op.has("orderedMetadata"):
        yield mma_ops.MMA_MODIFIER.at(op.name_span, f"in generic form, `{op.name}` needs `orderedMetadata`")
    yield from _check_form(op, SPARSE_BLOCK_SCALED_FORMS)


def _check_form(op: Statement, forms: dict[str, Form]) -> Findings:
    kind, shape = op.case("kind"), shape_of(op)
    form = forms[kind]
    if shape != form.shape:
        message = f"`{op.name}` of kind `{kind}` has the shape {form.shape}, not {shape}"
        yield mma_ops.MMA_SHAPE.at(op.span_of("shape"), message)
    if len(form.multiplicands) == 1:  # MLIR checks the types only where there is no choice
        wanted = f"#nvvm.mma_type<{form.multiplicands[0]}>"
        for name in MULTIPLICAND_TYPES.values():
            if op.case(name) not in form.multiplicands:
                fix = wanted if name in op.attribute_spans else None
                yield mma_ops.MMA_TYPE.at(
                    op.span_of(name), f"the kind `{kind}` needs `{name} = {wanted}`", fix=fix, safe=False
                )
    yield from _check_scaling(op)
    for matrix, group in MATRICES.items():
        if not op.group(group):
            yield FRAGMENT_OPERANDS.at(op.name_span, f"{matrix} has no registers; list this thread's share of it")


def _check_scaling(op: Statement) -> Findings:
    kind, size, scale_format = mma_ops.scaling_of(op)
    formats = {scaling.vector_size: scaling.format for scaling in SCALINGS if scaling.kind == kind}
    if size not in formats:
        fix = f"#nvvm.scale_vec_size<{one_of(formats)}>" if len(formats) == 1 else None
        message = f"the kind `{kind}` has the `scaleVecSize` {code_list(formats)}, not `{size}`"
        yield MMA_SCALING.at(op.span_of("scaleVecSize"), message, fix=fix, safe=False)
    if scale_format != formats[size] and not (op.release >= 23 and (kind, size, scale_format) == LATER_SCALING):
        fix = f"#nvvm.block_scale_format<{formats[size]}>" if len(formats) == 1 else None
        message = f"the kind `{kind}` with `{size}` has scale factors in `{formats[size]}`, not `{scale_format}`"
        yield MMA_SCALING.at(op.span_of("blockScaleFormat"), message, fix=fix, safe=False)
