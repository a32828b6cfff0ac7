"""What can be wrong with the use of an alias such as `!tile` or `#loc7`, and how large one may grow."""

from __future__ import annotations

from collections.abc import Collection

from nvvm_lsp.ir.attributes import ForeignAttr, LocationAttr, UnknownAttr
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import did_you_mean, nearest_name
from nvvm_lsp.syntax import rules

# Aliases that each use the one before twice stand for exponentially large types. So one definition takes in only
# this many parts from other aliases, beside those that are small.
MOST_INHERITED_PARTS = 5000
SMALL_ALIAS = 16


def undefined_alias(name: str, span: Span, defined: Collection[str], where: str) -> Finding:
    meant = nearest_name(name, defined, name[0])
    message = f"the alias `{name}` is not defined {where}{did_you_mean(meant.word)}"
    return rules.UNDEFINED_ALIAS.at(span, message, fix=meant.fix, safe=False)


def not_a_location(name: str, span: Span, value: object) -> Finding | None:
    if isinstance(value, LocationAttr | ForeignAttr | UnknownAttr):  # another dialect may have locations of its own
        return None
    return rules.INVALID_LITERAL.at(span, f"`{name}` must be a location, such as `loc(unknown)`, not `{value}`")
