"""Reads a file or standard input as text, or says why it cannot."""

from __future__ import annotations

import codecs
import os
import re
import sys
from contextlib import nullcontext
from pathlib import Path

from nvvm_lsp.cli.status import UsageError
from nvvm_lsp.config.comments import comment_start
from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.ir.records import Record

STANDARD_INPUT = "-"
MAX_FILE_SIZE = 256 << 20
_BYTECODE_MAGIC = b"ML\xefR"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_COLOUR_CODE = "\x1b["


class Source(Record):
    path: str
    name: str  # as reports show it
    settings: Settings

    @property
    def is_standard_input(self) -> bool:
        return self.path == STANDARD_INPUT


class Contents(Record):
    text: str
    byte_order_mark: bytes  # empty where the file has none

    def saved(self, text: str) -> bytes:
        """Another text as this file would hold it."""
        return self.byte_order_mark + text.encode()


def read(source: Source) -> Contents:
    """Raises `UsageError`."""
    name, data = source.name, _read_bytes(source)
    if data.startswith(_BYTECODE_MAGIC):
        raise UsageError(f"{name} is MLIR bytecode; `mlir-opt` prints it as text")
    if b"\0" in data[:4]:
        raise UsageError(f"{name} is not UTF-8 (it starts like UTF-16 or a binary file); save it as UTF-8")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8 (line {line}); save it as UTF-8") from None
    if coloured := _coloured_line(text):
        raise UsageError(f"{name} has terminal colour codes (line {coloured}); remove them, or print it without colour")
    return Contents(text, codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8))


def is_read_from(source: Source, path: Path) -> bool:
    """Whether that regular file is the source, by any name or as standard input."""
    try:
        own = os.fstat(sys.stdin.fileno()) if source.is_standard_input else Path(source.path).stat()
        return path.is_file() and os.path.samestat(own, path.stat())
    except OSError:  # reading or writing it says why
        return False


def _read_bytes(source: Source) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if source.is_standard_input else Path(source.path).open("rb") as file:
            data = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise UsageError(f"cannot read {source.name}: {error.strerror}") from None
    if len(data) > MAX_FILE_SIZE:
        raise UsageError(
            f"{source.name} is larger than the limit of {MAX_FILE_SIZE >> 20} MiB; "
            "split it, or print it with --mlir-elide-elementsattrs-if-larger"
        )
    return data


def _coloured_line(text: str) -> int | None:
    """The first with a colour code outside strings and comments, where MLIR allows one."""
    if _COLOUR_CODE not in text:
        return None
    lines = LineTable(text)
    for number in range(lines.line_of(len(text)) + 1):
        line = lines.text_of(number)
        if _COLOUR_CODE in _STRING.sub("", line[: comment_start(line, 0)]):
            return number + 1
    return None
