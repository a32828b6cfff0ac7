"""The rules on text that is meant for another release."""

from nvvm_lsp.ir.findings import Rule

OLDER_SPELLING = Rule(
    "mlir/older-spelling",
    "An earlier MLIR release wrote the op or type this way. The fix gives the chosen release's spelling, and "
    "`check --fix` upgrades a whole file. To stay with an earlier release, set `mlir-version`.",
    given="%mask: i32, %pred: i1",
    wrong="%bits = nvvm.vote.ballot.sync %mask, %pred : i32",
    right="%bits = nvvm.vote.sync ballot %mask, %pred -> i32",
)
DETECTED_RELEASE = Rule(
    "mlir/detected-release",
    "No `mlir-version` is set, and the file has spellings that only a release after MLIR 22 knows. It is checked and "
    "lowered as that release. This is only a hint; its fix adds a comment that sets the release.",
    severity="hint",
    given="",
    wrong="nvvm.memory.barrier gpu",
    right="nvvm.memory.barrier #nvvm.mem_scope<gpu>",
)
REJECTED_LATER = Rule(
    "ptx/rejected-by-later-mlir",
    "The chosen MLIR release accepts the op, but MLIR 22 does not, as a rule because no instruction fits it. "
    "`lower` refuses it. This is reported only where `mlir-version` is 19, 20 or 21.",
    severity="warning",
)
