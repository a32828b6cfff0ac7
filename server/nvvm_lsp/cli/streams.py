"""Sets up standard output and error, so that each byte is either written or its loss is reported."""

from __future__ import annotations

import io
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class OutputError(Exception):
    """A standard stream takes no more, as on a full disk. The message is for the user."""


class _Reporting(io.RawIOBase):
    """Tells a failure of this stream apart from any other, once: what Python still holds as it exits is dropped."""

    def __init__(self, raw: io.RawIOBase, name: str) -> None:
        self._raw, self._name, self._has_failed = raw, name, False

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            written = memoryview(data).nbytes if self._has_failed else self._raw.write(data)
        except OSError as error:
            self._has_failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise OutputError(f"cannot write {self._name}: {error.strerror}") from error
        if written is None:  # a full pipe that another program has made non-blocking
            import select

            select.select([], [self], [])
            return self.write(data)
        return written


def prepare() -> None:
    sys.stdout = _prepared(sys.stdout, "to standard output")
    sys.stderr = _prepared(sys.stderr, "to standard error")


def _prepared(stream: object, name: str) -> io.TextIOWrapper:
    """Always with a buffer, since it is the buffer that goes on after a short write. `PYTHONUNBUFFERED` leaves none."""
    if not isinstance(stream, io.TextIOWrapper):  # it was closed before Python started, so each write must fail
        read_only = io.FileIO(os.open(os.devnull, os.O_RDONLY), "w")
        return io.TextIOWrapper(io.BufferedWriter(_Reporting(read_only, name)), "utf-8", "backslashreplace")
    raw = getattr(stream.buffer, "raw", stream.buffer)
    if not isinstance(raw, io.RawIOBase):  # a stream in memory
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return stream
    by_line = bool(stream.line_buffering or stream.write_through)
    return io.TextIOWrapper(io.BufferedWriter(_Reporting(raw, name)), "utf-8", "backslashreplace", None, by_line)
