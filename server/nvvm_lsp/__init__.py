"""Language server, linter and compiler front end for MLIR with nvvm and nvgpu ops."""

__version__ = "0.1.0"
