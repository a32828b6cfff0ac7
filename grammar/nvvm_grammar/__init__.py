"""Data only: the Lark grammars and the generated op catalog."""
