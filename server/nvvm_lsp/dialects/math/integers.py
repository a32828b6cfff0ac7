"""Functions of integers."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common import libdevice
from nvvm_lsp.dialects.common.elementwise import define_by_lanes, define_by_rows
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import I1, I32, Type

family = Family(effects=[effects.Computes()])

bits = family.ops(
    {
        "math.ctlz": "The number of zeros above the highest set bit; for 0, the width.",
        "math.cttz": "The number of zeros below the lowest set bit; for 0, the width.",
        "math.ctpop": "The number of set bits.",
    }
)
magnitude = family.op("math.absi", "The magnitude of a signed integer. The most negative one stays as it is.")
power = family.op(
    "math.ipowi",
    "A signed integer to the power of another, wrapping around. A negative power rounds toward zero, so it is 0 "
    "unless the base is 1 or -1.",
)

_NEVER_POISON = constant(0, I1)


@bits.lowering
def _lower_bits(op: Statement, emit: Emitter) -> None:
    name, options = op.name.replace("math.", "llvm."), [] if op.name == "math.ctpop" else [_NEVER_POISON]
    define_by_rows(emit, lambda type_, row: emit.intrinsic(name, [row, *options], type_))


@magnitude.lowering
def _lower_magnitude(op: Statement, emit: Emitter) -> None:
    if element_of(op.result.type) == I32 and libdevice.is_preferred(emit):
        define_by_lanes(emit, lambda type_, lane: emit.call_external("__nv_abs", [lane], type_))
    else:
        define_by_rows(emit, lambda type_, row: emit.intrinsic("llvm.abs", [row, _NEVER_POISON], type_))


@power.lowering
def _lower_power(op: Statement, emit: Emitter) -> None:
    def by_squaring(type_: Type, base: LlvmValue, exponent: LlvmValue) -> LlvmValue:
        step, done = emit.new_block("square", [type_] * 3), emit.new_block("squared")
        emit.branch(step, [constant(1, type_), base, exponent])
        emit.enter(step)
        product, factor, remaining = step.arguments
        is_odd = emit.compare("icmp ne", emit.binary("and", remaining, 1), 0)
        product = emit.select(is_odd, emit.binary("mul", product, factor), product)
        following = [product, emit.binary("mul", factor, factor), emit.binary("lshr", remaining, 1)]
        unfinished = emit.compare("icmp ugt", remaining, 1)
        emit.effect(f"br {unfinished}, {emit.edge(step, following)}, {emit.edge(done)}")
        emit.enter(done)
        # For 1 and -1 only the exponent's lowest bit counts, so the product is right for a negative one too.
        is_unit = emit.binary("or", emit.compare("icmp eq", base, 1), emit.compare("icmp eq", base, -1))
        return emit.select(
            emit.binary("or", is_unit, emit.compare("icmp sge", exponent, 0)), product, constant(0, type_)
        )

    define_by_lanes(emit, by_squaring)
