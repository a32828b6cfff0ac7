"""Converts between offsets and an editor's positions, whose columns count the units of an encoding."""

from __future__ import annotations

from nvvm_lsp.documents.document import Document

# The Python codec for each position encoding, and its bytes in one unit.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def width_in(encoding: str, text: str) -> int:
    codec, unit = _CODECS[encoding]
    return len(text) if text.isascii() else len(text.encode(codec, "surrogatepass")) // unit


def position_in(encoding: str, document: Document, offset: int) -> tuple[int, int]:
    line, column = document.lines.position(offset)
    return line, width_in(encoding, document.text[offset - column : offset])


def offset_in(encoding: str, document: Document, line: int, character: int) -> int:
    """A position past the end of its line or of the text stands for that end."""
    start, end = document.lines.span(line)
    head = document.text[start : min(end, start + character)]
    if head.isascii():
        return start + len(head)
    units = 0
    for column, letter in enumerate(head):
        units += width_in(encoding, letter)
        if units > character:
            return start + column
    return start + len(head)
