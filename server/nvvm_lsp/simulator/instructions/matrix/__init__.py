"""The tensor cores, and the moves that feed them."""
