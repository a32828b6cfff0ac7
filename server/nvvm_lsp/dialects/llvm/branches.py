"""Branches, `llvm.switch` and `llvm.unreachable`."""

from __future__ import annotations

import math

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common import switches
from nvvm_lsp.dialects.common.branches import BRANCH_ARGUMENTS, check_edge, check_weights, declare_branches
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr, ElementsAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, shape_of
from nvvm_lsp.ir.types import I32
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[])

declare_branches(family, "llvm")

# The operands that go to a list of targets, and the attribute that says how many go to each.
_SEGMENTED = {
    "llvm.switch": ("caseOperands", "case_operand_segments"),
    "llvm.indirectbr": ("succOperands", "indbr_operand_segments"),
}

SWITCH_CASES = Rule(
    "mlir/llvm-switch-cases",
    "In generic form, `case_values` of a switch has one number for each target but the default, of the tested value's "
    "type. The custom form sees to that itself.",
    wrong='llvm.func @f(%x: i32) {\n  "llvm.switch"(%x)[^end, ^end] <{case_operand_segments = array<i32: 0>,\n'
    "    operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()\n^end:\n  llvm.return\n}",
    right="llvm.func @f(%x: i32) {\n  llvm.switch %x : i32, ^end [7: ^end]\n^end:\n  llvm.return\n}",
)

switch = family.op(
    "llvm.switch", "Branches to the block of the case that equals the value, or else to the first block."
)
indirect = family.op("llvm.indirectbr")
switch.rule(check_weights)
switch.context_rule(switches.check_switch_edges)
switch.lowering(switches.lower_switch)


@family.directive("SwitchOpCases")
def _parse_switch_op_cases(p: OpParser, flag: str, *_groups: str) -> None:
    start, cases = p.reader.start, p.reader.enclosed("[", lambda: switches.read_case(p))
    switches.set_cases(p, p.type_of(flag), cases, p.reader.since(start))


@family.directive("IndirectBrOpSucessors")
def _parse_indirect_br_op_sucessors(p: OpParser, _address: str, targets: str, operands: str, _types: str) -> None:
    def target() -> int:
        p.successor(targets)
        return p.successor_operands(operands)

    p.set("indbr_operand_segments", DenseArrayAttr(I32, tuple(p.reader.enclosed("[", target))))


@(switch | indirect).rule
def _check_branch_arguments(op: Statement) -> Findings:
    group, name = _SEGMENTED[op.name]
    sizes = op.integers(name)
    if sum(sizes) != len(op.group(group)) or any(size < 0 for size in sizes):
        message = f"`{name}` must share out the {counted(len(op.group(group)), 'value')} that the targets are passed"
        yield BRANCH_ARGUMENTS.at(op.span_of(name), message)


@switch.rule
def _check_switch(op: Statement) -> Findings:
    literal, span, targets = op.find("case_values", ElementsAttr), op.span_of("case_values"), len(op.successors) - 1
    count = math.prod(size or 0 for size in shape_of(literal.type) or ()) if literal else 0
    if count != targets:
        yield SWITCH_CASES.at(span, f"this has {counted(count, 'case value')} for {counted(targets, 'case target')}")
    if literal and element_of(literal.type) != op.type_of("value"):
        yield SWITCH_CASES.at(span, f"the cases are {element_of(literal.type)}, but the value is {op.type_of('value')}")


@indirect.context_rule
def _check_indirect_in_context(op: Operation) -> Findings:
    edges = switches.segments(op.statement, *_SEGMENTED[op.name])
    for position, passed in enumerate(edges[: len(op.statement.successors)]):
        yield from check_edge(op, position, passed)


@(indirect | family.op("llvm.blockaddress")).lowering
def _lower_indirect_or_blockaddress(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError("PTX cannot take a block's address, or branch to one; use `llvm.switch`")


@family.op("llvm.blocktag").lowering
def _lower_blocktag(op: Statement, emit: Emitter) -> None:
    """It only names its block for `llvm.blockaddress`."""


@(
    family.op("llvm.unreachable", "Promises that no thread gets here. To stop one that does, use `llvm.intr.trap`.")
    .effects(effects.Stops(fails=True))
    .lowering
)
def _lower_unreachable(op: Statement, emit: Emitter) -> None:
    emit.effect("unreachable")
