"""A document's tokens, for features that work on the text's surface."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.config.comments import comment_start
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.builtin_literals import InvalidLiteralError, scalar_type, symbol_name
from nvvm_lsp.syntax.cursor import CLOSERS
from nvvm_lsp.syntax.tokens import (
    BANG,
    END,
    FLOAT,
    HASH,
    INTEGER,
    INVALID,
    LABEL,
    PUNCTUATION,
    RESULT_LIST,
    STRING,
    SYMBOL,
    TOKEN,
    VALUE,
    WORD,
)

__all__ = ["BANG", "FLOAT", "HASH", "INTEGER", "INVALID", "LABEL", "RESULT_LIST", "STRING", "SYMBOL", "VALUE", "WORD"]
__all__ += ["InvalidLiteralError", "Token", "comment_start", "scalar_type", "symbol_name", "token_at", "tokens_in"]
__all__ += ["CLOSERS"]


class Token(Record):
    kind: str
    text: str
    span: Span


def tokens_in(text: str, span: Span) -> Iterator[Token]:
    """The tokens in the span, without layout and comments."""
    for match in TOKEN.finditer(text, *span):
        kind = match.lastgroup or END
        if kind != END:
            yield Token(kind, match[kind], Span(*match.span(kind)))


def token_at(document: Document, offset: int) -> Token | None:
    """The word, name or literal that has the offset or ends at it."""
    found = None
    for token in tokens_in(document.text, document.lines.span(document.lines.line_of(offset))):
        if token.span.start > offset:
            break
        if offset <= token.span.end and token.kind != PUNCTUATION:
            found = token
    return found
