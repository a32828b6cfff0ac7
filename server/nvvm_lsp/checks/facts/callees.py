"""The shared and constant buffers that a kernel uses through its calls. Each callee is read once for all kernels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from nvvm_lsp.checks.facts.buffers import SYMBOL_READERS, Buffer, buffer_of
from nvvm_lsp.checks.function import Function, is_function, section_query
from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import CONSTANT, SHARED

SOURCES = (*SYMBOL_READERS, "memref.alloc", "memref.alloca", "nvgpu.mbarrier.create")
CALLS = ("llvm.call", "func.call")


class _CallGraph:
    """Sets of buffers are bits, so that a long chain of functions does not hold a long list for each."""

    def __init__(self) -> None:
        self.listed: list[Buffer] = []  # by the number of its bit
        self._numbers: dict[Buffer, int] = {}
        self.reached: dict[Operation, int] = {}  # by function, with all that it calls

    def add(self, roots: list[Operation]) -> None:
        own: dict[Operation, int] = {}
        callees: dict[Operation, list[Operation]] = {}
        finished: list[Operation] = []  # callees first, except in a recursion
        stack: list[tuple[Operation | None, list[Operation]]] = [(None, roots[:])]
        while stack:
            caller, pending = stack[-1]
            if not pending:
                finished += filter(None, [caller])
                stack.pop()
            elif (function := pending.pop()) not in own and function not in self.reached:
                own[function], callees[function] = self._read(function)
                stack.append((function, callees[function][:]))
        changed = True
        while changed:
            changed = False
            for function in finished:
                before = own[function]
                for callee in callees[function]:
                    own[function] |= own[callee] if callee in own else self.reached[callee]
                changed |= own[function] != before
        self.reached |= own

    def _read(self, function: Operation) -> tuple[int, list[Operation]]:
        bits, calls = 0, []
        for op in function.walk():
            if op.name in CALLS:
                calls.append(op)
            for buffer in map(buffer_of, op.results()) if op.name in SOURCES else ():
                if buffer.space in (SHARED, CONSTANT) and buffer.size:
                    if self._numbers.setdefault(buffer, len(self.listed)) == len(self.listed):
                        self.listed.append(buffer)
                    bits |= 1 << self._numbers[buffer]
        return bits, list(_callees(calls))


@section_query
def _call_graph(_function: Function) -> _CallGraph:
    return _CallGraph()


def used_by_callees(function: Function) -> list[Buffer]:
    graph, callees = _call_graph(function), list(_callees(function.named(*CALLS)))
    graph.add(callees)
    bits = 0
    for callee in callees:
        bits |= graph.reached[callee]
    return sorted((graph.listed[digit.start()] for digit in re.finditer("1", f"{bits:b}"[::-1])), key=_place)


def _place(buffer: Buffer) -> tuple[int, int]:
    """An order that does not depend on which kernel was analysed first."""
    return buffer.op.start, buffer.span.start


def _callees(calls: Iterable[Operation]) -> Iterator[Operation]:
    for call in calls:
        reference = call.statement.find("callee", SymbolRef)
        callee = call.resolve(reference) if reference else None
        if callee and is_function(callee):
            yield callee
