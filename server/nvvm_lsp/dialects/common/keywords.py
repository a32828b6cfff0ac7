"""How a message should spell an nvvm op's attribute, which MLIR 24 moved from the dictionary to a keyword."""

from __future__ import annotations

from nvvm_lsp.ir.statements import Statement


def spelt(op: Statement, in_dictionary: str, as_keyword: str) -> str:
    return as_keyword if op.release >= 24 and not op.generic else in_dictionary
