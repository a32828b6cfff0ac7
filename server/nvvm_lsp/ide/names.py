"""The definition and the uses of a value, a block, a symbol or an alias."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.operations import Operation, Region, Value
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.queries.tokens import BANG, HASH, LABEL, SYMBOL, VALUE, InvalidLiteralError, Token, symbol_name, token_at

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_SYMBOL = rf"@(?:[A-Za-z_][\w$.]*+|{_STRING})"
_SYMBOL_NAME = re.compile(_SYMBOL)
_REFERENCE = re.compile(rf"//[^\r\n]*+|({_SYMBOL}(?:\s*::\s*{_SYMBOL})*)|{_STRING}")
_ALIAS = re.compile(rf"//[^\r\n]*+|{_STRING}|([#!][\w$.-]++)(?!<)")
_RESULT_NUMBER = re.compile(r"#(\d{1,9})")


class Named(NamedTuple):
    """Each span is a name without its sigil."""

    kind: str  # that of its tokens
    definition: Span | None
    uses: list[Span]
    scope: Region  # within which no other name of its kind may be the same

    @property
    def spans(self) -> list[Span]:
        return sorted([*self.uses, *filter(None, [self.definition])])


def named_at(document: Document, offset: int) -> Named | None:
    token = token_at(document, offset)
    op = document.operation_at(token.span.start) if token else None
    if token is None or op is None:
        return None
    if token.kind == VALUE:
        return _value(op, token)
    if token.kind == LABEL:
        return _block(op, token)
    target = definition_of(document, token)
    if target is None:
        return None
    return _alias(document, target) if target.statement.kind is Kind.ALIAS else _symbol(document, target)


def definition_of(document: Document, token: Token) -> Operation | None:
    """The op that defines a label, a symbol or an alias."""
    op, section = document.operation_at(token.span.start), document.section_at(token.span.start)
    if op is None:
        return None
    if token.kind == LABEL:
        block = op.region.labels.get(token.text)
        return block.label if block else None
    if token.kind in (HASH, BANG):
        return section.aliases.get(token.text)
    if "sym_name" in op.statement.attribute_spans and op.locate(op.statement.span_of("sym_name")) == token.span:
        return op
    line = document.lines.span(document.lines.line_of(token.span.start))
    found = (path for span, path in _references(document.text, line) if span == token.span)
    return _resolve(op, next(found, ())) if token.kind == SYMBOL else None


def _bare(span: Span) -> Span:
    return Span(span.start + 1, span.end)


def _hole_at(op: Operation, token: Token) -> int | None:
    holes = (hole for hole, name in enumerate(op.names) if name == token.text)
    return next((hole for hole in holes if op.locate(op.statement.holes[hole]) == token.span), None)


def value_at(document: Document, token: Token) -> Value | None:
    op = document.operation_at(token.span.start)
    hole = _hole_at(op, token) if op else None
    home = _home(op, hole) if op and hole is not None else None
    if home is None:
        return None
    owner, hole = home
    number = _RESULT_NUMBER.match(document.text, token.span.end)
    regions = [*owner.regions, owner.region]
    arguments = (a for region in regions for block in region.blocks for a in block.arguments if a.owner is owner)
    values = [value for value in (*arguments, *owner.results()) if value.binding.hole == hole]
    return values[min(int(number[1]) if number else 0, len(values) - 1)] if values else None


def _home(op: Operation, hole: int) -> tuple[Operation, int] | None:
    """Where the name in one of an op's holes is defined."""
    bindings = [*op.statement.bindings, *(binding for region in op.regions for binding in region.arguments)]
    if any(binding.hole == hole for binding in bindings):
        return op, hole
    name = op.names[hole]
    if found := op.region.lookup(name):
        return found[0], found[1].hole
    binder = next(
        (outer for outer in op.ancestors() if outer.statement.kind is Kind.OPAQUE and name in outer.names), None
    )
    if binder:
        return _home(binder, binder.names.index(name, len(binder.statement.bindings) * (binder.names.count(name) > 1)))
    return (op, op.names.index(name)) if op.statement.kind is Kind.OPAQUE and op.regions else None


def _value(op: Operation, token: Token) -> Named | None:
    hole = _hole_at(op, token)
    home = _home(op, hole) if hole is not None else None
    if home is None:
        return None
    owner = home[0]
    is_argument = bool(owner.regions) and all(binding.hole != home[1] for binding in owner.statement.bindings)
    scope = owner.walk() if is_argument else owner.region.walk()
    uses = [
        _bare(user.locate(user.statement.holes[hole]))
        for user in scope
        if token.text in user.names
        for hole, name in enumerate(user.names)
        if name == token.text and (user, hole) != home and _home(user, hole) == home
    ]
    definition = _bare(owner.locate(owner.statement.holes[home[1]]))
    return Named(VALUE, definition, uses, owner.regions[0] if is_argument else owner.region)


def _block(op: Operation, token: Token) -> Named:
    region, block = op.region, op.region.labels.get(token.text)
    uses = [
        _bare(user.locate(s.span)) for user in region.items for s in user.statement.successors if s.label == token.text
    ]
    label = block.label if block else None
    return Named(LABEL, _bare(label.locate(label.statement.name_span)) if label else None, uses, region)


def _references(text: str, span: Span) -> Iterator[tuple[Span, tuple[str, ...]]]:
    """Each `@name`, with the path of a nested reference up to it."""
    for reference in _REFERENCE.finditer(text, *span):
        path: tuple[str, ...] = ()
        for name in _SYMBOL_NAME.finditer(text, *reference.span(1)) if reference[1] else ():
            with suppress(InvalidLiteralError):
                path += (symbol_name(name[0]),)
                yield Span(*name.span()), path


def _resolve(op: Operation, path: tuple[str, ...]) -> Operation | None:
    if not path:
        return None
    if path == (op.statement.symbol_name,) and op.region.symbols.get(path[0]) is op:
        return op
    # An op that we do not know may be a symbol table, so its regions are searched too.
    foreign = (
        one.region.symbols.get(path[0]) for one in (op, *op.ancestors()) if one.region.lenient and len(path) == 1
    )
    return next(filter(None, foreign), None) or op.resolve(SymbolRef(path))


def _symbol(document: Document, symbol: Operation) -> Named:
    section, name = document.section_at(symbol.start), symbol.statement.symbol_name
    spans = [
        _bare(span)
        for span, path in _references(document.text, Span(section.start, section.start + section.length))
        if path[-1] == name and (user := document.operation_at(span.start)) and _resolve(user, path) is symbol
    ]
    if "sym_name" in symbol.statement.attribute_spans:
        written = symbol.locate(symbol.statement.span_of("sym_name"))
        in_quotes = document.text[written.start] == '"'  # in generic form
        definition: Span | None = Span(written.start + 1, written.end - in_quotes)
    else:
        definition = next((span for span in spans if span.start >= symbol.start), None)
    return Named(SYMBOL, definition, [span for span in spans if span != definition], symbol.region)


def _alias(document: Document, alias: Operation) -> Named:
    section = alias.region
    matches = _ALIAS.finditer(document.text, section.start, section.start + section.length)
    definition = _bare(alias.locate(alias.statement.name_span))
    spans = [_bare(Span(*match.span(1))) for match in matches if match[1] == alias.name]
    return Named(
        BANG if alias.name[0] == "!" else HASH, definition, [span for span in spans if span != definition], section
    )
