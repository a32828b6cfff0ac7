"""The files below a folder, without those that git ignores or the configuration excludes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nvvm_lsp.cli import terminal
from nvvm_lsp.config.patterns import Patterns
from nvvm_lsp.config.project import Projects, absolute

_NEVER_ENTERED = {".git", ".hg", ".svn", ".venv", "node_modules"}


def files_below(root: Path, projects: Projects, suffixes: tuple[str, ...]) -> list[Path]:
    """Sorted. A folder that is asked for by name is searched, even if a pattern matches it."""

    def walk(folder: Path, outer_ignores: list[Patterns]) -> Iterator[Path]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            terminal.say(f"warning: cannot read {folder}: {error.strerror}")
            return
        here = absolute(folder)
        ignores = _ignores_in(here) + ([] if _is_repository(here) else outer_ignores)
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name in _NEVER_ENTERED or not (is_folder or entry.name.endswith(suffixes)):
                continue
            path = here / entry.name
            exclude = projects.around(path).exclude
            if not _is_ignored(path, is_folder, ignores) and not (
                exclude and exclude.verdict(path, is_folder=is_folder)
            ):
                yield from walk(folder / entry.name, ignores) if is_folder else [folder / entry.name]

    return list(walk(root, list(_ignores_above(absolute(root)))))


def _is_ignored(path: Path, is_folder: bool, ignores: list[Patterns]) -> bool:
    """The nearest file that mentions the path decides."""
    verdicts = (patterns.verdict(path, is_folder=is_folder) for patterns in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _ignores_above(folder: Path) -> Iterator[Patterns]:
    """The `.gitignore` files up to the repository's root. Outside a repository, those above are not ours."""
    roots = (height for height, outer in enumerate(folder.parents, 1) if _is_repository(outer))
    for outer in folder.parents[: next(roots, 0)]:
        yield from _ignores_in(outer)


def _ignores_in(folder: Path) -> list[Patterns]:
    found = []
    for name in (".gitignore", ".git/info/exclude"):
        with suppress(OSError):
            lines = (folder / name).read_text("utf-8-sig", "surrogateescape").split("\n")
            found.append(Patterns(folder, (line for line in lines if _is_pattern(folder, line))))
    return found


def _is_pattern(folder: Path, line: str) -> bool:
    """Git skips a line that is none."""
    try:
        Patterns(folder, [line])
    except ValueError:
        return False
    return True
