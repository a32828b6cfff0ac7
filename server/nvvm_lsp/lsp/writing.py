"""Requests that help to write an op: completion and hover."""

from __future__ import annotations

from lsprotocol import types as lsp

from nvvm_lsp.ide.completion import complete
from nvvm_lsp.ide.hover import hover
from nvvm_lsp.lsp.server import Server


def register(server: Server) -> None:
    @server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=list('<"#= ')))
    def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        buffer = server.buffer(params.text_document)
        return [
            lsp.CompletionItem(
                item.label,
                kind=lsp.CompletionItemKind.EnumMember,
                detail=item.detail,
                documentation=item.documentation or None,
                text_edit=buffer.text_edit(item.span, item.text),
            )
            for item in complete(buffer.document, buffer.offset(params.position))
        ]

    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    def hovered(params: lsp.HoverParams) -> lsp.Hover | None:
        buffer = server.buffer(params.text_document)
        found = hover(buffer.document, buffer.offset(params.position))
        return found and lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, found[1]), buffer.range(found[0]))
