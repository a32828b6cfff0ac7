"""The op families of the func dialect."""
