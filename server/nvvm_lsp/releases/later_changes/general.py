"""The changes after MLIR 22 in the dialects other than nvvm, nvgpu and llvm."""

from __future__ import annotations

from nvvm_lsp.releases.changes import Changes

changes = Changes()
