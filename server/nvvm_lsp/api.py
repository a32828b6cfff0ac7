"""The Python API, for compilers that generate MLIR. It reads no configuration file."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

from nvvm_lsp.catalog.chips import ptx_text
from nvvm_lsp.config.settings import KEYS, Settings, parse_choices
from nvvm_lsp.documents import lowering
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.lowering import Resources
from nvvm_lsp.documents.problems import Note, Origin, Problem, located
from nvvm_lsp.documents.source_files import SourceFiles
from nvvm_lsp.processes.interpreter import deep_recursion

__all__ = ["CompileError", "Compiled", "Note", "Origin", "Problem", "Resources", "check", "lower"]

_EMITS = ("llvm", "ptx", "cubin")


class Compiled(NamedTuple):
    text: str  # LLVM IR or PTX; for a cubin, its PTX
    cubin: bytes | None
    target: str
    ptx_version: str
    warnings: list[Problem]
    resources: list[Resources]  # of each kernel in a cubin


class CompileError(Exception):
    """`problems` is empty where the cause has no place in the text, such as a missing `ptxas`."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


@deep_recursion()
def check(
    text: str,
    *,
    path: str = "<string>",
    target: str | None = None,
    ptx_version: str | None = None,
    mlir_version: str | int | None = None,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> list[Problem]:
    """The problems in the order of the text. Raises `ValueError` for a wrong setting.

    `path` labels them, and the files that locations name are looked for beside it.
    """
    document = _document(text, target, ptx_version, mlir_version, select, ignore)
    return _problems(path, document, document.diagnostics())


@deep_recursion()
def lower(
    text: str,
    *,
    path: str = "<string>",
    emit: Literal["llvm", "ptx", "cubin"] = "ptx",
    target: str | None = None,
    ptx_version: str | None = None,
    mlir_version: str | int | None = None,
    function: str | None = None,
    level: int | None = None,
    bare_pointers: bool = False,
    line_info: bool = False,
) -> Compiled:
    """Compiles the device code. Raises `CompileError`, or `ValueError` for a wrong setting."""
    if emit not in _EMITS:
        raise ValueError(f"`emit` is `llvm`, `ptx` or `cubin`, not {emit!r}")
    if level not in (None, *range(4)):
        raise ValueError(f"`level` runs from 0 to 3, not {level!r}")
    document = _document(text, target, ptx_version, mlir_version, None, None)
    request = lowering.Request(
        emit, function=function, level=level, bare_pointers=bare_pointers, line_info=line_info, path=str(path)
    )
    try:
        with ThreadPoolExecutor(1) as thread:  # the caller's may be running an event loop, as a notebook's does
            lowered = thread.submit(asyncio.run, lowering.lower_once(document, request)).result()
    except lowering.RejectedError as error:
        problems = _problems(path, document, error.diagnostics)
        raise CompileError("\n".join(map(str, problems)), problems) from None
    except lowering.LoweringError as error:
        raise CompileError(f"{path}: {error}") from None
    warnings = _problems(path, document, lowered.warnings)
    chosen = lowered.target
    return Compiled(lowered.text, lowered.cubin, chosen.chip, ptx_text(chosen.ptx), warnings, lowered.resources)


def _problems(path: str, document: Document, diagnostics: list[Diagnostic]) -> list[Problem]:
    files = SourceFiles.beside(str(path))
    return [located(path, document.lines, found, files) for found in diagnostics]


def _document(text: str, *settings: object) -> Document:
    if not isinstance(text, str):
        raise TypeError(f"expected MLIR as a str, not {type(text).__name__}")
    return Document(text.removeprefix("\ufeff"), Settings.layered(parse_choices(zip(KEYS, settings, strict=True))))
