"""`nvvm-lsp lower`."""

from __future__ import annotations

import asyncio
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from nvvm_lsp.analysis.diagnostics import Diagnostic
from nvvm_lsp.analysis.document import Document
from nvvm_lsp.analysis.lowering import Lowered, LoweringError, RejectedError, Request, Worker, lower
from nvvm_lsp.catalog.chips import ptx_text
from nvvm_lsp.cli import inputs, reports
from nvvm_lsp.cli.status import FAILURE, INPUT_ERRORS, SUCCESS, UsageError


def run(arguments: Namespace) -> int:
    if arguments.emit == "cubin" and not arguments.output and sys.stdout.isatty():
        raise UsageError("a cubin is binary; name a file for it with -o")
    document = Document(inputs.read(arguments.path), inputs.settings_from(arguments))
    name = inputs.display_name(arguments.path)
    request = Request(
        arguments.emit,
        function=arguments.function,
        level=arguments.level,
        bare_pointers=arguments.bare_pointers,
        resources=arguments.resources,
    )
    try:
        lowered = asyncio.run(_lower(document, request))
    except RejectedError as error:
        _report(name, document, error.diagnostics)
        return FAILURE if any(diagnostic.code == "internal" for diagnostic in error.diagnostics) else INPUT_ERRORS
    except LoweringError as error:
        print(f"error: {name}: {error}", file=sys.stderr)
        return INPUT_ERRORS
    output = lowered.text.encode() if lowered.cubin is None else lowered.cubin
    if arguments.output:
        _write(arguments.output, output)
    else:
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()
    _report(name, document, lowered.warnings)
    for note in _notes(lowered):
        print(f"note: {note}", file=sys.stderr)
    return SUCCESS


def _report(name: str, document: Document, diagnostics: list[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        print(reports.as_full(name, document.lines, diagnostic), file=sys.stderr)


def _notes(lowered: Lowered) -> Iterator[str]:
    if lowered.target.inferred:
        chosen = f"{lowered.target.chip} with PTX {ptx_text(lowered.target.ptx)}"
        yield f"no target was given; chose {chosen}, the oldest that has every op"
    yield from map(str, lowered.resources)


async def _lower(document: Document, request: Request) -> Lowered:
    worker = Worker()
    try:
        return await lower(document, request, worker)
    finally:
        await worker.stop()


def _write(path: Path, data: bytes) -> None:
    """A regular file is replaced in one step, so that a failure leaves no half of it."""
    path = path.resolve()
    draft = path if path.exists() and not path.is_file() else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        if draft != path:
            draft.replace(path)
    except OSError as error:
        if draft != path:
            draft.unlink(missing_ok=True)
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
