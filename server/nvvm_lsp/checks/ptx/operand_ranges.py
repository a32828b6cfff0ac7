"""Constant operands outside the range that the instruction takes."""

from __future__ import annotations

from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.flow import Step, flow_of, proven, steps_in
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.dialects.limits import Bounds
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule, Severity
from nvvm_lsp.ir.statements import Statement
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


def check_operand_ranges(function: Function) -> Found:
    def check(step: Step[Bounds]) -> Findings:
        bounds, statement = step.effect, step.op.statement
        if bounds.name in statement.operand_groups:
            number = flow_of(function).operand(step, bounds.name).exact
        else:
            number = attribute.value if (attribute := statement.find(bounds.name, IntegerAttr)) else None
        if number is not None and not _allows(bounds, number):
            message = f"{bounds.subject} must be {_allowed(bounds)}, not {number}"
            message += bounds.advice and f"; {bounds.advice}"
            severity: Severity = "error" if bounds.rejected else "warning"
            yield OPERAND_RANGE.at(statement.span_of(bounds.name), message, severity=severity)

    def can_be_wrong(op: Statement, bounds: Bounds) -> bool:
        attribute = op.find(bounds.name, IntegerAttr)
        return bounds.name in op.operand_groups or (attribute is not None and not _allows(bounds, attribute.value))

    if is_device_code(function):
        yield from proven(steps_in(function, Bounds, can_be_wrong), check)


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
