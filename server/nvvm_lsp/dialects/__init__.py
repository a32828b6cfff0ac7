"""One package a dialect, one module an op family."""
