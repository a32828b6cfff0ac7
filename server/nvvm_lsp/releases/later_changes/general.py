"""The changes after MLIR 22 in the dialects other than nvvm, nvgpu and llvm."""

from __future__ import annotations

from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.releases.changes import Changes

changes = Changes()

# MLIR 23


@changes.adapted(23, "gpu.func")
def _adapt_kernel_mark(op: Statement) -> None:
    if "kernel" in op.attributes:
        op.attributes["gpu.kernel"] = op.attributes.pop("kernel")
