"""What a name means where it is written."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from nvvm_lsp.simulator.memory.layout import Layout
from nvvm_lsp.simulator.ptx.step import Step
from nvvm_lsp.simulator.ptx.tree import Name, Operand, Variable

if TYPE_CHECKING:
    from nvvm_lsp.simulator.ptx.program import Program

_NUMBERED = re.compile(r"(.*?)(0|[1-9]\d*)")
_COMPONENTS = "xyzw"


class Register(NamedTuple):
    number: int
    size: int  # in bytes; 0 for a predicate


class Place(NamedTuple):
    """A variable or a function, by its address in its own space."""

    space: str
    address: int


class Frame(NamedTuple):
    """One call of a function. Each place that calls it gets a copy of its own, with its own registers."""

    locals: Layout
    call: Step | None  # None for the kernel
    depth: int = 0


class Scope:
    def __init__(self, program: Program, frame: Frame, outer: Scope | None = None) -> None:
        self.program, self.frame, self.outer = program, frame, outer
        self.names: dict[str, Register | Place] = {}
        self.labels: dict[str, Step | tuple[str, ...]] = {}
        self._registers: dict[str, Variable] = {}

    def declare(self, variable: Variable) -> None:
        if variable.space == "reg":
            self._registers[variable.name] = variable
        elif variable.space in ("local", "param"):  # what a call passes lies in local memory too
            region = self.frame.locals.add(variable.name, variable.size, variable.alignment)
            self.names[variable.name] = Place("local", region.start)
        else:
            self.names[variable.name] = self.program.places[variable.name, variable.line]

    def find(self, name: str) -> Register | Place | None:
        if name not in self.names and (declared := self._declaration_of(name)):
            size = 0 if declared.type == "pred" else declared.size // declared.width
            self.names[name] = self.program.new_register(size)
        return self.names.get(name) or (self.outer.find(name) if self.outer else None)

    def _declaration_of(self, name: str) -> Variable | None:
        stem = name.partition(".")[0]
        if declared := self._registers.get(stem):
            return declared
        parts = _NUMBERED.fullmatch(stem)
        declared = self._registers.get(parts[1]) if parts else None
        return declared if parts and declared and int(parts[2]) < declared.numbered else None

    def parts_of(self, operand: Operand) -> tuple[Operand, ...]:
        """The components of a vector register; any other operand is its own only part."""
        declared = self._declaration_of(operand.text) if isinstance(operand, Name) and "." not in operand.text else None
        if declared is None:
            return self.outer.parts_of(operand) if self.outer else (operand,)
        assert isinstance(operand, Name)
        names = (Name(f"{operand.text}.{component}") for component in _COMPONENTS[: declared.width])
        return tuple(names) if declared.width > 1 else (operand,)

    def label(self, name: str) -> Step | tuple[str, ...] | None:
        return self.labels.get(name) or (self.outer.label(name) if self.outer else None)
