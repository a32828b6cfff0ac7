"""Writes files so that a failure leaves no half of one, and nobody's work is lost."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

from nvvm_lsp.cli.status import UsageError


def write(path: Path, data: bytes, *, replacing: bytes | None = None) -> None:
    """A regular file keeps its mode, its owner and its links. With `replacing`, it must still hold those bytes."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe
            path.write_bytes(data)
        elif path.exists() and not os.access(path, os.W_OK):  # replacing it would get round that
            raise UsageError(f"cannot write {path}: it is read-only")
        else:
            _replace(path, data, replacing)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: Path, data: bytes, replacing: bytes | None) -> None:
    target = path.resolve()
    draft = target.with_name(f".nvvm-lsp.{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            is_faithful = not target.exists() or _take_on_identity(draft, target)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replacing is not None and not (target.exists() and target.read_bytes() == replacing):
            raise UsageError(f"{path} changed while nvvm-lsp worked on it, so it was left as it is; run this again")
        if is_faithful:
            draft.replace(target)
            return
    finally:
        draft.unlink(missing_ok=True)
    _overwrite(target, data)


def _take_on_identity(draft: Path, original: Path) -> bool:
    """Whether the draft can take the original's place without a change of owner, and without parting hard links."""
    wanted = original.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away
            os.chown(draft, wanted.st_uid, wanted.st_gid)
    draft.chmod(stat.S_IMODE(wanted.st_mode))
    if hasattr(os, "listxattr"):  # access control lists are among these
        with suppress(OSError):
            for name in os.listxattr(original):
                os.setxattr(draft, name, os.getxattr(original, name))
    got = draft.stat()
    return (got.st_uid, got.st_gid, got.st_nlink) == (wanted.st_uid, wanted.st_gid, wanted.st_nlink)


def _overwrite(path: Path, data: bytes) -> None:
    """What does not fit the old size goes first, so that a full disk fails before any of the old text is gone."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))
