"""The commands that lower a buffer: `nvvm.lower` returns the result, and `nvvm.show` opens it in the editor."""

from __future__ import annotations

import asyncio
import re
import uuid
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from nvvm_lsp.catalog.chips import ptx_text
from nvvm_lsp.config.settings import parse_target
from nvvm_lsp.documents.lowering import Lowered, LoweringError, RejectedError, Request
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.lsp import lowering_jobs
from nvvm_lsp.lsp.buffers import Buffer
from nvvm_lsp.lsp.protocol import LargeResult
from nvvm_lsp.lsp.server import REQUEST_FAILED, Server
from nvvm_lsp.processes.child import ChildEndedError
from nvvm_lsp.queries.selections import Selection, selection_at, selection_named

LOWER, SHOW = "nvvm.lower", "nvvm.show"
LANGUAGES = {"ptx": "PTX", "llvm": "LLVM IR"}


def show_command(buffer: Buffer, emit: str, offset: int, title: str = "") -> lsp.Command:
    position = buffer.position(offset)
    argument = {"uri": buffer.uri, "emit": emit, "position": {"line": position.line, "character": position.character}}
    return lsp.Command(title or f"Show {LANGUAGES[emit]}", SHOW, arguments=[argument])


def _request(server: Server, arguments: tuple[Any, ...]) -> tuple[Buffer, Request, Selection | None]:
    """The buffer is a copy, so that the result's ranges hold for one version while edits go on."""
    argument = arguments[0] if len(arguments) == 1 else None
    if not isinstance(argument, dict) or argument.get("emit", "ptx") not in list(LANGUAGES):
        raise JsonRpcInvalidParams('the argument is `{uri, emit, target?, position?}`, with `emit` "ptx" or "llvm"')
    buffer = server.buffer(str(argument.get("uri")))
    try:
        target = parse_target(argument.get("target"), argument.get("ptxVersion"))
        offset = buffer.offset(lsp.Position(**argument["position"])) if argument.get("position") else None
    except (ValueError, TypeError) as error:
        raise JsonRpcInvalidParams(str(error)) from None
    request = Request(argument.get("emit", "ptx"), target, offset=offset, resources=bool(argument.get("resources")))
    if (name := argument.get("selection")) is None:
        return buffer.snapshot(), request, None if offset is None else selection_at(buffer.document, offset)
    if (selection := selection_named(buffer.document, str(name))) is None:
        raise JsonRpcException(f"the file no longer has `{name}`", REQUEST_FAILED)
    request = replace(request, offset=selection.span.start, whole_section=selection.op is None)
    return buffer.snapshot(), request, selection


async def _lower(server: Server, buffer: Buffer, request: Request) -> tuple[Lowered, str]:
    """The result, and its line map in JSON."""
    text, settings = buffer.document.text, buffer.document.settings
    try:
        return await server.lowering.call(lowering_jobs.lower_text, text, settings, request, buffer.encoding)
    except ChildEndedError as error:
        raise JsonRpcException(f"the process that lowers {error}", REQUEST_FAILED) from None
    except RejectedError as error:
        first, more = error.diagnostics[0], len(error.diagnostics) - 1
        message = f"line {buffer.position(first.span.start).line + 1}: {first.message}"
        message += f" (and {counted(more, 'more error')})" if more else ""
        data = {"diagnostics": server.to_lsp(buffer, error.diagnostics)}
        raise JsonRpcException(message, REQUEST_FAILED, data) from None
    except LoweringError as error:
        raise JsonRpcException(str(error), REQUEST_FAILED) from None


@asynccontextmanager
async def _progress(server: Server, title: str) -> AsyncIterator[None]:
    """Shows progress where the client can, with a button that cancels the current task."""
    progress, token, task = server.work_done_progress, str(uuid.uuid4()), asyncio.current_task()
    if server.client.has("window.work_done_progress"):
        with suppress(JsonRpcException):
            await progress.create_async(token)
    if token not in progress.tokens:
        yield
        return
    progress.tokens[token].add_done_callback(lambda _: task and task.cancel())
    progress.begin(token, lsp.WorkDoneProgressBegin(title, cancellable=True))
    try:
        yield
    finally:
        progress.end(token, lsp.WorkDoneProgressEnd())


def _output_file(folder: Path, uri: str, emit: str, text: str) -> Path:
    stem = re.sub(r"[^\w-]", "_", uri.rpartition("/")[2].removesuffix(".mlir"))[:80]
    path = folder / f"{zlib.crc32(uri.encode(errors='replace')):08x}" / f"{stem}.{'ll' if emit == 'llvm' else emit}"
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    return draft.replace(path)


async def _has_shown(server: Server, path: Path) -> bool:
    if server.client.has("window.show_document.support"):
        with suppress(JsonRpcException):
            answer = await server.window_show_document_async(lsp.ShowDocumentParams(path.as_uri(), take_focus=True))
            return answer is not None and answer.success
    return False


def register(server: Server) -> None:
    @server.command(LOWER)
    async def lower_buffer(*arguments: Any) -> LargeResult:
        buffer, request, selection = _request(server, arguments)
        lowered, lines = await _lower(server, buffer, request)
        result = {
            "text": lowered.text,
            "language": request.emit,
            "target": lowered.target.chip,
            "ptxVersion": ptx_text(lowered.target.ptx),
            "version": buffer.version,
            "selection": selection and {"name": selection.name, "range": buffer.range(selection.span)},
            "warnings": server.to_lsp(buffer, lowered.warnings),
            "resources": [
                {
                    "kernel": kernel,
                    "registers": registers,
                    "spillStores": stores,
                    "spillLoads": loads,
                    "sharedBytes": shared,
                }
                for kernel, registers, stores, loads, shared in lowered.resources
            ],
        }
        return LargeResult(result, "lines", lines)

    @server.command(SHOW)
    async def show(*arguments: Any) -> str:
        buffer, request, _ = _request(server, arguments)
        async with _progress(server, f"Lowering to {LANGUAGES[request.emit]}"):
            lowered, _ = await _lower(server, buffer, replace(request, traces_moves=False))
        for warning in lowered.warnings:
            server.tell(warning.message, lsp.MessageType.Warning)
        folder = await asyncio.shield(server.folder_keeper.call(lowering_jobs.output_folder))
        path = _output_file(folder, buffer.uri, request.emit, lowered.text)
        if not await _has_shown(server, path):
            server.tell(f"wrote {path}", lsp.MessageType.Info)
        return path.as_uri()
