"""Says what to do about an op or a type that has no lowering here."""

from __future__ import annotations

_BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries"
# The passes of `mlir-opt` that turn a dialect into ones that can be lowered.
_PASSES = {
    "linalg": f"`mlir-opt --convert-linalg-to-loops`, after `{_BUFFERIZE}` if it works on tensors",
    "tensor": f"`mlir-opt {_BUFFERIZE} --convert-linalg-to-loops`",
    "bufferization": f"`mlir-opt {_BUFFERIZE} --convert-bufferization-to-memref`",
    "complex": "`mlir-opt --convert-complex-to-standard --convert-complex-to-llvm`",
}


def passes_for(dialect: str) -> str:
    """The end of a message; empty where no pass is known."""
    return f"; first run {_PASSES[dialect]}" if dialect in _PASSES else ""
