"""Paths as a .gitignore file spells them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


class Patterns:
    """pathspec translates each line. Its own verdicts mix a path up with its folders, which git keeps apart."""

    def __init__(self, folder: Path, lines: Iterable[str]) -> None:
        """The lines are relative to the folder. Raises `ValueError` for one that is no pattern."""
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # most runs match no path

        self._folder = folder
        self._patterns = [(GitIgnoreSpecPattern(line.removesuffix("/")), line.endswith("/")) for line in lines]

    def verdict(self, path: Path, *, is_folder: bool) -> bool | None:
        """Whether an absolute path itself matches: True, False if a `!` line takes it back, or None if no line has
        it.
        """
        if self._folder not in path.parents:
            return None
        relative = path.relative_to(self._folder).as_posix()
        for pattern, only_folders in reversed(self._patterns):
            found = pattern.match_file(relative) if is_folder or not only_folders else None
            if found and found.match.lastgroup is None:  # the one group marks a match of a folder above
                return pattern.include
        return None

    def cover(self, path: Path, *, is_folder: bool = False) -> bool:
        """Whether the path matches, or a folder that it is in."""
        return any(self.verdict(part, is_folder=is_folder or part != path) for part in (path, *path.parents))
