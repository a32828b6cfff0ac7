"""From checked IR to LLVM IR and PTX."""
