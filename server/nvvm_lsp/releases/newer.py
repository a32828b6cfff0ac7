"""Softens the findings for a release after MLIR 22, where what we do not know may well exist."""

from __future__ import annotations

from nvvm_lsp.checks.mlir_chips import TARGET_CHIP
from nvvm_lsp.checks.values import UNDEFINED_VALUE
from nvvm_lsp.ir.findings import Finding, Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.tokens import TOKEN

_NEVER_VALID = (rules.UNDEFINED_ALIAS, rules.REDEFINED_ALIAS, rules.NESTING_LIMIT)
_PAIRS = {")": "(", "]": "[", "}": "{"}


def softened(op: Operation, finding: Finding, text: str) -> Finding:
    """A warning without its fix, since the nearest known spelling may be another op altogether."""
    statement = op.statement
    own = finding in statement.findings and finding.rule not in _NEVER_VALID
    if finding.severity != "error" or not finding.rule.code.startswith("mlir/"):
        return finding
    if finding.rule is TARGET_CHIP or (own and statement.name and _is_balanced(op, text)):
        return replace(finding, severity="warning", fix=None, message=f"in MLIR 22: {finding.message}")
    return finding


def undefined_operands(op: Operation) -> Findings:
    """Whatever the syntax of an op without regions is, the names after its `=` are uses."""
    statement = op.statement
    if statement.kind is not Kind.OPAQUE or op.regions or "sym_name" in statement.attributes:
        return
    bound_outside = {name for outer in op.ancestors() if outer.statement.kind is Kind.OPAQUE for name in outer.names}
    for name, span in dict(zip(op.names, statement.holes, strict=True)).items():
        if name not in bound_outside and op.region.lookup(name) is None:
            yield UNDEFINED_VALUE.at(span, f"`{name}` is not defined in this scope")


def _is_balanced(op: Operation, text: str) -> bool:
    if op.statement.kind is Kind.KNOWN:
        return True
    opened = []
    for match in TOKEN.finditer(text, *op.span):
        token = match[match.lastgroup or 0]
        if token in _PAIRS.values():
            opened.append(token)
        elif token == '"' or (token in _PAIRS and (not opened or opened.pop() != _PAIRS[token])):
            return False
    return not opened
