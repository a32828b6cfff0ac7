"""Integer divisions that round up or down, which LLVM's instructions, rounding toward zero, do not."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue


def _remainder_signs(emit: Emitter, opcode: str, dividend: LlvmValue, divisor: LlvmValue) -> LlvmValue:
    """1 where the division is inexact and `dividend ^ divisor` compares so with zero, else 0."""
    inexact = emit.compare("icmp ne", emit.binary("srem", dividend, divisor), 0)
    signs = emit.compare(opcode, emit.binary("xor", dividend, divisor), 0)
    return emit.cast("zext", emit.binary("and", inexact, signs), dividend.type)


def floor_signed(emit: Emitter, dividend: LlvmValue, divisor: LlvmValue) -> LlvmValue:
    quotient = emit.binary("sdiv", dividend, divisor)
    return emit.binary("sub", quotient, _remainder_signs(emit, "icmp slt", dividend, divisor))


def ceiling_signed(emit: Emitter, dividend: LlvmValue, divisor: LlvmValue) -> LlvmValue:
    quotient = emit.binary("sdiv", dividend, divisor)
    return emit.binary("add", quotient, _remainder_signs(emit, "icmp sge", dividend, divisor))


def ceiling_unsigned(emit: Emitter, dividend: LlvmValue, divisor: LlvmValue) -> LlvmValue:
    inexact = emit.compare("icmp ne", emit.binary("urem", dividend, divisor), 0)
    return emit.binary("add", emit.binary("udiv", dividend, divisor), emit.cast("zext", inexact, dividend.type))
