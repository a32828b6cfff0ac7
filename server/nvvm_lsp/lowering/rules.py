"""What only lowering reports."""

from nvvm_lsp.ir.findings import Rule

NO_LOWERING = Rule(
    "ptx/no-lowering",
    "`lower` cannot turn this op or type into NVPTX code: it is host code, belongs to a dialect that must be "
    "converted first, or has no instruction. `check` does not report it.",
)
NO_TARGET = Rule(
    "ptx/no-target",
    "No one chip and PTX version suits all of the device code. Choose a kernel with `--function`, or a chip with "
    "`--target`. `check` does not report it.",
)
CODE_GENERATION = Rule(
    "ptx/code-generation",
    "LLVM refused the code, or stopped while compiling it. The message is LLVM's. `check` does not report it.",
)


class LoweringError(Exception):
    """A request that cannot be met, where no one op is to blame."""
