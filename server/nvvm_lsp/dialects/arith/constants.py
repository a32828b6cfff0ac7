"""`arith.constant`."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.constants import constant_value
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import ElementsAttr, FloatAttr, IntegerAttr
from nvvm_lsp.ir.elements import varies
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, is_vague
from nvvm_lsp.ir.types import IntegerType, VectorType

family = Family(effects=[effects.Computes()])

CONSTANT = Rule(
    "mlir/arith-constant",
    "An `arith.constant` holds a number or the elements of a vector or tensor. Its integers are signless.",
    given="",
    wrong="%n = arith.constant 8 : ui32",
    right="%n = arith.constant 8 : i32",
)

constant = family.op(
    "arith.constant", "A number, or with `dense<...>` a vector or tensor of them. A float needs its decimal point."
)


@constant.rule
def _check_constant(op: Statement) -> Findings:
    value, type_, span = op.attributes["value"], op.result.type, op.span_of("value")
    if is_vague(value):
        return
    if not isinstance(value, IntegerAttr | FloatAttr | ElementsAttr):
        yield CONSTANT.at(span, f"a constant is an integer, a float or `dense<...>` elements, not `{value}`")
    number = element_of(type_) if op.release >= 24 else type_
    if isinstance(number, IntegerType) and number.sign:
        yield CONSTANT.at(span, f"arith's integers have no sign of their own; use i{number.width}, not {number}")
    if isinstance(type_, VectorType) and type_.scalable and isinstance(value, ElementsAttr) and varies(value):
        yield CONSTANT.at(span, "a scalable vector has no fixed length, so all its elements must be the same")


@constant.lowering
def _lower_constant(op: Statement, emit: Emitter) -> None:
    emit.define(constant_value(op.attributes["value"], emit.result_type))
