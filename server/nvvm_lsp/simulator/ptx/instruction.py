"""An instruction while it is compiled: its modifiers, and its operands as functions of the threads that run it.

A value is an array with one element for each thread. One that depends on uninitialized memory has a leading axis of
two, for two different fillings of that memory. NumPy carries that axis along if code indexes from the end.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from nvvm_lsp.simulator.ptx import operands
from nvvm_lsp.simulator.ptx.operands import Reader, UnsupportedError, Writer
from nvvm_lsp.simulator.ptx.scopes import Place, Scope
from nvvm_lsp.simulator.ptx.step import Action, Gathering, Step
from nvvm_lsp.simulator.ptx.tree import Address, Name, Number, Operand, Statement, Vector
from nvvm_lsp.simulator.types import TYPES, WARP, Array, DataType

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.threads import Threads

__all__ = ["Action", "Instruction", "Reader", "UnsupportedError", "Writer", "instruction"]

Compiler = TypeVar("Compiler", bound=Callable[["Instruction"], Action])
COMPILERS: dict[str, Callable[[Instruction], Action]] = {}
_SPACES = (
    "global",
    "shared",
    "shared::cta",
    "shared::cluster",
    "local",
    "const",
    "param",
    "param::entry",
    "param::func",
)


def instruction(*names: str) -> Callable[[Compiler], Compiler]:
    """Registers the function that compiles these. A name may have dots; the longest one that an opcode has wins."""

    def register(compiler: Compiler) -> Compiler:
        COMPILERS.update(dict.fromkeys(names, compiler))
        return compiler

    return register


class Instruction:
    """A modifier that its compiler has not asked for makes the instruction unsupported, so none is ever ignored."""

    def __init__(self, name: str, statement: Statement, scope: Scope, step: Step) -> None:
        self.name, self.operands, self.scope, self.step = name, statement.operands, scope, step
        self.modifiers = statement.opcode[len(name) :].split(".")[1:]  # those not yet asked for, in order

    def choice(self, *options: str) -> str:
        """Takes the first modifier that is among the options; empty if there is none."""
        for modifier in self.modifiers:
            if modifier in options:
                self.modifiers.remove(modifier)
                return modifier
        return ""

    def has(self, modifier: str) -> bool:
        return bool(self.choice(modifier))

    def ignore(self, *prefixes: str) -> None:
        """Takes the modifiers that start like this, such as hints for a cache."""
        self.modifiers = [modifier for modifier in self.modifiers if not modifier.startswith(prefixes)]

    def refuse_other_modifiers(self) -> None:
        if self.modifiers:
            raise UnsupportedError(f"`.{self.modifiers[0]}` is not modelled")

    def type(self) -> DataType:
        """Takes the next modifier that is a type."""
        if name := self.choice(*TYPES):
            return TYPES[name]
        raise UnsupportedError(f"its type is not modelled: `.{'.'.join(self.modifiers)}`")

    def space(self) -> str:
        """Takes the next state space, and else that of a named variable, or generic."""
        space = self.choice(*_SPACES).partition("::")[0] or "generic"
        bases = (operand.base for operand in self.operands if isinstance(operand, Address))
        named = self.scope.find(base.text) if isinstance(base := next(bases, None), Name) else None
        if isinstance(named, Place) and space in ("param", "generic"):
            return named.space
        return "local" if space == "param" and self.scope.frame.call else space  # where a call's arguments lie

    def _operand(self, which: int | Operand) -> Operand:
        return self.operands[which] if isinstance(which, int) else which

    def items(self, which: int | Operand) -> tuple[Operand, ...]:
        """The parts of a `{...}`, or else the operand alone."""
        operand = self._operand(which)
        return operand.items if isinstance(operand, Vector) else self.scope.parts_of(operand)

    def constant(self, which: int | Operand) -> int:
        operand = self._operand(which)
        if not isinstance(operand, Number):
            raise UnsupportedError("it needs a constant operand")
        return int(operand.value)

    def source(self, which: int | Operand, type_: DataType) -> Reader:
        """Never change what it gives: that may be the register itself."""
        return operands.reader(self._operand(which), type_, self.scope, self.step)

    def target(self, which: int | Operand, type_: DataType) -> Writer:
        """It takes values of the type's dtype, and widens them to the register by the type's sign."""
        return operands.writer(self._operand(which), type_, self.scope, self.step)

    def sources(self, which: int | Operand, type_: DataType) -> Reader:
        """Reads a `{...}` into an array with one more axis, after that of the threads."""
        readers, axis = [self.source(item, type_) for item in self.items(which)], -2 if type_.packed else -1

        def read_all(threads: Threads) -> Array:
            parts = [read(threads) for read in readers]
            return np.stack(parts if len({part.ndim for part in parts}) == 1 else np.broadcast_arrays(*parts), axis)

        return read_all

    def targets(self, which: int | Operand, type_: DataType) -> Writer:
        """The reverse of `sources`."""
        writers = [self.target(item, type_) for item in self.items(which)]

        def write_all(threads: Threads, values: Array) -> None:
            for position, write in enumerate(writers):
                write(threads, values[..., position, :] if type_.packed else values[..., position])

        return write_all

    def address(self, which: int | Operand) -> Reader:
        """Reads a `[...]` as int64, never with the axis for uninitialized memory."""
        operand = self._operand(which)
        if not isinstance(operand, Address):
            raise UnsupportedError("it needs an address in brackets")
        return operands.address_reader(operand.base, self.scope, self.step)

    def computes(self, function: Callable[..., Array], result: DataType, *given: DataType) -> Action:
        """For the usual form: the first operand gets a function of the others, which have the `given` types."""
        if len(self.operands) != len(given) + 1:
            raise UnsupportedError(f"it is modelled with {len(given) + 1} operands, not {len(self.operands)}")
        write = self.target(0, result)
        readers: Sequence[Reader] = [self.source(at, type_) for at, type_ in enumerate(given, 1)]

        def compute(threads: Threads) -> None:
            write(threads, function(*[read(threads) for read in readers]))

        return compute

    def needs_whole(self, size: int = WARP) -> None:
        """All threads of a warp, or of a warpgroup, run it together. The action gets whole ones, in order."""
        self.step.gathering = Gathering(size, is_aligned=True, needs_all=True)
        self.ignore("sync", "aligned")
