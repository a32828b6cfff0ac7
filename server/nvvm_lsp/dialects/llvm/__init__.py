"""The op families of the llvm dialect."""
