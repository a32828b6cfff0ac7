"""Requests about names and structure: definition, references, rename, symbols and folding."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.names import Named, named_at
from nvvm_lsp.ide.origins import source_at
from nvvm_lsp.ide.outline import Symbol, folds, outline, scan_symbols
from nvvm_lsp.ide.rename import RenameError, rename
from nvvm_lsp.lsp.buffers import Buffer
from nvvm_lsp.lsp.capabilities import Capabilities
from nvvm_lsp.lsp.origins import source_location
from nvvm_lsp.lsp.server import REQUEST_FAILED, Server
from nvvm_lsp.lsp.settings import path_of

_KINDS = {
    "alias": lsp.SymbolKind.TypeParameter,
    "block": lsp.SymbolKind.Key,
    "function": lsp.SymbolKind.Function,
    "global": lsp.SymbolKind.Variable,
    "module": lsp.SymbolKind.Module,
}
_OUTLINE = "text_document.document_symbol"
_MOST_WORKSPACE_SYMBOLS = 500


def _kind(client: Capabilities, symbol: Symbol) -> lsp.SymbolKind:
    return client.kind(f"{_OUTLINE}.symbol_kind.value_set", _KINDS[symbol.kind], lsp.SymbolKind.Constant)


def _document_symbol(client: Capabilities, buffer: Buffer, symbol: Symbol) -> lsp.DocumentSymbol:
    children = [_document_symbol(client, buffer, child) for child in symbol.children]
    ranges = buffer.range(symbol.span), buffer.range(symbol.name_span)
    return lsp.DocumentSymbol(symbol.name, _kind(client, symbol), *ranges, detail=symbol.detail, children=children)


def _flat_symbols(
    client: Capabilities, buffer: Buffer, symbols: list[Symbol], container: str | None = None
) -> Iterator[lsp.SymbolInformation]:
    for symbol in symbols:
        place = buffer.location(symbol.span)
        yield lsp.SymbolInformation(place, symbol.name, _kind(client, symbol), container_name=container)
        yield from _flat_symbols(client, buffer, symbol.children, symbol.name)


def _workspace_buffers(server: Server) -> Iterator[Buffer]:
    """The open ones, then the .mlir files of the workspace that are not open."""
    yield from list(server.buffers.values())
    open_paths = {path_of(uri) for uri in server.buffers}
    for root in server.roots:
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            for path in (Path(folder, name) for name in sorted(names) if name.endswith(".mlir")):
                if str(path) not in open_paths and os.access(path, os.R_OK) and path.is_file():
                    text = path.read_text(encoding="utf-8-sig", errors="replace")
                    yield Buffer(path.as_uri(), 0, Document(text), server.position_encoding)


def register(server: Server) -> None:
    def named(document: lsp.TextDocumentIdentifier, position: lsp.Position) -> tuple[Buffer, Named | None]:
        buffer = server.buffer(document)
        return buffer, named_at(buffer.document, buffer.offset(position))

    @server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
    def definition(params: lsp.DefinitionParams) -> lsp.Location | None:
        buffer = server.buffer(params.text_document)
        offset, files = buffer.offset(params.position), server.source_files(buffer)
        if place := source_at(buffer.document, offset, files):
            return source_location(place, files, buffer.encoding)
        found = named_at(buffer.document, offset)
        return buffer.location(found.definition) if found and found.definition else None

    @server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
    def references(params: lsp.ReferenceParams) -> list[lsp.Location]:
        buffer, found = named(params.text_document, params.position)
        spans = (found.spans if params.context.include_declaration else found.uses) if found else []
        return list(map(buffer.location, spans))

    @server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
    def highlights(params: lsp.DocumentHighlightParams) -> list[lsp.DocumentHighlight]:
        buffer, found = named(params.text_document, params.position)
        kinds = {True: lsp.DocumentHighlightKind.Write, False: lsp.DocumentHighlightKind.Read}
        return (
            [lsp.DocumentHighlight(buffer.range(s), kinds[s == found.definition]) for s in found.spans] if found else []
        )

    @server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
    def prepare_rename(params: lsp.PrepareRenameParams) -> lsp.Range | None:
        buffer, found = named(params.text_document, params.position)
        offset, spans = buffer.offset(params.position), found.spans if found and found.definition else []
        return next((buffer.range(span) for span in spans if span.start - 1 <= offset <= span.end), None)

    @server.feature(lsp.TEXT_DOCUMENT_RENAME)
    def renamed(params: lsp.RenameParams) -> lsp.WorkspaceEdit:
        buffer = server.buffer(params.text_document)
        try:
            return buffer.workspace_edit(rename(buffer.document, buffer.offset(params.position), params.new_name))
        except RenameError as error:
            raise JsonRpcException(str(error), REQUEST_FAILED) from None

    @server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    def document_symbols(params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
        buffer = server.buffer(params.text_document)
        if server.client.has(f"{_OUTLINE}.hierarchical_document_symbol_support"):
            return [_document_symbol(server.client, buffer, symbol) for symbol in outline(buffer.document)]
        return list(_flat_symbols(server.client, buffer, outline(buffer.document)))

    @server.feature(lsp.WORKSPACE_SYMBOL)
    async def workspace_symbols(params: lsp.WorkspaceSymbolParams) -> list[lsp.WorkspaceSymbol]:
        found: list[lsp.WorkspaceSymbol] = []
        for buffer in _workspace_buffers(server):
            for name, kind, span in scan_symbols(buffer.document.text):
                if params.query.lower() in name.lower():
                    found.append(lsp.WorkspaceSymbol(buffer.location(span), name, _KINDS[kind]))
            if len(found) >= _MOST_WORKSPACE_SYMBOLS:
                break
            await asyncio.sleep(0)
        return found[:_MOST_WORKSPACE_SYMBOLS]

    @server.feature(lsp.TEXT_DOCUMENT_FOLDING_RANGE)
    def folding(params: lsp.FoldingRangeParams) -> list[lsp.FoldingRange]:
        found = folds(server.buffer(params.text_document).document)
        return [lsp.FoldingRange(first, last, kind="comment" if comment else None) for first, last, comment in found]
