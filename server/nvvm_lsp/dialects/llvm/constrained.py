"""The `llvm.intr.experimental.constrained.*` ops, which state a rounding mode and how exceptions matter."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.calls import emit_call
from nvvm_lsp.dialects.llvm.flags import with_flags
from nvvm_lsp.dialects.llvm.library_math import REPLACEMENTS, library_limits
from nvvm_lsp.ir.llvm_text import CannotLowerError, global_name
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import F32, F64, METADATA, VectorType

family = Family()

_PREFIX = "llvm.intr.experimental.constrained."
_CASTS = ("fpext", "fptrunc", "sitofp", "uitofp")
# PTX rounds these in any direction, for f32 and f64. Each has its name in NVVM's intrinsics.
_DIRECTABLE = {
    "fadd": "add",
    "fsub": "add",
    "fmul": "mul",
    "fdiv": "div",
    "fma": "fma",
    "fmuladd": "fma",
    "sqrt": "sqrt",
}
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
    if name in _CASTS:
        modes = [f"round.{mode}"] * bool(mode) + [f"fpexcept.{op.case('fpExceptionBehavior')}"]
        arguments = [*emit.operands(), *(LlvmValue(METADATA, f'!"{one}"') for one in modes)]
        emit_call(emit, global_name(emit.spec.intrinsic), arguments, attributes=["strictfp"])
    elif mode in ("", "tonearest", "dynamic") or name in _EXACT:
        _lower_unconstrained(op, emit, name)
    elif name in ("rint", "nearbyint"):
        _lower_unconstrained(op, emit, _TO_INTEGRAL[mode])
    elif name in _DIRECTABLE and mode in _DIRECTIONS and element_of(op.result.type) in (F32, F64):
        _lower_directed(emit, name, _DIRECTIONS[mode])
    else:
        raise CannotLowerError(f"PTX cannot round `{name}` on {op.operands[0].type} in the mode `{mode}`")


def _lower_unconstrained(op: Statement, emit: Emitter, name: str) -> None:
    """A GPU has no exceptions and no mode to switch, and LLVM cannot compile every constrained intrinsic for it."""
    if name in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        emit.define(emit.binary(with_flags(name, emit), *emit.operands()))
    elif name in ("fcmp", "fcmps"):
        emit.define(emit.compare(f"{with_flags('fcmp', emit)} {op.case('predicate').lstrip('_')}", *emit.operands()))
    elif name in ("fptosi", "fptoui"):
        emit.define(emit.cast(name, emit.operand("arg_0"), emit.result_type))
    else:
        emit_call(emit, global_name(f"llvm.{name}"), emit.operands())


def _lower_directed(emit: Emitter, name: str, direction: str) -> None:
    """LLVM would take the mode for a promise about the environment, and round to nearest."""
    operands, type_ = emit.operands(), emit.result_type
    if name == "fsub":
        operands[1] = emit.instruction(type_, f"fneg {operands[1]}")
    element = element_of(type_)
    intrinsic = f"llvm.nvvm.{_DIRECTABLE[name]}.{direction}.{'f' if element == F32 else 'd'}"
    lanes = [emit.intrinsic(intrinsic, lane, element) for lane in zip(*map(emit.unpack, operands), strict=True)]
    emit.define(emit.pack(type_, lanes) if isinstance(type_, VectorType) else lanes[0])
