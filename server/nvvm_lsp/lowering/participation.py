"""Proves that all threads of a block run an op together, so that its code need not ask which lanes are there."""

from __future__ import annotations

from itertools import takewhile

from nvvm_lsp.checks.flow.graph import graph_of
from nvvm_lsp.checks.flow.uniformity import deciding_values, is_uniform
from nvvm_lsp.checks.function import Function, is_entry, is_function, query
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.dialects.effects import Stops, Unknown
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.operations import Operation

_DECIDED_BY_OPERANDS = ("scf.for", "scf.if", "scf.index_switch", "affine.for", "affine.if")


class Participation:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._functions: dict[Operation, Function] = {}

    def is_whole_block(self, op: Operation) -> bool:
        """Returns True where every path through a kernel leads to the op, or to loops and branches that all threads
        take.
        """
        around = list(takewhile(lambda outer: not is_function(outer), op.ancestors()))
        outermost = [op, *around][-1]
        if (kernel := outermost.parent) is None or not is_entry(kernel):
            return False
        if kernel not in self._functions:
            self._functions[kernel] = Function(kernel, TargetChoice(), self._registry, {})
        function = self._functions[kernel]
        graph = graph_of(function)
        if not graph.is_whole or op not in graph.node_of or _first_way_out(function) < outermost.span.end:
            return False
        node = graph.node_of[outermost]
        return (
            node.loop is None
            and graph.always_leads_to(graph.entry, node)
            and all(outer.name in _DECIDED_BY_OPERANDS for outer in around)
            and all(is_uniform(function, value) for outer in around for value in deciding_values(outer))
        )


@query
def _first_way_out(function: Function) -> int:
    """The offset of the first op that may end a thread unseen, as a call can; without one, the function's end."""
    leaving = [op for op, _ in function.declaring(Unknown)]
    leaving += [op for op, _ in function.declaring(Stops, lambda op, _: "terminator" not in op.traits)]
    return min((op.start for op in leaving), default=function.op.span.end)
