"""Where an op's name may leave out its dialect."""

from __future__ import annotations

from nvvm_lsp.checks.structure import braces_in_doubt
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax.statements import DEFAULT_DIALECTS

MISSING_DIALECT = Rule(
    "mlir/missing-dialect",
    "An op's name can leave out `func.` only directly in a `func.func`, and `builtin.` only directly in a module. In "
    "the region of a loop or a condition, or in another kind of function, it needs its dialect.",
    given="%again: i1",
    wrong="scf.if %again {\n  call @example(%again) : (i1) -> ()\n}",
    right="scf.if %again {\n  func.call @example(%again) : (i1) -> ()\n}",
)


def check_default_dialect(op: Operation) -> Findings:
    span, (dialect, _, mnemonic) = op.statement.name_span, op.name.partition(".")
    home = DEFAULT_DIALECTS.get(dialect)
    if home is None or span.end - span.start != len(mnemonic) or braces_in_doubt(op):
        return
    # An op in generic form leaves the default dialect as it is.
    holder = next((outer.statement for outer in op.ancestors() if not outer.statement.generic), None)
    place = holder.name if holder else "builtin.module"
    if place != home and (holder is None or holder.kind is Kind.KNOWN):
        message = f"`{mnemonic}` can leave out its dialect only directly in a `{home}`, not in `{place}`"
        yield MISSING_DIALECT.at(span, message, fix=op.name)
