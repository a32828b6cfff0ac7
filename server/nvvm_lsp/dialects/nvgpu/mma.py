"""Dense and sparse matrix multiplication by one warp."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu.mma_rules import check_element, check_fragments, check_selector

family = Family()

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

sparse.rule(check_selector)
(dense | sparse).rule(check_element)
(dense | sparse).rule(check_fragments)
