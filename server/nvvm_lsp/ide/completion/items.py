from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.ide.snippets import as_plain_text
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.partial_statement import A_NEW_VALUE, PartialStatement
from nvvm_lsp.queries.tokens import tokens_in

Kind = Literal["case", "op", "keyword", "key", "attribute", "type", "value", "symbol", "block", "signature"]
BEST, USUAL, UNLIKELY, FORBIDDEN = range(4)


class Completion(NamedTuple):
    label: str
    kind: Kind
    snippet: str = ""  # in LSP's syntax; without one, the label is what is inserted
    detail: str = ""
    documentation: str = ""  # Markdown
    rank: int = USUAL
    end: int = 0  # of what it replaces, which may go on after the word; `existing.fitted` sets it

    @property
    def inserted(self) -> str:
        return as_plain_text(self.snippet) if self.snippet else self.label


class Place(NamedTuple):
    so_far: PartialStatement  # at the start of the word
    word: str  # what has been typed of it
    span: Span  # of all of it, which a completion replaces

    @property
    def line_end(self) -> int:
        lines = self.so_far.document.lines
        return lines.span(lines.line_of(self.span.end)).end

    @property
    def is_in_valid_op(self) -> bool:
        op = self.so_far.document.operation_at(self.span.start)
        return op is not None and op.statement.is_valid and self.span.end <= op.span.end

    @property
    def is_being_defined(self) -> bool:
        """Whether the word gives a new name to a value, a block or an alias."""
        so_far = self.so_far
        starts_line = so_far.starts_op and not so_far.names_results and not so_far.expected
        return self.word[:1] in ("%", "^", "!", "#") and bool(starts_line or so_far.wants(A_NEW_VALUE))

    @property
    def has_rest(self) -> bool:
        """Whether the op goes on after the word."""
        document, end = self.so_far.document, self.span.end
        op = document.operation_at(self.span.start)
        is_own = op is not None and op.statement.is_valid and op.region is self.so_far.region
        limit = max(self.line_end, op.span.end if op and is_own else 0)
        following = next(tokens_in(document.text, Span(end, limit)), None)
        return following is not None and following.text not in ("}", "loc")

    def matches(self, label: str) -> bool:
        """Whether the typed letters are in the label in their order, which is how editors filter."""
        letters = iter(label.lower())
        return all(letter in letters for letter in self.word.lower() if letter != "_")
