"""Keeps `noalias` on a parameter only where it is still true with many threads.

LLVM takes `noalias` to mean that nothing but this thread's own accesses changes the memory. So it moves loads and
stores across a barrier, and misses what other threads wrote through the same parameter.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from nvvm_lsp.dialects.emitter import FunctionHeader, LlvmValue, Parameter
from nvvm_lsp.dialects.llvm.parameters import without_noalias

_INSTRUCTION = re.compile(r"\s*(?:(%[\w.]+) = )?(?:(?:must|no)?tail )?(\w+(?: atomic| volatile)?)(.*)")
_LOCAL = re.compile(r"%[\w.]+")
_ORDERING = re.compile(r"fence|atomicrmw|cmpxchg|invoke|\w+ (?:atomic|volatile)")
# LLVM's own intrinsics, special registers and libdevice.
_HARMLESS_CALLEE = re.compile(r'[^"@]*@(?:llvm\.(?!nvvm\.)|llvm\.nvvm\.read\.ptx\.sreg\.|__nv_)[\w.]*\(')
_DERIVING = ("getelementptr", "addrspacecast", "bitcast", "insertvalue", "extractvalue", "select", "phi", "freeze")
_READING = ("load", "icmp")


class _Instruction(NamedTuple):
    result: str | None
    opcode: str  # with `atomic` or `volatile` after it
    operands: str


def with_true_promises(
    header: FunctionHeader, values: list[LlvmValue], body: Iterable[str], pointers: set[str]
) -> list[Parameter]:
    """The parameters, without any `noalias` that is unsafe. `pointers` names the body's values that may hold one."""
    if not any("noalias" in parameter.attributes for parameter in header.parameters):
        return header.parameters
    instructions = [_Instruction(*found.groups()) for line in body if (found := _INSTRUCTION.match(line))]
    if not any(map(_may_synchronize, instructions)):
        return header.parameters
    # All threads run the same kernel, so memory that it only loads stays as it is. A helper cannot know that.
    is_kernel = "ptx_kernel" in header.keywords
    written = _maybe_written(instructions, pointers) if is_kernel else {value.text for value in values}
    return [
        parameter._replace(attributes=without_noalias(parameter.attributes)) if value.text in written else parameter
        for parameter, value in zip(header.parameters, values, strict=True)
    ]


def _may_synchronize(instruction: _Instruction) -> bool:
    if instruction.opcode == "call":
        return not _HARMLESS_CALLEE.match(instruction.operands)
    return _ORDERING.fullmatch(instruction.opcode) is not None


def _maybe_written(instructions: list[_Instruction], pointers: set[str]) -> set[str]:
    """The values from which a pointer is derived that goes to anything but a plain load."""
    sources: dict[str | None, list[str]] = {}
    pending: list[str] = []
    for result, opcode, operands in instructions:
        if opcode in _DERIVING:
            sources[result] = _LOCAL.findall(operands)
        elif opcode not in _READING:
            pending += _LOCAL.findall(operands)
    written: set[str] = set()
    while pending:
        if (name := pending.pop()) in pointers and name not in written:
            written.add(name)
            pending += sources.get(name, ())
    return written
