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
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
