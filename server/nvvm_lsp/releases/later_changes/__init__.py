"""What an overlay cannot state of the changes after MLIR 22: how to upgrade an op, and adapt it to the internal form.

An op whose format alone changed needs no entry: it is read with one format and printed with the other.
"""

from nvvm_lsp.releases.later_changes import general, llvm, nvvm

TABLES = (nvvm.changes, llvm.changes, general.changes)
