"""Semantic tokens. They come from one line's text alone, so they are cached by it and survive any mistake."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from nvvm_lsp.documents.toolchain import Toolchain
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries import tokens as t
from nvvm_lsp.queries.tokens import Token, scalar_type, tokens_in

TOKEN_TYPES = ["variable", "function", "method", "type", "macro", "enumMember", "property", "keyword", "label"]
TOKEN_TYPES += ["number", "string", "comment"]
_BY_KIND = {
    **{t.VALUE: "variable", t.SYMBOL: "function", t.BANG: "type", t.HASH: "macro", t.LABEL: "label"},
    **{t.INTEGER: "number", t.FLOAT: "number", t.STRING: "string"},
}
_TYPE_WORDS = ("vector", "memref", "tensor", "complex", "tuple", "ptr", "struct", "array")
_BEFORE_OP = re.compile(rf"\s*(?:{t.RESULT_LIST}\s*)?")
_SHAPE_TAIL = re.compile(r"x(?:\d+x)*(.*)")
_LONGEST_LINE = 10_000  # past it comes the data of a `dense<...>`


@cache
def _cases(tools: Toolchain, name: str) -> frozenset[str]:
    """The cases of an op's enums, or of an attribute's or type's parameters."""
    bare = name.lstrip("#!")
    if name[0] in "#!":
        definition = tools.catalog.attribute(bare) if name[0] == "#" else tools.catalog.type(bare)
        enums = [parameter.enum for parameter in definition.parameters.values()] if definition else []
    else:
        spec = tools.catalog.op(bare)
        enums = [attribute.enum for attribute in spec.attributes.values()] if spec else []
    return frozenset(case for enum in enums if enum for case in enum.cases)


@lru_cache(maxsize=1 << 16)
def line_tokens(tools: Toolchain, line: str) -> tuple[tuple[int, int, int], ...]:
    """Each token's start, end, and position in `TOKEN_TYPES`."""
    start = _BEFORE_OP.match(line)
    tokens = list(tokens_in(line, Span(0, min(len(line), _LONGEST_LINE))))
    found, cases = [], frozenset[str]()
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        at_start = start is not None and token.span.start == start.end()
        is_op = _looks_like_op(token, following) and (at_start or tools.catalog.op(token.text.strip('"')) is not None)
        if is_op or token.kind in (t.HASH, t.BANG):
            cases |= _cases(tools, token.text.strip('"') or " ")
        if kind := "method" if is_op else _BY_KIND.get(token.kind) or _word(token, following, cases):
            found.append((*token.span, TOKEN_TYPES.index(kind)))
    comment = line.find("//", tokens[-1].span.end if tokens else 0) if len(line) <= _LONGEST_LINE else -1
    return (*found, *[(comment, len(line), TOKEN_TYPES.index("comment"))] * (comment >= 0))


def _looks_like_op(token: Token, following: Token | None) -> bool:
    after = following.text if following else ""
    if token.kind == t.STRING:
        return after == "("
    return (
        token.kind == t.WORD
        and after not in ("=", ",")
        and ("." in token.text or token.text in ("return", "module", "call"))
    )


def _word(token: Token, following: Token | None, cases: frozenset[str]) -> str | None:
    if token.kind != t.WORD:
        return None
    word, after = token.text, following.text if following else ""
    if word in cases and after != "=":
        return "enumMember"
    tail = _SHAPE_TAIL.fullmatch(word)  # `4x8xf32` lexes as a number and one word
    element = tail[1] if tail else word
    if scalar_type(element) or element in _TYPE_WORDS or (tail and not element):
        return "type"
    return "property" if after == "=" or "." in word else "keyword"
