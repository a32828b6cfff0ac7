"""The op families of the arith dialect."""
