"""The server's state: open buffers, settings, and when diagnostics are published."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from nvvm_lsp import __version__
from nvvm_lsp.config.project import ConfigurationError, Projects
from nvvm_lsp.config.settings import Choices, Settings
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.lowering import Worker
from nvvm_lsp.ir.findings import INTERNAL
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.lsp.buffers import Buffer
from nvvm_lsp.lsp.settings import SECTION, editor_choices, project_choices

REQUEST_FAILED = lsp.LSPErrorCodes.RequestFailed.value
logger = logging.getLogger(__name__)
# A publication waits for this share of the last one's cost, so that edits which queued behind it are read first.
_PATIENCE = 0.1
_INSTANT_SECONDS = 0.02
# Slow analyses really sleep between steps, since the thread that reads requests needs the interpreter too.
STEP_SECONDS, PAUSE_SECONDS = 0.002, 0.0005
# An editor sends its requests right after an edit, and each waits for three steps, so the steps start out short.
_RAMP_SECONDS = 0.1
# Configuration files are polled, since not every editor watches files, and none watches above its workspace.
_POLL_SECONDS = 1.0


class _Protocol(LanguageServerProtocol):
    """pygls's own copy of a text is slow on large files and splits lines at form feeds, so it is not kept."""

    @lsp_method(lsp.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: Any) -> Any:
        yield self.fm.features[lsp.TEXT_DOCUMENT_DID_OPEN], (params,), None

    @lsp_method(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> Any:
        yield self.fm.features[lsp.TEXT_DOCUMENT_DID_CHANGE], (params,), None


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("nvvm-lsp", __version__, protocol_cls=_Protocol)
        self.buffers: dict[str, Buffer] = {}
        self._editor_choices = Choices()
        self._configuration_errors: set[str] = set()  # those that the user has been told
        self._poll: asyncio.TimerHandle | None = None
        self.worker = Worker()

    def buffer(self, document: lsp.TextDocumentIdentifier | lsp.VersionedTextDocumentIdentifier | str) -> Buffer:
        uri = document if isinstance(document, str) else document.uri
        if uri not in self.buffers:
            raise JsonRpcInvalidParams(f"{uri} is not open")
        return self.buffers[uri]

    @property
    def position_encoding(self) -> str:
        return lsp.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value

    def supports(self, capability: str) -> bool:
        """Such as "window.show_document.support"."""
        found: object = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)

    def tell(self, message: str, kind: lsp.MessageType = lsp.MessageType.Error) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, f"nvvm-lsp: {message}"))

    def configure(self, options: object) -> None:
        """Wrong settings are reported, and the last good ones stay."""
        try:
            self._editor_choices = editor_choices(options)
        except ValueError as error:
            self.tell(f"wrong setting: {error}")
        self.refresh_settings()

    def refresh_settings(self) -> None:
        """Brings each buffer's up to date, now and from time to time. Its `override` stays as it is."""
        projects, errors = Projects(), set()
        for buffer in self.buffers.values():
            try:
                buffer.project_choices = project_choices(projects, buffer.uri, self.workspace.root_path)
            except ConfigurationError as error:
                errors.add(str(error))
            flags = Choices(buffer.document.settings.override)
            settings = Settings.layered(flags, [*buffer.project_choices, self._editor_choices])
            if settings != buffer.document.settings:
                buffer.document.configure(settings)
                self.schedule_publication(buffer)
        for message in sorted(errors - self._configuration_errors):
            self.tell(message)
        self._configuration_errors = errors
        if self._poll is not None:
            self._poll.cancel()
        if self.buffers:
            self._poll = asyncio.get_running_loop().call_later(_POLL_SECONDS, self.refresh_settings)

    def schedule_publication(self, buffer: Buffer, *, edited: bool = False) -> None:
        """Drops what is left of the work on an older version."""
        if buffer.publication is not None:
            buffer.publication.cancel()
        buffer.publication = asyncio.get_running_loop().create_task(self._publish(buffer, edited))

    async def _publish(self, buffer: Buffer, edited: bool) -> None:
        """First what follows the edit at once, then again if the analyses of whole functions change that."""
        if buffer.analysis_seconds > _INSTANT_SECONDS:
            await asyncio.sleep(min(buffer.analysis_seconds * _PATIENCE, _INSTANT_SECONDS))
        try:
            began = time.perf_counter()
            first = buffer.diagnostics()
            self._send_diagnostics(buffer, first)
            published, pause_at = time.perf_counter(), 0.0
            buffer.analysis_seconds = published - began if edited else 0.0
            for _ in buffer.document.slow_steps():
                if time.perf_counter() >= pause_at:
                    await asyncio.sleep(PAUSE_SECONDS)
                    now = time.perf_counter()
                    pause_at = now + STEP_SECONDS * min((now - published) / _RAMP_SECONDS, 1)
            if (complete := buffer.diagnostics()) != first:
                self._send_diagnostics(buffer, complete)
        except Exception as error:  # the next edit analyses the whole text afresh
            logger.exception("the analysis of %s failed", buffer.uri)
            failure = Diagnostic(Span(0, 0), "error", INTERNAL.code, f"nvvm-lsp failed on this file: {error!r}")
            self._send_diagnostics(buffer, [failure])

    def _send_diagnostics(self, buffer: Buffer, found: list[Diagnostic]) -> None:
        diagnostics = list(map(buffer.to_lsp, found))
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version))


def register(server: Server) -> None:
    @server.feature(lsp.INITIALIZE)
    def initialize(params: lsp.InitializeParams) -> None:
        server.configure(params.initialization_options)

    @server.feature(lsp.INITIALIZED)
    async def initialized(_params: lsp.InitializedParams) -> None:
        await fetch_settings()

    @server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
    async def configuration_changed(params: lsp.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and SECTION in params.settings:
            server.configure(params.settings)
        else:
            await fetch_settings()

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(_params: lsp.DidChangeWatchedFilesParams) -> None:
        server.refresh_settings()

    async def fetch_settings() -> None:
        if server.supports("workspace.configuration"):
            request = lsp.ConfigurationParams([lsp.ConfigurationItem(section=SECTION)])
            for section in filter(None, await server.workspace_configuration_async(request)):
                server.configure(section)

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: lsp.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        server.buffers[item.uri] = Buffer(item.uri, item.version, Document(item.text), server.position_encoding)
        server.refresh_settings()
        server.schedule_publication(server.buffers[item.uri])

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: lsp.DidChangeTextDocumentParams) -> None:
        buffer = server.buffer(params.text_document)
        buffer.version = params.text_document.version
        for change in params.content_changes:
            buffer.apply(change)
        server.schedule_publication(buffer, edited=True)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: lsp.DidCloseTextDocumentParams) -> None:
        buffer = server.buffers.pop(params.text_document.uri, None)
        if buffer is None:
            return
        if buffer.publication is not None:
            buffer.publication.cancel()
        server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(buffer.uri, [], buffer.version))
        buffer.document.close()
        if not server.buffers:
            buffer.document.toolchain.language.trim_caches(0)

    @server.feature(lsp.SHUTDOWN)
    async def shut_down(_params: None) -> None:
        await server.worker.stop()
