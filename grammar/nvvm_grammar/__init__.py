"""Data only: the Lark grammars, the tables compiled from them, and the generated op catalog."""

from pathlib import Path

FOLDER = Path(__file__).parent
