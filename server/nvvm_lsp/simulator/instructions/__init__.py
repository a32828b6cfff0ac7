"""What each instruction does, one module a family. `table.py` lists them."""
