"""The matrix product of one warp with a structured sparse A."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix import mma_ops, mma_tables
from nvvm_lsp.dialects.nvvm.matrix.mma_syntax import declare_syntax
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import ACCEPTED_SPARSE, ACCEPTED_SPARSE_FROM_23
from nvvm_lsp.dialects.nvvm.matrix.suggestions import mma_shapes
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement

family = Family(isa=f"{isa.WARP_MATRIX}-for-sparse-mma")

family.cases("MMAKind", {"f8f6f4": "A and B may each hold 8-bit, 6-bit or 4-bit floats, one to a byte."})

mma = family.op(
    "nvvm.mma.sp.sync",
    "Computes `A * B + C` like `nvvm.mma.sync`, for an A in which half of the elements are zero: two of every four "
    "in a row, or for tf32 one of every two.\n\n"
    "`A[...]` holds only the other half, while `shape` gives the full k. `sparseMetadata` has the positions of the "
    "stored elements, two bits each. `selector` says which threads of each four supply that metadata, and must be a "
    "constant. `orderedMetadata` promises that the positions in each group ascend, which newer chips run faster.\n\n"
    "MLIR 22 accepts 8-bit, 6-bit and 4-bit floats only with half the registers that the instruction reads, so "
    "those variants can be lowered only from MLIR 23 on.",
    requires=since(80, ptx=71),
)

mma.effects(effects.JoinsLanes())
declare_syntax(mma, sparse=True)
mma.suggestions(mma_shapes(mma_tables.SPARSE_FORMS, sparse=True))
mma.requirement(mma_ops.mma_requirement)
mma.variant_limits(mma_ops.sparse_limits)
mma.lowering(mma_ops.lower_mma)


@mma.rule
def _check_sparse_mma(op: Statement) -> Findings:
    return mma_ops.check_unscaled(op, ACCEPTED_SPARSE_FROM_23 if op.release >= 23 else ACCEPTED_SPARSE)
