"""The op families of the math dialect."""
