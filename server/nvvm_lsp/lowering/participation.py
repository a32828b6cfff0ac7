"""Proves that all threads of a block run an op together, so that its code need not ask which lanes are there."""

from __future__ import annotations

from itertools import takewhile

from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.checks.facts.execution import first_way_out
from nvvm_lsp.checks.facts.launches import is_entry
from nvvm_lsp.checks.flow.facts import Flow, flow_of
from nvvm_lsp.checks.flow.nodes import Result, Work
from nvvm_lsp.checks.flow.uniformity import deciding_values
from nvvm_lsp.checks.functions import is_function, survey
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.operations import Operation

_DECIDED_BY_OPERANDS = ("scf.for", "scf.if", "scf.index_switch", "affine.for", "affine.if")


class Participation:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._flows: dict[Operation, Flow | None] = {}

    def is_whole_block(self, op: Operation) -> bool:
        """True where every path through a kernel leads to the op, or to loops and branches that all threads take."""
        around = list(takewhile(lambda outer: not is_function(outer), op.ancestors()))
        outermost = [op, *around][-1]
        flow = self._flow(kernel) if (kernel := outermost.parent) and is_entry(kernel) else None
        if flow is None or op not in flow.graph.positions or first_way_out(flow.function) < outermost.span.end:
            return False
        graph, node = flow.graph, flow.graph.node_of(outermost)
        all_paths_end = len(graph.postdominators.order) == len(graph.nodes)
        return (
            all_paths_end
            and node.loop is None
            and graph.postdominators.dominates(node, graph.entry)
            and all(outer.name in _DECIDED_BY_OPERANDS for outer in around)
            and all(flow.uniformity.is_uniform(value) for outer in around for value in deciding_values(outer))
        )

    def _flow(self, kernel: Operation) -> Flow | None:
        if kernel not in self._flows:
            function = _finish(survey(kernel, TargetChoice(Target(), Target()), self._registry))
            self._flows[kernel] = flow = _finish(flow_of(function))
            if flow:
                _finish(flow.graph.find_postdominators())
        return self._flows[kernel]


def _finish(work: Work[Result]) -> Result:
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: Result = end.value
            return result
