"""The op families of the nvvm dialect."""
