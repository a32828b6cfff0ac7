"""What holds wherever a function runs: its buffers, its callees, and whether it is device code."""
