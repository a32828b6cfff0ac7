"""Branches of any dialect: the values that they pass, and their lowering."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.wording import counted

BRANCH_ARGUMENTS = Rule(
    "mlir/branch-arguments",
    "A branch passes one value for each argument of its target block, of that argument's type.",
    wrong="llvm.func @f(%x: i32) {\n  llvm.br ^next\n^next(%y: i32):\n  llvm.return\n}",
    right="llvm.func @f(%x: i32) {\n  llvm.br ^next(%x : i32)\n^next(%y: i32):\n  llvm.return\n}",
)


def check_edge(op: Operation, position: int, passed: Sequence[Operand]) -> Findings:
    """`position` is among the op's successors."""
    target, successor = op.successor(position), op.statement.successors[position]
    if target is None or target.label is None or not target.label.statement.sound:
        return
    related = [Related(target.label, target.label.statement.name_span, "the block")]
    if len(passed) != len(target.arguments):
        message = f"this passes {counted(len(passed), 'value')}, but `{successor.label}` takes {len(target.arguments)}"
        yield BRANCH_ARGUMENTS.at(successor.span, message, related=related)
    for operand, argument in zip(passed, target.arguments, strict=True):
        if not same_type(operand.type, argument.type):
            message = f"this passes {operand.type}, but `{argument.name}` of `{successor.label}` is {argument.type}"
            yield BRANCH_ARGUMENTS.at(operand.span, message, related=related)


def declare_branches(family: Family, dialect: str) -> None:
    """`br` and `cond_br`, which the llvm and cf dialects have alike."""
    branch, conditional = family.op(f"{dialect}.br"), family.op(f"{dialect}.cond_br")

    @(branch | conditional).context_rule
    def _(op: Operation) -> Findings:
        groups = ["destOperands"] if op.name.endswith(".br") else ["trueDestOperands", "falseDestOperands"]
        for position, group in enumerate(groups):
            yield from check_edge(op, position, op.statement.group(group))

    @branch.lowering
    def _(op: Statement, emit: Emitter) -> None:
        emit.branch(emit.successor(0), emit.operands())

    @conditional.lowering
    def _(op: Statement, emit: Emitter) -> None:
        taken = emit.edge(emit.successor(0), emit.operands("trueDestOperands"))
        other = emit.edge(emit.successor(1), emit.operands("falseDestOperands"))
        emit.effect(f"br {emit.operand('condition')}, {taken}, {other}")
