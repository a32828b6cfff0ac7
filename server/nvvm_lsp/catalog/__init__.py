"""A typed view of the generated catalog, and the table of chips."""
