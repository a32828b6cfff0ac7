"""Ranges on special registers that leave out values which the register really has."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Step, flow_of, members, proven, steps_in
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.dialects.effects import ReadsRegister
from nvvm_lsp.ir.attributes import DialectAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement

_EXAMPLE = """
    llvm.func @step() attributes {{nvvm.kernel, nvvm.reqntid = array<i32: 64, 2>}} {{
      %row = nvvm.read.ptx.sreg.tid.y range <i32, 0, {}> : i32
      llvm.return
    }}"""
REGISTER_RANGE = Rule(
    "ptx/register-range",
    "A `range` on a special register, or an `upper_bound` on a thread's id or a block's size, is a promise that LLVM "
    "optimizes by. This one leaves out a value that the kernel's block size makes certain, so the code that uses it is "
    "silently compiled to something else.",
    severity="warning",
    wrong=_EXAMPLE.format(1),
    right=_EXAMPLE.format(2),
)


def check_register_ranges(function: Function) -> Found:
    def check(step: Step[ReadsRegister]) -> Findings:
        flow, statement, register = flow_of(function), step.op.statement, step.effect.register
        numbers, promised = flow.block.read(step.effect) or (), _promised(statement, register)
        real = numbers if len(numbers) < 2 else [numbers[thread] for thread in members(flow.certain_threads(step))]
        if promised and (outside := [number for number in real if number not in promised]):
            message = (
                f"this promises a value from {promised[0]} to {promised[-1]}, but the register can be {max(outside)}"
            )
            span = statement.span_of("range" if statement.has("range") else "upper_bound")
            yield REGISTER_RANGE.at(span, message, related=flow.block.notes if register != "warp size" else ())

    yield from proven(steps_in(function, ReadsRegister, lambda op, read: _promised(op, read.register)), check)


def _promised(op: Statement, register: str) -> range | None:
    """The values that the op promises for its register. A range that wraps around comes out empty."""
    if bound := op.find("upper_bound", IntegerAttr):
        is_size = register in ("block size", "warp size")
        return range(is_size, bound.value + is_size)
    stated = op.find("range", DialectAttr)
    is_range = stated and stated.name == "llvm.constant_range" and stated.parameters
    return range(stated["lower"], stated["upper"]) if stated and is_range else None
