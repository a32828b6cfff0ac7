"""Arithmetic as the chip does it, on arrays. It knows nothing of threads."""
