"""What the commands share: settings from flags, and files as text."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from nvvm_lsp.analysis.settings import Settings, parse_release, parse_target
from nvvm_lsp.cli.status import UsageError

STANDARD_INPUT = "-"
_BYTECODE_MAGIC = b"ML\xefR"


def settings_from(arguments: Namespace) -> Settings:
    try:
        release = parse_release(arguments.mlir_version or Settings().release)
        return Settings(override=parse_target(arguments.target, arguments.ptx_version), release=release)
    except ValueError as error:
        raise UsageError(str(error)) from None


def display_name(path: str) -> str:
    return "<stdin>" if path == STANDARD_INPUT else path


def expand(paths: list[str]) -> list[str]:
    """A folder stands for the .mlir files below it."""
    files: list[str] = []
    for path in paths:
        is_folder = path != STANDARD_INPUT and Path(path).is_dir()
        files += sorted(str(file) for file in Path(path).rglob("*.mlir") if not file.is_dir()) if is_folder else [path]
    return list(dict.fromkeys(files))


def read(path: str) -> str:
    return decode(read_bytes(path), path)


def read_bytes(path: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {display_name(path)}: {error.strerror}") from None


def decode(data: bytes, path: str) -> str:
    name = display_name(path)
    if data.startswith(_BYTECODE_MAGIC):
        raise UsageError(f"{name} is MLIR bytecode; `mlir-opt` prints it as text")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8 (line {line}); save it as UTF-8") from None
