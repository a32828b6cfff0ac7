"""The `llvm.intr.experimental.constrained.*` ops, which state a rounding mode and how exceptions matter."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.calls import emit_call
from nvvm_lsp.dialects.llvm.library_math import REPLACEMENTS, library_limits
from nvvm_lsp.ir.llvm_text import CannotLowerError, global_name
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import F32, F64, METADATA, VectorType

family = Family()

_PREFIX = "llvm.intr.experimental.constrained."
_CASTS = ("fpext", "fptrunc", "sitofp", "uitofp")
# PTX rounds these in any direction, for f32 and f64. Each has its name in NVVM's intrinsics.
_DIRECTABLE = {"fadd": "add", "fsub": "add", "fmul": "mul", "fdiv": "div", "fma": "fma", "fmuladd": "fma", "sqrt": "sqrt"}
_DIRECTIONS = {"towardzero": "rz", "upward": "rp", "downward": "rm"}
_TO_INTEGRAL = {"towardzero": "trunc", "upward": "ceil", "downward": "floor", "tonearestaway": "round"}
# Their results are the same in every mode.
_EXACT = ("frem", "ceil", "floor", "round", "roundeven", "trunc", "maxnum", "minnum", "maximum", "minimum")
_OTHERS = ("fcmp", "fcmps", "fptosi", "fptoui", "ldexp", "rint", "nearbyint")
_FROM_LIBRARY = [name for name in REPLACEMENTS if name not in ("sincos", "exp10")]

ops = family.ops(_PREFIX + name for name in (*_CASTS, *_DIRECTABLE, *_EXACT, *_OTHERS, *_FROM_LIBRARY))
ops.variant_effects(lambda op: [effects.Computes(op.name.removeprefix("llvm.intr."))])


@ops.variant_limits
def _limits(op: Statement) -> Iterator[limits.Limit]:
    name = op.name.removeprefix(_PREFIX)
    if name in REPLACEMENTS:
        yield from library_limits(op, name)


@ops.lowering
def _lower(op: Statement, emit: Emitter) -> None:
    name, mode = op.name.removeprefix(_PREFIX), op.case("roundingmode") * ("roundingmode" in emit.spec.attributes)
    if mode in ("", "tonearest", "dynamic") or name in (*_CASTS, *_EXACT):
        _call(op, emit, name, mode)
    elif name in ("rint", "nearbyint"):
        emit_call(emit, global_name(f"llvm.{_TO_INTEGRAL[mode]}"), emit.operands())
    elif name in _DIRECTABLE and mode in _DIRECTIONS and element_of(op.result.type) in (F32, F64):
        _lower_directed(emit, name, _DIRECTIONS[mode])
    else:
        raise CannotLowerError(f"PTX cannot round `{name}` on {op.operands[0].type} in the mode `{mode}`")


def _call(op: Statement, emit: Emitter, name: str, mode: str) -> None:
    modes = [op.case("predicate")] if name in ("fcmp", "fcmps") else [f"round.{mode}"] * bool(mode)
    if modes and modes[0].startswith("_"):
        raise CannotLowerError(f"a constrained comparison has no predicate `{modes[0]}`; use a constant")
    modes.append(f"fpexcept.{op.case('fpExceptionBehavior')}")
    arguments = [*emit.operands(), *(LlvmValue(METADATA, f'!"{mode}"') for mode in modes)]
    emit_call(emit, global_name(f"llvm.experimental.constrained.{name}"), arguments, attributes=["strictfp"])


def _lower_directed(emit: Emitter, name: str, direction: str) -> None:
    """LLVM would take the mode for a promise about the environment, and round to nearest."""
    operands, type_ = emit.operands(), emit.result_type
    if name == "fsub":
        operands[1] = emit.instruction(type_, f"fneg {operands[1]}")
    element = element_of(type_)
    intrinsic = f"llvm.nvvm.{_DIRECTABLE[name]}.{direction}.{'f' if element == F32 else 'd'}"
    lanes = [emit.intrinsic(intrinsic, lane, element) for lane in zip(*map(emit.unpack, operands), strict=True)]
    emit.define(emit.pack(type_, lanes) if isinstance(type_, VectorType) else lanes[0])
