"""Applies the fixes that findings carry."""

from __future__ import annotations

import re

from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.expected_errors import soften_expected
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.tokens import comment_start

_MOST_ROUNDS = 10  # an op shows one mistake at a time, so a fix can bring the next to light


def fixed_text(document: Document) -> str:
    """The text with every safe fix applied. The document stays as it is."""
    draft, text = document, document.text
    for _ in range(_MOST_ROUNDS):
        pieces, done = [], 0
        for found in soften_expected(draft, draft.diagnostics(of_functions=[])):
            if found.safe_fix is not None and found.span.start >= done:
                pieces += [text[done : found.span.start], fitted(draft, found.span, found.safe_fix)]
                done = found.span.end
        if not pieces:
            break
        text = "".join([*pieces, text[done:]])
        draft = Document(text, document.settings)
    return text


def fitted(document: Document, span: Span, fix: str) -> str:
    """The replacement with the file's own line ends, and with any comment that it would swallow."""
    text, lines = document.text, document.lines
    for line in range(lines.line_of(span.start), lines.line_of(span.end)):
        start, end = lines.span(line)
        code_end = comment_start(text, start)
        comment = text[code_end:end]
        if code_end >= span.start and comment.startswith("//") and comment not in fix:
            fix += f" {comment}\n"
    first_end = text[lines.span(0).end : lines.span(1).start] or "\n"
    return re.sub(r"\r\n?|\n", first_end, fix)


def line_edits(document: Document, text: str) -> list[tuple[Span, str]]:
    """Edits that turn the document into `text`, each within one line where the line count is the same."""
    other = Document(text).lines
    count = document.lines.line_of(len(document.text)) + 1
    if other.line_of(len(text)) + 1 != count:
        return [(Span(0, len(document.text)), text)]
    changed = (line for line in range(count) if document.lines.text_of(line) != other.text_of(line))
    return [(document.lines.span(line), other.text_of(line)) for line in changed]
