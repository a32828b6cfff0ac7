"""Matrix products whose multiplicands are scaled block by block."""

from functools import partial

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix.mma_syntax import read_mma

family = Family()
family.op("nvvm.mma.block_scale").syntax(partial(read_mma, sparse=False, scaled=True))
family.op("nvvm.mma.sp.block_scale").syntax(partial(read_mma, sparse=True, scaled=True))
