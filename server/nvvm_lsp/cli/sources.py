"""From a command's arguments to its files, each with its settings."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from nvvm_lsp.cli.folders import files_below
from nvvm_lsp.cli.inputs import STANDARD_INPUT, Source
from nvvm_lsp.cli.status import UsageError
from nvvm_lsp.config.project import ConfigurationError, Project, Projects, read_project
from nvvm_lsp.config.settings import KEYS, Choices, Settings, parse_choices


def sources_in(arguments: Namespace, suffixes: tuple[str, ...] = (".mlir",)) -> list[Source]:
    """The files to work on, in the order of the paths; a folder stands for those below it. Raises `UsageError`."""
    flags, by_file = _flags(arguments), dict[str, Source]()
    try:
        projects = _projects(arguments)
        for path in _paths(arguments, projects, suffixes):
            file = STANDARD_INPUT if path == STANDARD_INPUT else os.path.realpath(path)
            by_file.setdefault(file, _source(arguments, path, flags, projects))
    except ConfigurationError as error:
        raise UsageError(str(error)) from None
    return list(by_file.values())


def only_source(arguments: Namespace) -> Source:
    """Raises `UsageError`."""
    try:
        return _source(arguments, arguments.path, _flags(arguments), _projects(arguments))
    except ConfigurationError as error:
        raise UsageError(str(error)) from None


def _paths(arguments: Namespace, projects: Projects, suffixes: tuple[str, ...]) -> Iterator[str]:
    for name in arguments.paths or ["."]:
        path, is_folder = Path(name), os.path.isdir(name)  # noqa: PTH112 - `Path.is_dir` can raise
        if name == STANDARD_INPUT:
            yield name
        elif not (arguments.force_exclude and projects.around(path).excludes(path, is_folder=is_folder)):
            yield from map(str, files_below(path, projects, suffixes)) if is_folder else [name]


def _source(arguments: Namespace, path: str, flags: Choices, projects: Projects) -> Source:
    name = arguments.stdin_filename or "<stdin>" if path == STANDARD_INPUT else path
    return Source(path, name, Settings.layered(flags, projects.around(Path(name)).choices_for(Path(name))))


def _flags(arguments: Namespace) -> Choices:
    try:
        return parse_choices((key, getattr(arguments, key.replace("-", "_"), None)) for key in KEYS)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _projects(arguments: Namespace) -> Projects:
    if arguments.config is None:
        return Projects(only=Project() if arguments.isolated else None)
    project = read_project(arguments.config)
    if project is None:
        raise UsageError(f"{arguments.config} has no `[tool.nvvm-lsp]` table")
    return Projects(only=project)
