"""The rules on text that is meant for another release."""

from nvvm_lsp.ir.findings import Rule

OLDER_SPELLING = Rule(
    "mlir/older-spelling",
    "An earlier MLIR release wrote the op or type this way. The fix gives the chosen release's spelling, and "
    "`check --fix` upgrades a whole file. To stay with MLIR 19, 20 or 21, set `mlir-version`.",
    given="%mask: i32, %pred: i1",
    wrong="%bits = nvvm.vote.ballot.sync %mask, %pred : i32",
    right="%bits = nvvm.vote.sync ballot %mask, %pred -> i32",
)
REJECTED_LATER = Rule(
    "ptx/rejected-by-later-mlir",
    "The chosen MLIR release accepts the op, but MLIR 22 does not, as a rule because no instruction fits it. "
    "`lower` refuses it. This is reported only where `mlir-version` is 19, 20 or 21.",
    severity="warning",
)
