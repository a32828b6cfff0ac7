"""The op families of the builtin dialect."""
