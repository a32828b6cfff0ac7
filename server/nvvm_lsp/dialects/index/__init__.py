"""The op families of the index dialect."""
