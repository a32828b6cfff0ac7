"""What the client has declared that it understands, and what stands in for the rest."""

from __future__ import annotations

from typing import Any, TypeVar

from lsprotocol import types as lsp

from nvvm_lsp.ide.markdown import as_plain_text

Kind = TypeVar("Kind", lsp.SymbolKind, lsp.CompletionItemKind)
ACTION_LITERALS = "text_document.code_action.code_action_literal_support"
_LAST_UNIVERSAL_KIND = 18  # of symbols and of completions alike: those of the protocol's first version


class Capabilities:
    def __init__(self, declared: lsp.ClientCapabilities | None = None) -> None:
        self._declared = declared

    def get(self, path: str) -> Any:
        """Such as "window.show_document.support"; None where the client says nothing."""
        found: Any = self._declared
        for name in path.split("."):
            found = getattr(found, name, None)
        return found

    def has(self, path: str) -> bool:
        return bool(self.get(path))

    def markup(self, formats: str, markdown: str) -> lsp.MarkupContent:
        """`formats` is the path of the client's list, which has the one that it prefers first."""
        preferred = next(iter(self.get(formats) or ()), lsp.MarkupKind.PlainText)
        if preferred == lsp.MarkupKind.Markdown:
            return lsp.MarkupContent(lsp.MarkupKind.Markdown, markdown)
        return lsp.MarkupContent(lsp.MarkupKind.PlainText, as_plain_text(markdown))

    def documentation(self, formats: str, markdown: str) -> lsp.MarkupContent | str | None:
        if not markdown:
            return None
        content = self.markup(formats, markdown)
        return content if content.kind == lsp.MarkupKind.Markdown else content.value

    def kind(self, value_set: str, wanted: Kind, universal: Kind) -> Kind:
        """A client that lists the kinds it knows promises to cope with any other."""
        return wanted if wanted.value <= _LAST_UNIVERSAL_KIND or self.get(value_set) is not None else universal
