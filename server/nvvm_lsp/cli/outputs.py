"""Writes files so that a failure leaves no half of one."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from nvvm_lsp.cli.status import UsageError


def write(path: Path, data: bytes) -> None:
    """A regular file is replaced in one step and keeps its mode; a link to it stays a link."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe
            path.write_bytes(data)
        elif path.exists() and not os.access(path, os.W_OK):  # replacing it would get round that
            raise UsageError(f"cannot write {path}: it is read-only")
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".nvvm-lsp.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
