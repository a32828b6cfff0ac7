"""Syntax, rules and lowering that families of several dialects share."""
