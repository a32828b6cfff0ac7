"""Branches of any dialect: the values that they pass, and their lowering."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.common.branch_hints import branch_hints
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr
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

BRANCH_WEIGHTS = Rule(
    "mlir/branch-weights",
    "A branch that has weights has one for each of its targets, and they are not all zero.",
    wrong="llvm.func @f(%c: i1) {\n  llvm.cond_br %c weights([9]), ^end, ^end\n^end:\n  llvm.return\n}",
    right="llvm.func @f(%c: i1) {\n  llvm.cond_br %c weights([9, 1]), ^end, ^end\n^end:\n  llvm.return\n}",
)


def check_weights(op: Statement) -> Findings:
    weights = op.find("branch_weights", DenseArrayAttr)
    if weights and weights.values and len(weights.values) != len(op.successors):
        message = f"this has {counted(len(weights.values), 'weight')} for {counted(len(op.successors), 'target')}"
        yield BRANCH_WEIGHTS.at(op.span_of("branch_weights"), message)
    if weights and weights.values and not any(weights.values):
        yield BRANCH_WEIGHTS.at(op.span_of("branch_weights"), "at least one weight must be above zero")


def check_edge(op: Operation, position: int, passed: Sequence[Operand]) -> Findings:
    """`position` is among the op's successors."""
    target, successor = op.successor(position), op.statement.successors[position]
    if target is None or target.label is None or not target.label.statement.is_valid:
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
    branch = family.op(f"{dialect}.br", "Goes on in another block, and gives that block's arguments their values.")
    conditional = family.op(
        f"{dialect}.cond_br", "Goes on in the first block if the condition holds, else in the second."
    )
    conditional.rule(check_weights)

    @(branch | conditional).context_rule
    def _check_branch_or_conditional_in_context(op: Operation) -> Findings:
        groups = ["destOperands"] if op.name.endswith(".br") else ["trueDestOperands", "falseDestOperands"]
        for position, group in enumerate(groups):
            yield from check_edge(op, position, op.statement.group(group))

    @branch.lowering
    def _lower_branch(op: Statement, emit: Emitter) -> None:
        emit.effect(f"br {emit.edge(emit.successor(0), emit.operands())}{branch_hints(emit)}")

    @conditional.lowering
    def _lower_conditional(op: Statement, emit: Emitter) -> None:
        taken = emit.edge(emit.successor(0), emit.operands("trueDestOperands"))
        other = emit.edge(emit.successor(1), emit.operands("falseDestOperands"))
        emit.effect(f"br {emit.operand('condition')}, {taken}, {other}{branch_hints(emit)}")
