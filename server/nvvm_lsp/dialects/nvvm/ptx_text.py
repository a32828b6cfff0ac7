"""Slips in inline PTX that are certain without knowing its instructions."""

from __future__ import annotations

import re
from itertools import pairwise

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"[^"\n]*"', re.DOTALL)
_REFERENCE = re.compile(r"\{\$\w+\}|\$\{[^{}]*\}")
_INSTRUCTION = re.compile(r"(@!?[\w$%]+\s+)?[a-z]\w*(\.[\w:]+)+\s+[^\s.]")
_PAIRS = (("[", "]"), ("(", ")"))


def syntax_slip(code: str) -> str:
    """It is empty where there is none. Braces need not balance, since one text may open a scope that another closes."""
    text = _REFERENCE.sub("$0", _COMMENT_OR_STRING.sub(" ", code))
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    for line, following in pairwise(lines):
        last = _last_statement(line)
        if _INSTRUCTION.match(last) and (last[-1].isalnum() or last[-1] == "]") and _INSTRUCTION.match(following):
            return f"`{last.split()[last[0] == '@']}` has no `;` at the end of its line"
    for opener, closer in _PAIRS:
        if any(statement.count(opener) != statement.count(closer) for statement in text.split(";")):
            return f"a statement has a `{opener}` or `{closer}` without its partner"
    last = _last_statement(lines[-1]) if lines else ""
    words = [word for word in last.split() if not word.startswith("@")]
    if words and words[0][0].isalpha() and not last.endswith((":", "{")):
        return f"`{words[0]}` has no `;` at its end"
    return ""


def _last_statement(line: str) -> str:
    return line.rpartition(";")[2].lstrip("{} \t")
