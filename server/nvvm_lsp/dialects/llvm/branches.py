"""Branches."""

from __future__ import annotations

from nvvm_lsp.dialects.common.branches import declare_branches
from nvvm_lsp.dialects.family import Family

family = Family()

declare_branches(family, "llvm")
