"""What a kernel uses, directly or through the functions and tables that it names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nvvm_lsp.simulator.ptx.tree import (
    Address,
    Applied,
    Block,
    Function,
    Module,
    Name,
    Operand,
    Statement,
    Variable,
    Vector,
)


class Usage(NamedTuple):
    variables: list[Variable]  # in shared, constant and global memory, in the order of the text
    opcodes: set[str]


def _names(operands: Iterable[Operand]) -> Iterator[str]:
    for operand in operands:
        if isinstance(operand, Name):
            yield operand.text
        elif isinstance(operand, Applied):
            yield operand.name.text
        elif isinstance(operand, Address):
            yield from _names((operand.base,))
        elif isinstance(operand, Vector):
            yield from _names(operand.items)


def usage_of(module: Module, kernel: Function) -> Usage:
    usage, seen = Usage([], set()), {kernel.name}
    pending: list[object] = [kernel.body]
    while pending:
        item, names = pending.pop(), set[str]()
        if isinstance(item, Block):
            pending += item.items
        elif isinstance(item, Statement):
            usage.opcodes.add(item.opcode)
            names = set(_names(item.operands))
        elif isinstance(item, Variable) and item.space in ("shared", "const", "global"):
            usage.variables.append(item)
            names = set(_names(item.initializer))
        for name in names - seen:
            seen.add(name)
            pending.append(module.functions[name].body if name in module.functions else module.variables.get(name))
    usage.variables.sort(key=lambda variable: variable.line)
    return usage
