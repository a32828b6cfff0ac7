"""What `newer` tolerates: the ops, attributes and signatures that a later release or a fork may well have."""

from __future__ import annotations

from nvvm_lsp.checks import signature
from nvvm_lsp.checks.mlir_chips import TARGET_CHIP
from nvvm_lsp.checks.values import UNDEFINED_VALUE
from nvvm_lsp.ir.findings import Finding, Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.tokens import TOKEN

_NEVER_VALID = (rules.UNDEFINED_ALIAS, rules.REDEFINED_ALIAS, rules.NESTING_LIMIT)
_SIGNATURE = (signature.OPERAND_TYPE, signature.RESULT_TYPE, signature.MISSING_ATTRIBUTE, signature.ATTRIBUTE_VALUE)
_PAIRS = {")": "(", "]": "[", "}": "{"}


def softened(op: Operation, finding: Finding, text: str, release: str) -> Finding:
    """A warning without its fix, since the nearest known spelling may be another op altogether."""
    statement = op.statement
    if finding.severity != "error" or not finding.rule.code.startswith("mlir/"):
        return finding
    if statement.kind is Kind.KNOWN:
        is_doubtful = finding.rule is TARGET_CHIP or (finding.rule in _SIGNATURE and not statement.is_valid)
    else:
        is_own = finding in statement.findings and finding.rule not in _NEVER_VALID
        is_doubtful = is_own and bool(statement.name) and _is_balanced(op, text)
    if not is_doubtful:
        return finding
    is_about_name = finding.rule in (rules.UNKNOWN_OP, rules.UNKNOWN_DEFINITION)
    message = finding.message if is_about_name else f"`{op.name}` as MLIR {release} has it: {finding.message}"
    return replace(finding, severity="warning", fix=None, message=message)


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
    opened = []
    for match in TOKEN.finditer(text, *op.span):
        token = match[match.lastgroup or 0]
        if token in _PAIRS.values():
            opened.append(token)
        elif token == '"' or (token in _PAIRS and (not opened or opened.pop() != _PAIRS[token])):
            return False
    return not opened
