"""The rule that a computation's integers have at least one bit."""

from __future__ import annotations

from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of

ZERO_WIDTH = Rule(
    "mlir/zero-width",
    "From MLIR 23 on, the integer ops of `arith` and the reductions of `vector` do not take i0.",
    given="%nothing: i0, %bit: i1",
    wrong="%both = arith.andi %nothing, %nothing : i0",
    right="%both = arith.andi %bit, %bit : i1",
    release=24,
)


def check_has_bits(op: Statement) -> Findings:
    if op.release < 23:
        return
    for type_, span in (*((operand.type, operand.type_span) for operand in op.operands), *op.results):
        if bit_width(element_of(type_)) == 0:
            yield ZERO_WIDTH.at(span, f"`{op.name}` needs an integer of at least one bit, not {type_}")
