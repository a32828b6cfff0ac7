"""The op families of the gpu dialect."""
