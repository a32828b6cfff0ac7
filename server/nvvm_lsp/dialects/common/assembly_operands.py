"""Inline PTX whose operands are numbered as its text is put together."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.type_facts import GLOBAL
from nvvm_lsp.ir.types import I1, I16, I64, POINTER, PointerType

# Everything else, addresses in shared and tensor memory included, takes a 32-bit register.
_REGISTERS = {I1: "b", I16: "h", I64: "l", POINTER: "l", PointerType(GLOBAL): "l"}


class AssemblyOperands:
    """The inputs of one instruction that has no result. Each method gives the text that stands for its values."""

    def __init__(self) -> None:
        self._values: list[LlvmValue] = []
        self._constraints: list[str] = []

    def __call__(self, *values: LlvmValue) -> str:
        return ", ".join(self._add(value, _REGISTERS.get(value.type, "r")) for value in values)

    def vector(self, values: list[LlvmValue]) -> str:
        return f"{{{self(*values)}}}"

    def immediate(self, value: LlvmValue) -> str:
        return self._add(value, "n")

    def _add(self, value: LlvmValue, constraint: str) -> str:
        self._values.append(value)
        self._constraints.append(constraint)
        return f"${len(self._values) - 1}"

    def emit(self, emit: Emitter, instruction: str) -> None:
        """No load or store moves across it."""
        emit.inline_ptx(instruction, ",".join([*self._constraints, "~{memory}"]), self._values)

    def emit_if(self, emit: Emitter, predicate: LlvmValue, instruction: str) -> None:
        code = f"@{self(predicate)} {instruction}"
        emit.inline_ptx(code, ",".join(self._constraints), self._values)
