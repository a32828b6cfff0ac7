"""The op families of the vector dialect."""
