"""The op families of the scf dialect."""
