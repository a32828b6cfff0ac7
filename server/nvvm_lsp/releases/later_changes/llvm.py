"""The changes after MLIR 22 in the llvm dialect."""

from __future__ import annotations

from nvvm_lsp.releases.changes import Changes

changes = Changes()
