"""Follows the `loc(...)` of a document's ops through its aliases."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.places import NOWHERE, Location
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax.locations import AliasLookup, Written, locations_in

if TYPE_CHECKING:
    from nvvm_lsp.documents.document import Document

_OTHER_ALIAS = re.compile(r"#[\w$-]+\s*=\s*(#[\w$-]+)")  # `#a = #b`


class Locations:
    """It remembers what it has read, so it is good until the document's next edit."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._known: dict[Operation, Location] = {}  # of ops, and of the definitions of aliases

    def of(self, op: Operation) -> Location:
        """The location that ends an op, or that an alias is defined as."""
        # A chain of aliases can be as long as the file, so this does not recurse.
        waiting, begun = [op], set[Operation]()
        while waiting:
            last = waiting[-1]
            if last not in self._known:
                begun.add(last)
                used: list[Operation] = []
                location = self._final(last, partial(self._known_alias, last, used))
                if unread := [alias for alias in used if alias not in self._known and alias not in begun]:
                    waiting += unread
                    continue
                self._known[last] = location
            waiting.pop()
        return self._known[op]

    def at(self, offset: int) -> tuple[Span, Location] | None:
        """The innermost location around the offset that names a file; an alias's name counts as its location."""
        op = self._document.operation_at(offset)
        if op is None:
            return None
        if op.statement.kind is Kind.ALIAS and offset <= (name := op.locate(op.statement.name_span)).end:
            return (name, self.of(op)) if self.of(op) else None
        aliases = op.section.aliases
        for span in op.own_spans(op.start):
            for written in self._written(span, lambda name: self.of(aliases[name]) if name in aliases else NOWHERE):
                around = [*written.parts, (written.span, written.location)]
                if found := next(((s, it) for s, it in around if it and s.start <= offset <= s.end), None):
                    return found
        return None

    def added_to(self, found: Diagnostic) -> Diagnostic:
        """With the locations of the ops that it and its notes point at."""
        origins = tuple(self._behind(span) for span, _ in found.related)
        return found._replace(origin=self._behind(found.span), related_origins=origins if any(origins) else ())

    def _behind(self, span: Span) -> Location:
        op = self._document.operation_at(span.start)
        if op is None or op.statement.kind is Kind.ALIAS or not (location := self.of(op)):
            return NOWHERE
        is_inside = op.regions and self._document.region_at(span.start) is not op.region  # as a comment can be
        return NOWHERE if is_inside and not self._document.text.startswith("}", span.start) else location

    def _final(self, op: Operation, alias: AliasLookup) -> Location:
        if op.location.startswith("loc(#"):  # as most ops of a dump end
            return alias(op.location[len("loc(") : -1])
        text, (start, end) = self._document.text, op.span
        if op.statement.kind is Kind.ALIAS and (other := _OTHER_ALIAS.fullmatch(text, start, end)):
            return alias(other[1])
        if text[end - 1 : end] != ")":
            return NOWHERE
        start = min(op.regions[-1].start + op.regions[-1].length, end) if op.regions else start
        return next((one.location for one in self._written(Span(start, end), alias) if one.span.end == end), NOWHERE)

    def _written(self, span: Span, alias: AliasLookup) -> Iterator[Written]:
        return locations_in(self._document.text, span, alias)

    def _known_alias(self, user: Operation, used: list[Operation], name: str) -> Location:
        """One that is undefined, or is reached again through itself, names no place."""
        definition = user.section.aliases.get(name)
        if definition is None:
            return NOWHERE
        used.append(definition)
        return self._known.get(definition, NOWHERE)
