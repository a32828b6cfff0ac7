"""Text for a person: colour, a progress line, and no character from a file that could steer the terminal."""

from __future__ import annotations

import os
import re
import sys
import time
from typing import TextIO

_STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_STYLES = {"error": "1;31", "warning": "1;33", "info": "1;36", "hint": "1;36", "margin": "1;34", "bold": "1"}
_ERASE_LINE = "\r\x1b[K"
_REDRAW_SECONDS = 0.1


def printable(text: str) -> str:
    return _STEERING.sub(" ", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def styled(text: str, style: str) -> str:
    return f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m"


def plain(text: str, _style: str) -> str:
    return printable(text)


def wants_colour(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and bool(os.environ.get("FORCE_COLOR") or _is_terminal(stream))


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


class Progress:
    """A line on standard error, if that is a terminal. Hide it before printing anything else."""

    def __init__(self, *, is_wanted: bool = True) -> None:
        self._wanted = is_wanted and _is_terminal(sys.stderr)
        self._drawn_at: float | None = None

    def show(self, text: str) -> None:
        if self._wanted and (self._drawn_at is None or time.monotonic() - self._drawn_at >= _REDRAW_SECONDS):
            sys.stdout.flush()
            print(f"{_ERASE_LINE}{printable(text)}", end="", file=sys.stderr, flush=True)
            self._drawn_at = time.monotonic()

    def hide(self) -> None:
        if self._drawn_at is not None:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            self._drawn_at = None
