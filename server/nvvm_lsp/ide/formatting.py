"""Indentation and spacing. Comments, names and line breaks stay, and so does the inside of `<...>`.

That inside is left alone because MLIR keeps the body of an unknown dialect's type or attribute as text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.queries.tokens import INTEGER, INVALID, LABEL, VALUE, Token, tokens_in

INDENT = 2
_LINE_END = re.compile(r"(\r\n?|\n)")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


def formatted(document: Document) -> str:
    """The formatted text, which has as many lines as the document."""
    parts = _LINE_END.split(document.text)
    lines, layout = parts[::2], _Layout(document)
    indentations = layout.indentations(lines)
    brackets: list[str] = []
    for number, line in enumerate(lines):
        if number in layout.statement_lines:
            brackets = []
        in_angles = "<" in brackets and number not in layout.statement_lines
        if number not in layout.verbatim_lines:
            code = _spaced(line.strip(" \t"), brackets)
            lines[number] = line if in_angles else " " * indentations[number] * bool(code) + code
    parts[::2] = lines
    return "".join(parts)


def unpaired_sections(document: Document) -> Iterator[range]:
    """The lines of each section whose braces do not pair. They stay, as the only clue to the mistake."""
    line_of = document.lines.line_of
    for section in document.sections:
        if document.has_guessed_structure(section.start):
            yield range(line_of(section.start), line_of(section.start + section.length - 1) + 1)


class _Layout:
    """Which lines start a statement or close a region, and how deep those are."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.statement_lines: dict[int, int] = {}  # the indentation of each
        self.verbatim_lines = {line for lines in unpaired_sections(document) for line in lines}
        self._comment_depths: dict[int, int] = {}  # for comments above that line
        for section in document.sections:
            if not document.has_guessed_structure(section.start):
                self._visit(section, 0)

    def _mark(self, offset: int, depth: int, comment_depth: int) -> None:
        line, column = self._document.lines.position(offset)
        if not self._document.text[offset - column : offset].strip(" \t"):
            self.statement_lines[line] = depth * INDENT
            self._comment_depths[line] = comment_depth * INDENT

    def _visit(self, region: Region, depth: int) -> None:
        base, line_of = region.start, self._document.lines.line_of
        for op in region.items:
            own = depth - (op.statement.kind is Kind.LABEL)
            self._mark(base + op.offset, own, own)
            if op.statement.kind is Kind.METADATA:
                self.verbatim_lines.update(range(line_of(op.start), line_of(op.span.end) + 1))
            for inner in op.regions:
                self._visit(inner, depth + 1)
                if inner.closed:
                    self._mark(inner.start + inner.length - 1, depth, depth + 1)

    def indentations(self, lines: list[str]) -> list[int]:
        """A line that continues a statement keeps its distance from the statement's start, and so its alignment."""
        found, shift, least = [], 0, 0
        for number, line in enumerate(lines):
            expanded = line[: len(line) - len(line.lstrip(" \t"))].expandtabs(INDENT)
            if number in self.statement_lines:
                least = self.statement_lines[number]
                shift = least - len(expanded)
            found.append(max(len(expanded) + shift, least))
        below = 0
        for number in reversed(range(len(lines))):
            code = lines[number].strip(" \t")
            if code.startswith("//"):
                found[number] = below
            elif code:
                below = self._comment_depths.get(number, found[number])
        return found


def _spaced(code: str, brackets: list[str]) -> str:
    """`brackets` are those still open in the statement; it is updated."""
    tokens = list(tokens_in(code, Span(0, len(code))))
    if not tokens:
        return code
    gaps = list(_gaps(code, tokens, brackets))
    if any(token.kind == INVALID for token in tokens):  # such as a string that is left open
        return code
    rest = code[tokens[-1].span.end :]
    body = "".join(gap + token.text for gap, token in zip(gaps, tokens, strict=True))
    return body + (rest if rest[:1] in ("", " ", "\t") else f" {rest}")


def _gaps(code: str, tokens: list[Token], brackets: list[str]) -> Iterator[str]:
    """The space before each token."""
    for position, token in enumerate(tokens):
        written = code[tokens[position - 1].span.end if position else 0 : token.span.start]
        yield written if "<" in brackets or not position else _gap(tokens, position, bool(written), bool(brackets))
        if token.text in (*_OPENERS, "<"):
            brackets.append(token.text)
        elif brackets and (
            token.text in _CLOSERS or (token.text == ">" and brackets[-1] == "<" and code[token.span.end :][:1] != "=")
        ):
            brackets.pop()


def _gap(tokens: list[Token], position: int, spaced: bool, in_brackets: bool) -> str:
    before, after = tokens[position - 1], tokens[position]
    if after.text in (",", ")", "]") or before.text in ("(", "["):
        return ""
    comparison = after.text == "=" and before.text in ("=", ">", "<")
    if before.text == "," or (not comparison and {before.text, after.text} & {"=", "->"}):
        return " "
    if before.text == ":" and after.kind != INTEGER:
        return " "
    counts_results = before.kind == VALUE and position + 1 < len(tokens) and tokens[position + 1].kind == INTEGER
    ends_label = tokens[0].kind == LABEL or before.text in ("offset", "sizes", "strides")
    return " " if spaced or (after.text == ":" and not in_brackets and not counts_results and not ends_label) else ""
