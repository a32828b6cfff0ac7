"""Puts text from a user's file into Markdown so that it stays text."""

from __future__ import annotations

import re

_LONGEST_SHOWN = 2000


def code_block(text: str, language: str = "mlir") -> str:
    text = text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]} ..."
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
