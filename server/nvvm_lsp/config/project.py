"""A project's configuration: `nvvm-lsp.toml`, or `[tool.nvvm-lsp]` in `pyproject.toml`."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from nvvm_lsp.config.patterns import Patterns
from nvvm_lsp.config.settings import KEYS, Choices, check_key, parse_choices
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span

_OWN_FILE, _PYPROJECT, _TOOL = "nvvm-lsp.toml", "pyproject.toml", "nvvm-lsp"


class ConfigurationError(Exception):
    """The message names the file, and is for the user."""

    def __init__(self, message: str, file: Path, reason: str, text: str = "") -> None:
        super().__init__(message)
        self.file, self.reason, self.text = absolute(file), reason, text

    @property
    def span(self) -> Span:
        """The line that a syntax error names, or else the word that the reason quotes; failing those, the start."""
        lines = list(re.finditer(r"^[^\r\n]*", self.text, re.MULTILINE))
        if place := re.search(r"\(at (?:line (\d+)|end of document)", self.reason):
            return Span(*lines[min(int(place[1] or len(lines)), len(lines)) - 1].span())
        start = max(self.text.find(_TOOL), 0) if self.file.name == _PYPROJECT else 0
        quoted = re.search(r"`([^`]+)`", self.reason)
        word = quoted and re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(quoted[1])})(?![\w-])", re.MULTILINE)
        found = word.search(self.text, start) if word else None
        return Span(*(found.span(1) if found else lines[0].span()))


class Project(Record):
    choices: Choices = Choices()
    exclude: Patterns | None = None
    overrides: tuple[tuple[Patterns, Choices], ...] = ()

    def choices_for(self, path: Path) -> list[Choices]:
        """The one that comes first is first: the last override that matches."""
        path = absolute(path)
        return [*(choices for paths, choices in reversed(self.overrides) if paths.cover(path)), self.choices]

    def excludes(self, path: Path, *, is_folder: bool = False) -> bool:
        return bool(self.exclude and self.exclude.cover(absolute(path), is_folder=is_folder))


class Projects:
    """Finds the configuration nearest to a file. One instance looks into each folder once."""

    def __init__(self, only: Project | None = None) -> None:
        self._only = only
        self._by_folder: dict[Path, Project] = {}

    def around(self, path: Path) -> Project:
        """Raises `ConfigurationError`."""
        return self._only or self._nearest(absolute(path).parent)

    def _nearest(self, folder: Path) -> Project:
        if folder not in self._by_folder:
            # `os.path.isfile` says no for a folder that may not be entered, where `Path.is_file` raises.
            files = filter(os.path.isfile, (folder / _OWN_FILE, folder / _PYPROJECT))
            own = next(filter(None, map(read_project, files)), None)
            self._by_folder[folder] = own or (Project() if folder == folder.parent else self._nearest(folder.parent))
        return self._by_folder[folder]


def absolute(path: Path) -> Path:
    """The path without `..` and with links kept: a file belongs to the project that it is reached through."""
    return Path(os.path.normpath(path.absolute()))


def read_project(file: Path) -> Project | None:
    """Returns None for a `pyproject.toml` without our table. Raises `ConfigurationError`."""
    try:
        return _parse(absolute(file), data := file.read_bytes())
    except OSError as error:
        reason = f"this cannot be read: {error.strerror}"
        raise ConfigurationError(f"cannot read {file}: {error.strerror}", file, reason) from None
    except UnicodeDecodeError:
        raise ConfigurationError(f"{file} is not UTF-8; save it as UTF-8", file, "this is not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{file}: {error}", file, str(error), data.decode("utf-8-sig")) from None


@lru_cache(maxsize=64)
def _parse(file: Path, data: bytes) -> Project | None:
    if file.name == _PYPROJECT and _TOOL.encode() not in data:
        return None
    import tomllib  # most runs read no configuration

    table: Any = tomllib.loads(data.decode("utf-8-sig"))
    tools = table.get("tool")
    if file.name == _PYPROJECT:
        if not isinstance(tools, dict) or _TOOL not in tools:
            return None
        table = tools[_TOOL]
    elif tools:
        raise ValueError(f"only {_PYPROJECT} has a `[tool.{_TOOL}]` header; here the settings stand at the top")
    choices = _choices(table, f"`tool.{_TOOL}`", ("exclude", "overrides"))
    overrides = table.get("overrides", [])
    if not isinstance(overrides, list):
        raise ValueError("`overrides` is a list of tables; start each with double brackets, `[[overrides]]`")
    exclude = _patterns(file, table, "exclude") if "exclude" in table else None
    return Project(choices, exclude, tuple(_override(file, override) for override in overrides))


def _override(file: Path, table: Any) -> tuple[Patterns, Choices]:
    choices = _choices(table, "each of `overrides`", ("paths",))
    return _patterns(file, table, "paths"), choices


def _choices(table: object, name: str, other_keys: tuple[str, ...]) -> Choices:
    if not isinstance(table, dict):
        raise ValueError(f"{name} must be a table")
    for key in table:
        check_key(key, KEYS + other_keys)
    return parse_choices((key, table.get(key)) for key in KEYS)


def _patterns(file: Path, table: dict[str, object], key: str) -> Patterns:
    lines = table.get(key)
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise ValueError(f'`{key}` needs a list of patterns, such as ["generated/", "*.old.mlir"]')
    # Git would let `./name` match nothing, in silence.
    return Patterns(file.parent, (line[1:] if line.startswith("./") else line for line in lines))
