"""From checked IR to LLVM IR and PTX."""

NO_LLVM_STATUS = 69  # with which the worker process ends where it cannot load llvmlite
