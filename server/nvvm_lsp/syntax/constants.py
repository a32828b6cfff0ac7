"""Integer constants are most of the lines that no cache has seen, but they differ only in their digits."""

from __future__ import annotations

import re

from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.syntax.builtin_literals import InvalidLiteralError, number
from nvvm_lsp.syntax.tokens import VALUE_NAME

_DECIMAL = re.compile(r"(?<![\w.])-?[0-9]+(?![\w.])")
# A line's key before and after its first number, and that number's length: so the spans are the same too.
Pattern = tuple[str, int, str]


def pattern_of(key: str) -> tuple[Pattern, str] | None:
    """A line's pattern, and the number that the pattern leaves out."""
    found = _DECIMAL.search(key)
    return found and ((key[: found.start()], len(found[0]), key[found.end() :]), found[0])


def is_model(statement: Statement, line: str, pattern: Pattern) -> bool:
    """Whether it is a constant, and the pattern leaves out its value."""
    if "constant" not in statement.traits or not statement.find("value", IntegerAttr):
        return False
    return VALUE_NAME.sub("%", line[: statement.span_of("value").start]) == pattern[0]


def with_value(model: Statement, digits: str) -> Statement | None:
    """The model with another value, not yet checked. None if that does not fit the type: the parser says so."""
    try:
        value = number(digits, model.attribute("value", IntegerAttr).type)
    except InvalidLiteralError:
        return None
    return replace(model, attributes=model.attributes | {"value": value}, findings=(), is_valid=False)
