"""Branches, `llvm.switch` and `llvm.unreachable`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from nvvm_lsp.dialects.common.branch_hints import branch_hints
from nvvm_lsp.dialects.common.branches import BRANCH_ARGUMENTS, check_edge, check_weights, declare_branches
from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr, ElementsAttr
from nvvm_lsp.ir.elements import decode
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, shape_of
from nvvm_lsp.ir.types import I32, I64, IntegerType, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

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


@family.directive("SwitchOpCases")
def _(p: OpParser, flag: str, values: str, targets: str, operands: str, _types: str) -> None:
    reader, start = p.reader, p.reader.start
    type_ = found if isinstance(found := p.type_of(flag), IntegerType) else I64

    def case() -> tuple[int, int]:
        begin, value = reader.start, reader.integer()
        if value != wrapped(value, 64):
            reader.reject("a case must fit in a signed 64-bit number", reader.since(begin))
        p.expect(":")
        p.successor(targets)
        return wrapped(value, type_.width), p.successor_operands(operands)

    cases = reader.enclosed("[", case)
    if cases:
        literal = ElementsAttr("dense", str([value for value, _ in cases]), VectorType((len(cases),), type_))
        p.set(values, literal, reader.since(start))
    p.set("case_operand_segments", DenseArrayAttr(I32, tuple(size for _, size in cases)))


@family.directive("IndirectBrOpSucessors")
def _(p: OpParser, _address: str, targets: str, operands: str, _types: str) -> None:
    def target() -> int:
        p.successor(targets)
        return p.successor_operands(operands)

    p.set("indbr_operand_segments", DenseArrayAttr(I32, tuple(p.reader.enclosed("[", target))))


def _segments(op: Statement, group: str, sizes: str) -> Iterator[tuple[Operand, ...]]:
    start = 0
    for size in op.integers(sizes):
        yield op.group(group)[start : start + size]
        start += size


def _edges(op: Statement) -> list[tuple[Operand, ...]]:
    """What each successor is passed."""
    fixed = [op.group("defaultOperands")] if op.name == "llvm.switch" else []
    return [*fixed, *_segments(op, *_SEGMENTED[op.name])]


@(switch | indirect).rule
def _(op: Statement) -> Findings:
    group, name = _SEGMENTED[op.name]
    sizes = op.integers(name)
    if sum(sizes) != len(op.group(group)) or any(size < 0 for size in sizes):
        message = f"`{name}` must share out the {counted(len(op.group(group)), 'value')} that the targets are passed"
        yield BRANCH_ARGUMENTS.at(op.span_of(name), message)


@switch.rule
def _(op: Statement) -> Findings:
    literal, span, targets = op.find("case_values", ElementsAttr), op.span_of("case_values"), len(op.successors) - 1
    count = math.prod(size or 0 for size in shape_of(literal.type) or ()) if literal else 0
    if count != targets:
        yield SWITCH_CASES.at(span, f"this has {counted(count, 'case value')} for {counted(targets, 'case target')}")
    if literal and element_of(literal.type) != op.type_of("value"):
        yield SWITCH_CASES.at(span, f"the cases are {element_of(literal.type)}, but the value is {op.type_of('value')}")


@(switch | indirect).context_rule
def _(op: Operation) -> Findings:
    for position, passed in enumerate(_edges(op.statement)[: len(op.statement.successors)]):
        yield from check_edge(op, position, passed)


@switch.lowering
def _(op: Statement, emit: Emitter) -> None:
    flag, literal = emit.operand("value"), op.find("case_values", ElementsAttr)
    default, *targets = (
        emit.edge(emit.successor(position), [emit.value(operand) for operand in passed])
        for position, passed in enumerate(_edges(op))
    )
    numbers = [wrapped(int(n), bit_width(flag.type) or 0) for n in decode(literal).expanded()] if literal else []
    if len(set(numbers)) != len(numbers):
        raise CannotLowerError(f"the case {Counter(numbers).most_common(1)[0][0]} is there more than once")
    cases = [f"{constant(number, flag.type)}, {target}" for number, target in zip(numbers, targets, strict=True)]
    emit.effect(f"switch {flag}, {default} [ {' '.join(cases)} ]{branch_hints(emit)}")


@(indirect | family.op("llvm.blockaddress")).lowering
def _(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError("PTX cannot take a block's address, or branch to one; use `llvm.switch`")


@family.op("llvm.blocktag").lowering
def _(op: Statement, emit: Emitter) -> None:
    """It only names its block for `llvm.blockaddress`."""


@family.op(
    "llvm.unreachable", "Promises that no thread gets here. To stop one that does, use `llvm.intr.trap`."
).lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.effect("unreachable")
