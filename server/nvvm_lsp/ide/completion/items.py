from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries.partial_statement import PartialStatement

Kind = Literal["case", "op", "keyword", "key", "attribute", "type", "value", "symbol", "block", "signature"]
BEST, USUAL, UNLIKELY, FORBIDDEN = range(4)


class Completion(NamedTuple):
    label: str
    kind: Kind
    snippet: str = ""  # in LSP's syntax; without one, the label is what is inserted
    detail: str = ""
    documentation: str = ""  # Markdown
    rank: int = USUAL


class Place(NamedTuple):
    so_far: PartialStatement  # at the start of the word
    word: str  # what has been typed of it
    span: Span  # of all of it, which a completion replaces

    def matches(self, label: str) -> bool:
        """Whether the typed letters are in the label in their order, which is how editors filter."""
        letters = iter(label.lower())
        return all(letter in letters for letter in self.word.lower() if letter != "_")
