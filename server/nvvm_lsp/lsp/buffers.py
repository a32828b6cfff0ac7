"""An open document, and the conversion between its offsets and the client's positions."""

from __future__ import annotations

import asyncio

from lsprotocol import types as lsp

from nvvm_lsp.config.settings import Choices
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.expected_errors import soften_expected
from nvvm_lsp.ir.spans import Span

# The Python codec for each position encoding, and its bytes in one unit.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Buffer:
    def __init__(self, uri: str, version: int, document: Document, encoding: str) -> None:
        self.uri = uri
        self.version = version
        self.document = document
        self.publication: asyncio.Task[None] | None = None  # that of the current version, until it is complete
        self.analysis_seconds = 0.0  # how long the last edit's took
        self.project_choices: list[Choices] = []  # from the last configuration that was right
        self._encoding = encoding
        self._codec, self._unit = _CODECS[encoding]

    def with_document(self, document: Document) -> Buffer:
        return Buffer(self.uri, self.version, document, self._encoding)

    def diagnostics(self) -> list[Diagnostic]:
        return soften_expected(self.document, self.document.diagnostics(wait=False))

    def width(self, text: str) -> int:
        """In the client's units."""
        return len(text) if text.isascii() else len(text.encode(self._codec, "surrogatepass")) // self._unit

    def offset(self, position: lsp.Position) -> int:
        """A position past the end of its line or of the text stands for that end."""
        start, end = self.document.lines.span(position.line)
        head = self.document.text[start : min(end, start + position.character)]
        if head.isascii():
            return start + len(head)
        units = 0
        for column, character in enumerate(head):
            units += self.width(character)
            if units > position.character:
                return start + column
        return start + len(head)

    def span(self, range_: lsp.Range) -> Span:
        return Span(*sorted((self.offset(range_.start), self.offset(range_.end))))

    def position(self, offset: int) -> lsp.Position:
        line, column = self.document.lines.position(offset)
        return lsp.Position(line, self.width(self.document.text[offset - column : offset]))

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(span.start), self.position(span.end))

    def location(self, span: Span) -> lsp.Location:
        return lsp.Location(self.uri, self.range(span))

    def text_edit(self, span: Span, text: str) -> lsp.TextEdit:
        return lsp.TextEdit(self.range(span), text)

    def workspace_edit(self, edits: list[tuple[Span, str]]) -> lsp.WorkspaceEdit:
        return lsp.WorkspaceEdit({self.uri: [self.text_edit(*edit) for edit in edits]})

    def apply(self, change: lsp.TextDocumentContentChangeEvent) -> None:
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            self.document.edit(self.span(change.range), change.text)
        else:
            self.document.edit(Span(0, len(self.document.text)), change.text)

    def to_lsp(self, diagnostic: Diagnostic) -> lsp.Diagnostic:
        related = [lsp.DiagnosticRelatedInformation(self.location(span), text) for span, text in diagnostic.related]
        return lsp.Diagnostic(
            self.range(diagnostic.span),
            diagnostic.message,
            severity=_SEVERITIES[diagnostic.severity],
            code=diagnostic.code,
            source="nvvm-lsp",
            related_information=related or None,
        )


_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "info": lsp.DiagnosticSeverity.Information,
    "hint": lsp.DiagnosticSeverity.Hint,
}
