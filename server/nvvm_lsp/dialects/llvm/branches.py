"""Branches, `llvm.switch` and `llvm.unreachable`."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects.common.branches import check_edge, declare_branches
from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr, ElementsAttr
from nvvm_lsp.ir.elements import decode
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import I32, I64, IntegerType, VectorType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

declare_branches(family, "llvm")

switch = family.op("llvm.switch")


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


def _segments(op: Statement, group: str, sizes: str) -> Iterator[tuple[Operand, ...]]:
    start = 0
    for size in op.integers(sizes):
        yield op.group(group)[start : start + size]
        start += size


def _switch_edges(op: Statement) -> list[tuple[Operand, ...]]:
    return [op.group("defaultOperands"), *_segments(op, "caseOperands", "case_operand_segments")]


@switch.context_rule
def _(op: Operation) -> Findings:
    for position, passed in enumerate(_switch_edges(op.statement)[: len(op.statement.successors)]):
        yield from check_edge(op, position, passed)


@switch.lowering
def _(op: Statement, emit: Emitter) -> None:
    flag, literal = emit.operand("value"), op.find("case_values", ElementsAttr)
    default, *targets = (
        emit.edge(emit.successor(position), [emit.value(operand) for operand in passed])
        for position, passed in enumerate(_switch_edges(op))
    )
    numbers = [wrapped(int(n), bit_width(flag.type) or 0) for n in decode(literal).expanded()] if literal else []
    cases = [f"{constant(number, flag.type)}, {target}" for number, target in zip(numbers, targets, strict=True)]
    emit.effect(f"switch {flag}, {default} [ {' '.join(cases)} ]")


@family.op("llvm.unreachable").lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.effect("unreachable")
