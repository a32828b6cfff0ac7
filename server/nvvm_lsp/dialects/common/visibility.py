"""Where a symbol may be defined, and who may see it."""

from __future__ import annotations

from nvvm_lsp.ir.attributes import StringAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import code_list

VISIBILITIES = ("public", "private", "nested")

VISIBILITY = Rule(
    "mlir/symbol-visibility",
    "A symbol is `public`, which is the default, `private` or `nested`. A `func.func` without a body cannot be "
    "public, since this module does not define it.",
    wrong="func.func @helper(i32)",
    right="func.func private @helper(i32)",
)
SYMBOL_PLACE = Rule(
    "mlir/symbol-place",
    "A function, or any other op that defines a symbol, stands directly in a module. Functions do not nest.",
    wrong="func.func @outer() {\n  func.func private @inner()\n  return\n}",
    right="func.func private @inner()\nfunc.func @outer() {\n  return\n}",
)


def check_visibility(op: Statement) -> Findings:
    visibility = op.find("sym_visibility", StringAttr)
    if visibility and op.symbol_name is not None and visibility.value not in VISIBILITIES:
        message = f"a symbol's visibility is {code_list(VISIBILITIES)}, not {visibility}"
        yield VISIBILITY.at(op.span_of("sym_visibility"), message)


def check_visibility_from_24(op: Statement) -> Findings:
    if op.release >= 24:
        yield from check_visibility(op)


def check_symbol_place(op: Operation) -> Findings:
    parent, name = op.parent, op.statement.symbol_name
    if name is None or parent is None or "symbol-table" in parent.statement.traits:
        return
    if not op.in_unknown_surroundings:
        message = f"`@{name}` cannot be defined inside `{parent.name}`; move it to a module"
        yield SYMBOL_PLACE.at(op.statement.span_of("sym_name"), message)
