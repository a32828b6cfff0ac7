"""A GPU on the CPU: runs PTX, and reports what went wrong. It knows no MLIR."""
