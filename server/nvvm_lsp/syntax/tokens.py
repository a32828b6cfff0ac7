"""The tables of `mlir.lark`, and the regular expressions that are built from its terminals."""

from __future__ import annotations

import re

from nvvm_lsp.syntax.builtin_literals import BuiltinLiterals
from nvvm_lsp.syntax.lalr import Grammar

GRAMMAR = Grammar("mlir", BuiltinLiterals())

VALUE, WORD, FLOAT, INTEGER, STRING = "VALUE_ID", "BARE_ID", "FLOAT", "INTEGER", "STRING"
BANG, HASH, SYMBOL, LABEL, PUNCTUATION = "BANG_ID", "HASH_ID", "SYMBOL_ID", "BLOCK_ID", "PUNCTUATION"
END, INVALID = "END", "INVALID"

_PATTERNS = GRAMMAR.patterns
TRIVIA = f"(?:{_PATTERNS['TRIVIA']})?+"
_KINDS = (VALUE, WORD, PUNCTUATION, FLOAT, INTEGER, STRING, BANG, HASH, SYMBOL, LABEL)
_ALTERNATIVES = "|".join(f"(?P<{kind}>{_PATTERNS[kind]})" for kind in _KINDS)
TOKEN = re.compile(rf"{TRIVIA}(?:{_ALTERNATIVES}|(?P<{END}>\Z)|(?P<{INVALID}>.))")
VALUE_NAME = re.compile(f"({_PATTERNS[VALUE]})")

_RESULT = rf"{_PATTERNS[VALUE]}(?:[ \t]*:[ \t]*\d+)?[ \t]*"
RESULT_LIST = rf"{_RESULT}(?:,[ \t]*{_RESULT})*="
_WITHOUT_DIALECT = r"(?:return|module|call|call_indirect)\b(?![ \t]*[=(])"
OP_NAME = rf'[A-Za-z_]\w*+\.[\w$.]++(?![ \t]*[=,])|"[\w$.]+"[ \t]*\(|{_WITHOUT_DIALECT}'
OP_NAME += r"|func[ \t]+(?:\w+[ \t]+)?@"  # as written before MLIR 15
_STATEMENT_START = rf"{RESULT_LIST}|{OP_NAME}|[\^}}]|[#!][\w$.-]+[ \t]*=|\{{-#"
# What a line looks like that cannot continue the op above it.
STATEMENT_START = re.compile(_STATEMENT_START)
# The rest of a line and the layout after it, where another statement follows.
WHOLE_LINE = re.compile(rf"([^\r\n]*+){TRIVIA}(?={_STATEMENT_START}|\Z)")
# The location that ends most lines of a compiler's dump: an alias, or a place in a file.
FINAL_LOCATION = re.compile(r'loc\((?:#[\w$-]+|unknown|"[^"\\]*":\d{1,9}:\d{1,9})\)\Z', re.ASCII)
QUOTED = r'"(?:[^"\\\r\n]++|\\[^\r\n])*+"'
# Its group is a brace outside strings and comments.
BRACE_IN_CODE = rf"{QUOTED}|//[^\r\n]*+|([{{}}])"


def surplus_of_openers(lines: str) -> int:
    """How many more `{` than `}` there are."""
    braces = re.findall(BRACE_IN_CODE, lines)
    return braces.count("{") - braces.count("}")
