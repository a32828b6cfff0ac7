"""The op families of the memref dialect."""
