"""The op families of the ub dialect."""
