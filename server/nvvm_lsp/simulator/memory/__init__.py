"""The state spaces, and the way from an address to its bytes."""
