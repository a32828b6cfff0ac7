"""Branches and `cf.switch`."""

from __future__ import annotations

import math

from nvvm_lsp.dialects.common import switches
from nvvm_lsp.dialects.common.branches import declare_branches
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import ElementsAttr
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, shape_of
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.rules import COUNT

family = Family(effects=[])

declare_branches(family, "cf")

switch = family.op("cf.switch", "Branches to the block whose case equals the integer, or else to the default block.")
switch.context_rule(switches.check_switch_edges)
switch.lowering(switches.lower_switch)


@family.directive("SwitchOpCases")
def _parse_switch_op_cases(p: OpParser, flag: str, *_groups: str) -> None:
    start, cases = p.reader.start, []
    p.expect("default", ":")
    p.successor("defaultDestination")
    p.successor_operands("defaultOperands")
    while p.accept(","):
        cases.append(switches.read_case(p))
    switches.set_cases(p, p.type_of(flag), cases, p.reader.since(start))


@switch.rule
def _check_switch(op: Statement) -> Findings:
    values, flag, targets = op.find("case_values", ElementsAttr), op.type_of("flag"), len(op.successors) - 1
    count = math.prod(size or 0 for size in shape_of(values.type) or ()) if values else 0
    if count != targets or (values and element_of(values.type) != flag):
        message = f"`case_values` must hold {counted(targets, 'value')} of {flag}, one for each case's block"
        yield COUNT.at(op.span_of("case_values"), message)
