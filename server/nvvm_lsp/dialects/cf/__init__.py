"""The op families of the cf dialect."""
