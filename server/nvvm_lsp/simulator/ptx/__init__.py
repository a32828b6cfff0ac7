"""PTX as text, as a tree, and as steps that can run."""
