"""Constant operands outside the range that the instruction takes."""

from __future__ import annotations

from nvvm_lsp.checks.facts.declared import limited_ops
from nvvm_lsp.checks.facts.execution import may_be_dead
from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.dialects.limits import Bounds
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.wording import one_of

_EXAMPLE = """
    %eight = arith.constant 8 : i32
    %more = arith.constant {} : i32
    %id = arith.addi %eight, %more : i32
    nvvm.barrier id = %id"""
OPERAND_RANGE = Rule(
    "ptx/operand-range",
    "An operand whose value follows from constants is one that the instruction does not take: a barrier's id or "
    "number of threads, an mbarrier's count or parity, a copy's size, a shuffle's lane or clamp, a number of tensor "
    "memory columns, a sleep, or a sparsity selector. It is an error where `ptxas` refuses the value, and a warning "
    "where the value is cut short or the effect is undefined.",
    given="",
    wrong=_EXAMPLE.format(8),
    right=_EXAMPLE.format(7),
)


def analyse(function: Function) -> Steps:
    for entry in limited_ops(function, Bounds):
        if entry is None:
            yield None
            continue
        op = entry[0]
        for bounds in entry[1]:
            number = _value(function, op, bounds.name)
            if number is None or _allows(bounds, number) or may_be_dead(function, op):
                continue
            message = f"{bounds.subject} must be {_allowed(bounds)}, not {number}"
            message += bounds.advice and f"; {bounds.advice}"
            span = op.statement.span_of(bounds.name)
            yield op, OPERAND_RANGE.at(span, message, severity="error" if bounds.rejected else "warning")


def _value(function: Function, op: Operation, name: str) -> int | None:
    if name in op.statement.operand_groups:
        return integers_of(function).constant(op, name)
    attribute = op.statement.find(name, IntegerAttr)
    return attribute.value if attribute else None


def _allows(bounds: Bounds, number: int) -> bool:
    if number < bounds.low or (bounds.high is not None and number > bounds.high):
        return False
    return number % bounds.step == 0 and (not bounds.powers_of_two or number.bit_count() == 1)


def _allowed(bounds: Bounds) -> str:
    low, high = bounds.low, bounds.high
    kind = "a power of two " if bounds.powers_of_two else f"a multiple of {bounds.step} " * (bounds.step > 1)
    if high is None:
        return f"{kind}from {low} up" if kind else f"at least {low}"
    return one_of(range(low, high + 1)) if high - low < 2 else f"{kind}from {low} to {high}"
