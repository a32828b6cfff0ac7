"""Spans, types, attributes, statements and operations: plain data."""
