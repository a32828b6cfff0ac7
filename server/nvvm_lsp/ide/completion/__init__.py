"""Completion: what the parser expects where the text is cut off at the cursor."""
