"""Threads, blocks and their barriers, and the order in which they run."""
