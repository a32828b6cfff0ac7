"""A document: its text, edits and findings. The one entrance for ide and cli."""
