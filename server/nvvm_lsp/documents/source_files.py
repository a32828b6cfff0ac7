"""Finds and reads the files that locations name. One that is missing or unfit to read is no error."""

from __future__ import annotations

import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.ir.places import Place

MAX_SOURCE_SIZE = 4 << 20
_NETWORK_DRIVE = "\\\\"  # on Windows, even a look at such a path calls the host that it names


class SourceFiles:
    """It looks for each file once, so it is good for one report."""

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self._folders = list(folders)  # where a relative name is tried, in order
        self._found: dict[str, tuple[Path, int, int] | None] = {}

    @staticmethod
    def beside(path: str) -> SourceFiles:
        """For the MLIR file at that path: its folder, and then the current one."""
        return SourceFiles([Path(path).parent, Path()])

    def path_of(self, place: Place) -> Path | None:
        """None unless it is a regular file."""
        found = self._find(place.file)
        return found and found[0]

    def line_of(self, place: Place, number: int | None = None) -> str | None:
        """The text of the place's line, or of another in its file."""
        number, found = number or place.line, self._find(place.file)
        if not number or found is None:
            return None
        path, size, modified = found
        text = _text(path.absolute(), size, modified) if size <= MAX_SOURCE_SIZE else None
        return (text and text.text_of(number - 1)) or None

    def _find(self, name: str) -> tuple[Path, int, int] | None:
        if name not in self._found:
            written = Path(name)
            paths = [written] if written.is_absolute() else [folder / written for folder in self._folders]
            is_remote = written.drive.startswith(_NETWORK_DRIVE)
            self._found[name] = None if is_remote else next(filter(None, map(_regular_file, paths)), None)
        return self._found[name]


def _regular_file(path: Path) -> tuple[Path, int, int] | None:
    """With its size and the time of its last change."""
    try:
        status = path.stat()
    except (OSError, ValueError):  # the latter for a name that no file can have
        return None
    return (path, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


@lru_cache(maxsize=16)
def _text(path: Path, size: int, _modified: int) -> LineTable | None:
    try:
        with path.open("rb") as file:
            data = file.read(size)  # a file of the kernel claims to be empty, and reading it can wait for good
    except OSError:
        return None
    return None if b"\0" in data else LineTable(data.decode("utf-8-sig", "replace"))
