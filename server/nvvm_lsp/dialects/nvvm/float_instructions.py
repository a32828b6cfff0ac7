"""PTX's floating-point instructions, each as the LLVM intrinsic that stands for it, or else as inline PTX."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.catalog.chips import chip_number
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, assembly_text
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.records import Record, replace
from nvvm_lsp.ir.type_facts import bit_width, element_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64, ArrayType, IntegerType, Type, VectorType

HALVES = (F16, BF16)
_REGISTERS = {16: "h", 32: "r", 64: "l"}


class FloatInstruction(Record):
    name: str  # such as "add"
    accuracy: str  # a rounding mode, "approx" or "full"
    modifiers: tuple[str, ...] = ()  # in PTX's order

    def __str__(self) -> str:
        return ".".join((self.name, self.accuracy, *self.modifiers))

    @property
    def has_f32x2(self) -> bool:
        return self.name in ("add", "sub", "mul", "fma") and "sat" not in self.modifiers


def emit_instruction(emit: Emitter, instruction: FloatInstruction, values: Sequence[LlvmValue]) -> LlvmValue:
    """The values have one type. Where no instruction takes that as a whole, it is taken apart."""
    type_ = values[0].type
    if isinstance(type_, ArrayType) or (isinstance(type_, VectorType) and not _is_packed(emit, instruction, type_)):
        parts = zip(*map(emit.unpack, values), strict=True)
        return emit.pack(type_, [emit_instruction(emit, instruction, part) for part in parts])
    if instruction.name == "sub" and type_ in (F32, F64):  # LLVM selects `sub` for this
        negated = emit.instruction(type_, f"fneg {values[1]}")
        return emit_instruction(emit, replace(instruction, name="add"), [values[0], negated])
    if instruction.name in ("add", "sub", "mul") and element_of(type_) in HALVES and not instruction.modifiers:
        return emit.binary(f"f{instruction.name}", *values)  # without fast-math flags, it is never fused
    if name := _intrinsic(instruction, type_):
        return emit.intrinsic(f"llvm.nvvm.{name}", values, type_)
    return _inline(emit, instruction, values)


def _is_packed(emit: Emitter, instruction: FloatInstruction, vector: VectorType) -> bool:
    if vector.element == F32:
        return vector.count == 2 and instruction.has_f32x2 and chip_number(emit.chip) >= 100
    return vector.count == 2 and vector.element in HALVES


def _ptx_type(type_: Type) -> str:
    return f"{type_.element}x2" if isinstance(type_, VectorType) else str(type_)


def _intrinsic(instruction: FloatInstruction, type_: Type) -> str:
    """Empty where LLVM 22 has none."""
    if instruction.name == "ex2" or instruction.accuracy == "full":
        return str(instruction)
    if type_ in (F32, F64):
        is_missing = instruction.name == "mul" and "sat" in instruction.modifiers
        return "" if is_missing else f"{instruction}.{'f' if type_ == F32 else 'd'}"
    is_there = instruction.name == "fma" and element_of(type_) in HALVES and "oob" not in instruction.modifiers
    return f"{instruction}.{_ptx_type(type_)}" if is_there else ""


def _inline(emit: Emitter, instruction: FloatInstruction, values: Sequence[LlvmValue]) -> LlvmValue:
    type_ = values[0].type
    bits = IntegerType((bit_width(element_of(type_)) or 0) * (2 if isinstance(type_, VectorType) else 1))
    arguments = ", ".join(str(emit.cast("bitcast", value, bits)) for value in values)
    numbers = range(len(values) + 1)
    code = f"{instruction}.{_ptx_type(type_)} {', '.join(f'${number}' for number in numbers)};"
    assembly = assembly_text(code, "=" + ",".join(_REGISTERS[bits.width] for _ in numbers))
    # With these attributes LLVM may merge, move and drop it like any other arithmetic.
    call = f"call {type_text(bits)} asm {assembly}({arguments}) nounwind willreturn memory(none)"
    return emit.cast("bitcast", emit.instruction(bits, call), type_)
