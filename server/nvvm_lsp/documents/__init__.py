"""A document: its text, its edits, its findings and its lowering."""
