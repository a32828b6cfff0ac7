"""How a function runs: its control flow, which threads get where, their values, and what is still in flight."""
