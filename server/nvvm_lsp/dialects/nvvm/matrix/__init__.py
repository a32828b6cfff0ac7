"""What the matrix families share: tables of shapes and types, and functions that emit one instruction."""
