"""Text to IR with spans. Nothing here raises on user input."""
