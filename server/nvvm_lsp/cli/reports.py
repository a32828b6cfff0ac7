"""The formats for programs: JSON, and GitHub Actions' workflow commands."""

from __future__ import annotations

import json

from nvvm_lsp.cli.terminal import printable
from nvvm_lsp.documents.problems import Note, Origin, Problem

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice", "hint": "notice"}
_DATA_ESCAPES = {ord(character): f"%{ord(character):02X}" for character in "%\r\n"}
_PROPERTY_ESCAPES = {ord(character): f"%{ord(character):02X}" for character in "%\r\n:,"}


def as_json(problems: list[Problem]) -> str:
    return json.dumps(list(map(_as_objects, problems)), indent=2)


def _as_objects(value: object) -> object:
    """`json` would write a named tuple as an array."""
    if isinstance(value, Problem | Note | Origin):
        return {name: _as_objects(field) for name, field in value._asdict().items()}
    return list(map(_as_objects, value)) if isinstance(value, tuple) else value


def as_annotation(problem: Problem) -> str:
    place = {"file": problem.path, "line": problem.line, "endLine": problem.end_line}
    if problem.line == problem.end_line:  # GitHub takes columns only within one line
        place |= {"col": problem.column, "endColumn": problem.end_column}
    # The job's log shows the message alone, so that repeats the place.
    return _command(_GITHUB_LEVELS[problem.severity], {"title": problem.code, **place}, str(problem))


def failure_as_annotation(path: str, message: str) -> str:
    return _command("error", {"title": "nvvm-lsp", "file": path}, message)


def _command(level: str, properties: dict[str, object], message: str) -> str:
    listed = ",".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    return printable(f"::{level} {listed}::{message.translate(_DATA_ESCAPES)}") + "\n"
