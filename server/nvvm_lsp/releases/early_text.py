"""What the rewrites of MLIR 14 to 18 spellings share: they work on an op's text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.types import Type

STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//[^\r\n]*')
VALUE = r"%[\w$.#-]+"
BEFORE_TYPE = r"\s*(?:\{[^}]*\}\s*)?:\s*"  # a dictionary, if any, and the colon
ENDING = r"(?=\s*(?:loc\s*\(.*)?\Z)"
ALIAS = r"![\w$-]++(?![.<])"


class Surroundings(NamedTuple):
    name: str  # of the op
    spec: OpSpec | None
    spelt_case: Callable[[str, str], str]  # an enum attribute in full, from its definition's name and a case
    alias: Callable[[str], str]  # the text that a type alias stands for
    type_of: Callable[[str], Type | None]  # a value, by its name


Replacement = tuple[int, int, str]
Rewrite = Callable[[str, Surroundings], Iterator[Replacement]]


def without_comments(text: str, *, strings: bool = True) -> str:
    """The text with blanks in place of comments and, unless `strings`, of what is in quotes."""

    def blank(found: re.Match[str]) -> str:
        if found[0][0] == "/":
            return " " * len(found[0])
        return found[0] if strings else f'"{"_" * (len(found[0]) - 2)}"'

    return STRING_OR_COMMENT.sub(blank, text)
