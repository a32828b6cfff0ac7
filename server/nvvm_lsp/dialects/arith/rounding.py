"""The rounding modes that an op may name, and the PTX for those other than to nearest."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects.common.libdevice import widened
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64, Type

family = Family()

family.cases(
    "RoundingMode",
    {
        "to_nearest_even": "To the nearest value, and a tie to the one whose last bit is 0.",
        "downward": "Toward negative infinity.",
        "upward": "Toward positive infinity.",
        "toward_zero": "Toward zero.",
        "to_nearest_away": "To the nearest value, and a tie away from zero. PTX has this only for tf32.",
    },
)

NOTE = " From MLIR 23 on, another rounding mode may follow the operands."
_DIRECTED = {"downward": "rm", "upward": "rp", "toward_zero": "rz"}
_REGISTERS: dict[Type, str] = {F16: "h", BF16: "h", F32: "f", F64: "d"}


def is_to_nearest(op: Statement) -> bool:
    return op.case("roundingmode") in ("", "to_nearest_even")


def requirement(op: Statement) -> Requirement:
    """What it takes to round the op's result in its mode. Only an f64 does not get there from an f32."""
    if element_of(op.result.type) != BF16 or op.case("roundingmode") not in _DIRECTED:
        return ANY_CHIP
    from_f32 = element_of(op.operands[0].type) in (F16, BF16, F32)
    return since(80, ptx=70) if from_f32 and op.case("roundingmode") == "toward_zero" else since(90, ptx=78)


def narrowed(op: Statement, emit: Emitter, value: LlvmValue) -> LlvmValue:
    """A scalar as the op's result element, in its directed mode."""
    source, target, mode = element_of(op.operands[0].type), element_of(op.result.type), op.case("roundingmode")
    if mode not in _DIRECTED or source not in _REGISTERS or target not in _REGISTERS:
        raise CannotLowerError(f"PTX cannot round {source} to {target} in the mode `{mode}`; leave the mode out")
    value = widened(emit, value)
    if value.type == target:
        return value
    code = f"cvt.{_DIRECTED[mode]}.{target}.{value.type} $0, $1;"
    return emit.inline_ptx(code, f"={_REGISTERS[target]},{_REGISTERS[value.type]}", [value], target, pure=True)


def computed(op: Statement, emit: Emitter, operation: str, *scalars: LlvmValue) -> LlvmValue:
    """An "add", "sub", "mul", "div" or "fma" in the op's directed mode.

    PTX has none for 16 bits. Those go through f32, and two roundings in one direction give the same as one.
    """
    if (mode := op.case("roundingmode")) not in _DIRECTED:
        raise CannotLowerError(f"PTX has no `{op.name}` that rounds in the mode `{mode}`; leave the mode out")
    wide = [widened(emit, scalar) for scalar in scalars]
    type_ = wide[0].type
    if operation == "sub":
        operation, wide[1] = "add", emit.instruction(type_, f"fneg {wide[1]}")
    return narrowed(
        op, emit, emit.intrinsic(f"llvm.nvvm.{operation}.{_DIRECTED[mode]}.{_REGISTERS[type_]}", wide, type_)
    )
