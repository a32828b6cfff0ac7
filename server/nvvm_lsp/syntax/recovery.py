"""Finds the extent, the value names and the regions of an op whose syntax is broken or unknown."""

from __future__ import annotations

import re

from nvvm_lsp.ir.attributes import ForeignAttr, StringAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.cursor import CLOSERS, SyntaxFault
from nvvm_lsp.syntax.generic_form import REGIONS, SUCCESSORS
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.tokens import END, LABEL, RESULT_LIST, STATEMENT_START, STRING, SYMBOL, TOKEN, VALUE, WORD

# Inside brackets, `%x = %y` and a bare `^label` may well continue the op, so only these end it.
_CERTAIN_START = re.compile(rf'{RESULT_LIST}[ \t]*[A-Za-z_"]|\^[^\n]*:[ \t]*(?://.*)?\r?$|[^%^]', re.MULTILINE)
# A statement and no item of a list: results before an op's name, an op's name, or a label with its colon.
_EVIDENT_START = re.compile(
    rf'{RESULT_LIST}[ \t]*(?:[A-Za-z_]\w*\.|"[\w$.]+"[ \t]*\(|call\b)|[A-Za-z_]\w*+\.[\w$.]++(?![ \t]*[=,])'
    r"|\^[\w$.-]+[ \t]*(?:\([^\r\n]*\)[ \t]*)?:(?![^\r\n(]*\))"
)
_NEXT_LINE = re.compile(r"[^\r\n]*+\s*+")
_LINES_OF_EVIDENCE = 4  # a region's first statements may be broken
_ALIAS = re.compile(r"#[\w$-]++(?![.<])")
_LINE_END = re.compile(r"[\r\n]")
_INDENT = re.compile(r"[ \t]*")
_CLOSING = frozenset(CLOSERS.values())
_DEEPEST_REGION = 16  # within more brackets than this a `{` is only counted, or deep nesting would take quadratic time


def line_start(text: str, offset: int) -> int:
    start = text.rfind("\n", 0, offset) + 1
    return max(start, text.rfind("\r", start, offset) + 1)


def line_end(text: str, offset: int) -> int:
    end = _LINE_END.search(text, offset)
    return end.start() if end else len(text)


def _indentation(text: str, offset: int) -> int:
    match = _INDENT.match(text, line_start(text, offset))
    return len(match[0]) if match else 0


def skim(p: OpParser, *, may_have_regions: bool = True, is_foreign: bool = False) -> None:
    """Passes the rest of the op. It ends before a line that looks like a statement, or a `}` that is not its own.

    Inside brackets such a line must also be indented no deeper than the op, so that a dictionary can span lines
    while a bracket that is left open does not swallow the ops after it. An op of an unknown dialect may have any
    syntax, so it keeps whatever is not evidently a statement.
    """
    reader = p.reader
    indentation = _indentation(reader.text, p.origin)
    open_brackets: list[str] = []
    while reader.kind != END:
        token = reader.token
        seems_to_end = reader.start > p.origin and _ends_op(reader, open_brackets, indentation)
        if seems_to_end and not (is_foreign and _continues_foreign_op(reader, indentation)):
            return
        may_open = token == "{" and may_have_regions and len(open_brackets) <= _DEEPEST_REGION
        if may_open and ">" not in open_brackets and _opens_region(reader, is_foreign):
            p.region(REGIONS)
        elif may_open and _passes_dictionary(reader):
            continue
        elif reader.kind == VALUE:
            p.name()
        elif reader.kind == LABEL:
            p.successor(SUCCESSORS)
        else:
            if token in CLOSERS:
                open_brackets.append(CLOSERS[token])
            elif token in _CLOSING and token in open_brackets and (token != ">" or open_brackets[-1] == ">"):
                while open_brackets.pop() != token:
                    pass
            elif reader.kind == SYMBOL and not open_brackets:  # perhaps the symbol that it defines
                p.attributes.setdefault("sym_name", StringAttr(token[1:].strip('"')))
            reader.advance()


def header_text(p: OpParser) -> str:
    """The text of a skimmed op outside its regions, with the aliases of foreign attributes written out."""
    reader, pieces, start = p.reader, [], p.origin
    for region in p.regions:
        pieces.append(reader.text[start : p.origin + region.hole.start])
        start = p.origin + region.hole.end

    def written_out(alias: re.Match[str]) -> str:
        value = reader.aliases.get(alias[0])
        return str(value) if isinstance(value, ForeignAttr) else alias[0]

    return _ALIAS.sub(written_out, " ".join([*pieces, reader.text[start : reader.previous_end]]))


def _ends_op(reader: Reader, open_brackets: list[str], indentation: int) -> bool:
    if reader.token == "}":
        return "}" not in open_brackets or (
            reader.starts_line and _indentation(reader.text, reader.start) < indentation
        )
    if not reader.starts_line or not STATEMENT_START.match(reader.text, reader.start, reader.limit):
        return False
    if not open_brackets:
        return reader.kind != LABEL or reader.text[reader.previous_end - 1] != ","
    certain = _CERTAIN_START.match(reader.text, reader.start, reader.limit)
    return bool(certain) and _indentation(reader.text, reader.start) <= indentation


def _continues_foreign_op(reader: Reader, indentation: int) -> bool:
    """Whether this is an indented line such as `%i = %first to %last`, or a list of blocks."""
    is_indented = reader.kind in (VALUE, LABEL) and _indentation(reader.text, reader.start) > indentation
    return is_indented and not _EVIDENT_START.match(reader.text, reader.start, reader.limit)


def _passes_dictionary(reader: Reader) -> bool:
    """Skips a well-formed dictionary, which needs no help from indentation, and says whether there was one."""
    previous, start = Span(reader.previous_start, reader.previous_end), reader.start
    try:
        reader.attribute()
    except SyntaxFault:
        reader.reach = max(reader.reach, reader.end + 1)
        reader.seek(previous.end, previous.start)
    return reader.start > start


def _opens_region(reader: Reader, is_foreign: bool) -> bool:
    """Tells a region's `{` from that of a dictionary, or of a list such as `{%rows, %columns}`, by what follows it."""
    first = TOKEN.match(reader.text, reader.end, reader.limit)
    second = first and TOKEN.match(reader.text, first.end(), reader.limit)
    assert first and second and second.lastgroup
    reader.reach = max(reader.reach, second.end() + 1)
    follower = second[second.lastgroup]
    if first.lastgroup == STRING:
        return follower == "("
    if first.lastgroup == WORD and follower == "}":  # a lone terminator, or else a unit attribute
        spec = reader.language.catalog.op(first[WORD])
        return spec is not None and "terminator" in spec.traits
    if is_foreign and first.lastgroup == WORD and follower == "{":  # `linalg.map` names an op, with its attributes
        spec = reader.language.catalog.op(first[WORD])
        return spec is None or not spec.results
    if is_foreign and (first.lastgroup in (VALUE, LABEL) or (first.lastgroup == WORD and follower == ":")):
        return _has_statement(reader, first.start(first.lastgroup))
    return first.lastgroup in (VALUE, LABEL) or (first.lastgroup == WORD and follower not in ("=", ","))


def _has_statement(reader: Reader, start: int) -> bool:
    """Whether a statement starts here, or on one of the next lines that are still inside the braces."""
    text, limit = reader.text, reader.limit
    is_on_own_line = bool(_LINE_END.search(text, reader.end, start))
    for _ in range(_LINES_OF_EVIDENCE if is_on_own_line else 1):
        if _EVIDENT_START.match(text, start, limit):
            return True
        if not is_on_own_line or text.startswith("}", start):
            break
        line = _NEXT_LINE.match(text, start, limit)
        assert line is not None
        start = line.end()
        reader.reach = max(reader.reach, start + 1)
        if line[0].count("}") > line[0].count("{"):
            break
    return False
