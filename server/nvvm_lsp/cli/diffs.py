"""What `--diff` prints."""

from __future__ import annotations

import difflib
import io
import os


def unified_diff(name: str, before: bytes, after: bytes) -> bytes:
    """A diff as `patch -p0` reads it: only a line feed ends a line, and a tab ends a name that has spaces."""
    header = os.fsencode(name) + b"\t" * (" " in name)
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, header, header)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
