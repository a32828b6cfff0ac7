"""A document's symbols and its foldable ranges, and the symbols of files that are not open."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.attributes import LocationAttr
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.queries.kernels import is_kernel

SymbolKind = Literal["module", "function", "global", "alias", "block"]
_DEFINITION = re.compile(r"^[ \t]*(?:\w+\.)*(func|module|global)\b[\w \t\"]*@([\w$.]+)", re.MULTILINE)
_COMMENT_LINES = re.compile(r"(?:^[ \t]*//[^\n]*\n){2,}", re.MULTILINE)


class Symbol(NamedTuple):
    name: str
    kind: SymbolKind
    detail: str
    span: Span
    name_span: Span
    children: list[Symbol]


def outline(document: Document) -> list[Symbol]:
    return [symbol for section in document.sections for symbol in _symbols(section)]


def _symbols(region: Region) -> Iterator[Symbol]:
    known = Kind.KNOWN
    for op in region.items:
        statement = op.statement
        if statement.kind is known and not op.regions and "sym_name" not in statement.attributes:
            continue
        children = [symbol for inner in op.regions for symbol in _symbols(inner)]
        if kind := _kind(op):
            name = statement.symbol_name
            name_span = op.locate(statement.span_of("sym_name"))
            detail = "" if kind in ("alias", "block") else op.name + " (kernel)" * is_kernel(op)
            yield Symbol(op.name if name is None else f"@{name}", kind, detail, op.span, name_span, children)
        else:
            yield from children


def _kind(op: Operation) -> SymbolKind | None:
    statement = op.statement
    if statement.kind in (Kind.ALIAS, Kind.LABEL):
        return "block" if statement.kind is Kind.LABEL else None if statement.find("value", LocationAttr) else "alias"
    if op.name.endswith("module"):
        return "module"
    if statement.symbol_name is None or (statement.kind is Kind.OPAQUE and not op.regions and "func" not in op.name):
        return "function" if op.name == "gpu.launch" else None
    return "global" if "global" in op.name or not (op.regions or "func" in op.name) else "function"


def scan_symbols(text: str) -> Iterator[tuple[str, SymbolKind, Span]]:
    """Finds symbols by the look of the lines alone, which is quick enough for a whole workspace."""
    kinds: dict[str, SymbolKind] = {"func": "function", "module": "module", "global": "global"}
    return ((f"@{match[2]}", kinds[match[1]], Span(*match.span(2))) for match in _DEFINITION.finditer(text))


def folds(document: Document) -> Iterator[tuple[int, int, bool]]:
    """The first and last line of each, and whether it is a comment. A region's closing brace stays in sight."""
    line_of = document.lines.line_of

    def within(region: Region) -> Iterator[tuple[int, int]]:
        for block in region.blocks:
            if block.label and block.operations:
                yield line_of(block.label.start), line_of(block.operations[-1].span.end)
        for inner in (inner for op in region.items for inner in op.regions):
            start = inner.start
            yield line_of(start), line_of(start + inner.length) - inner.closed
            yield from within(inner)

    for section in document.sections:
        yield from ((first, last, False) for first, last in within(section) if first < last)
    for comment in _COMMENT_LINES.finditer(document.text):
        yield line_of(comment.start()), line_of(comment.end() - 1), True
