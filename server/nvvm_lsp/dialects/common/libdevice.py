"""Calls into libdevice, CUDA's library of math functions. It has them for f32 and f64 only."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.types import BF16, F16, F32, F64


def widened(emit: Emitter, value: LlvmValue) -> LlvmValue:
    return emit.cast("fpext", value, F32) if value.type in (F16, BF16) else value


def function_name(stem: str, argument: LlvmValue, *, approximate: bool = False) -> str:
    """`approximate` asks for the hardware's version, which only f32 has."""
    return f"__nv_{stem}" if argument.type == F64 else f"__nv_{'fast_' * approximate}{stem}f"


def call(emit: Emitter, stem: str, arguments: Sequence[LlvmValue], *, approximate: bool = False) -> LlvmValue:
    """A function such as "exp", of scalars, whose result has the type of its first argument."""
    wide = [widened(emit, argument) for argument in arguments]
    result = emit.call_external(function_name(stem, wide[0], approximate=approximate), wide, wide[0].type)
    return emit.cast("fptrunc", result, arguments[0].type)


def is_preferred(emit: Emitter) -> bool:
    """Whether upstream's lowering of the current op calls libdevice even where LLVM has an intrinsic."""
    return any(outer.name in ("gpu.module", "gpu.launch") for outer in emit.operation.ancestors())
