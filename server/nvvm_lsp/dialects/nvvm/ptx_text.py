"""Reads inline PTX without knowing its instructions: how each is spelt, and slips that are certain."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"[^"\n]*"', re.DOTALL)
_REFERENCE = re.compile(r"\{\$\w+\}|\$\{[^{}]*\}")
_INSTRUCTION = re.compile(r"(@!?[\w$%]+\s+)?[a-z]\w*(\.[\w:]+)+\s+[^\s.]")
_PAIRS = (("[", "]"), ("(", ")"))
# Braces, labels and a guard may come first. A line without `;`, such as a `.loc`, may too.
_OPCODE = re.compile(
    r"^[{} \t]*+(?:[\w$]++:(?!:)[{} \t]*+)*+(?:@!?\s*+[\w$%]++\s*+)?([a-z]\w*+)((?:\.[\w:]++)++)", re.MULTILINE
)
_GROUP = re.compile(r"\{[^{}]*+\}|\[[^\[\]]*+\]")
_NAMED_OPERAND = re.compile(r"%[a-z_]++|(?<![\w$%])_(?!\w)")
_TYPE = re.compile(r"(?:[busf]|[bt]f|u?e\dm)\d+(?:x\d)?")


class Instruction(NamedTuple):
    """`cvt.rn.f16.f32 $0, $1` has the name `cvt`, and the words `rn`, `f16`, `f32`, `to=f16` and `operands=2`.

    `to=` gives the first type and the first state space. Special registers and the sink `_` are words too.
    """

    name: str
    words: frozenset[str]


def instructions_in(code: str) -> Iterator[Instruction]:
    for statement in _plain(code).split(";"):
        if opcode := _OPCODE.search(statement):
            modifiers, operands = opcode[2].split(".")[1:], statement[opcode.end() :]
            types = [word for word in modifiers if _TYPE.fullmatch(word)]
            spaces = [word for word in modifiers if word.startswith(("shared", "global"))]
            derived = [f"to={word}" for word in types[:1] + spaces[:1]]
            derived.append(f"operands={_GROUP.sub('', operands).count(',') + 1}")
            yield Instruction(opcode[1], frozenset([*modifiers, *derived, *_NAMED_OPERAND.findall(operands)]))


def _plain(code: str) -> str:
    """Without comments and strings, and with no braces in the names of operands."""
    return _REFERENCE.sub("$0", _COMMENT_OR_STRING.sub(" ", code))


def syntax_slip(code: str) -> str:
    """It is empty where there is none. Braces need not balance, since one text may open a scope that another closes."""
    text = _plain(code)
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
