"""Other MLIR releases: one table of changes upgrades their ops to MLIR 22, for the checks and for the fixes."""
