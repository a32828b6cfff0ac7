"""The warp-wide matrix product."""

from functools import partial

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix.mma_syntax import read_mma

family = Family()
family.op("nvvm.mma.sp.sync").syntax(partial(read_mma, sparse=True, scaled=False))
