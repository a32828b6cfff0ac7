"""Dataflow over branches and structured control flow alike: what runs after what, and in which threads."""
