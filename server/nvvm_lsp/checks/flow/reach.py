"""Which threads get to an op, and under which conditions that the IR does not settle."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.checks.flow.graph import Graph
from nvvm_lsp.checks.flow.nodes import RETURNS, Node, Test, Work
from nvvm_lsp.checks.flow.threads import ThreadValues
from nvvm_lsp.checks.flow.uniformity import Uniformity, deciding_values
from nvvm_lsp.ir.operations import Operation, Value

_TWO_WAY = ("llvm.cond_br", "cf.cond_br", "scf.if", "scf.condition")
_IDLE = RETURNS | {"llvm.br", "cf.br", "nvvm.exit", "llvm.intr.trap", "llvm.unreachable"}
_MOST_CONDITIONS = 32
_LONGEST_EXIT = 8
_NODES_A_STEP = 20


class Reach(NamedTuple):
    threads: int  # as bits; no others get there
    conditions: frozenset[object] = frozenset()  # the open ones
    uniform: bool = True  # whether each open condition is the same for all threads
    split: Operation | None = None  # the last branch that sent some threads elsewhere
    returned: int = 0  # the threads that went straight to the function's end

    def goes_with(self, other: Reach) -> bool:
        """Whether some run meets the open conditions of both, given that neither is dead code."""
        related = self.conditions <= other.conditions or other.conditions <= self.conditions
        return related and bool(self.threads and other.threads)


class Reaches:
    """With `first_pass`, for the first pass of each loop around the op; without, for any."""

    def __init__(self, graph: Graph, values: ThreadValues, uniformity: Uniformity, *, first_pass: bool) -> None:
        self._graph, self._values, self._uniformity, self._first_pass = graph, values, uniformity, first_pass
        self._nodes = {graph.entry: Reach(values.threads_where((True,)))}

    def compute(self) -> Work[None]:
        graph = self._graph
        yield from graph.find_postdominators()
        parents, tops = graph.dominators.parents, {graph.entry: graph.entry}
        all_end = len(graph.postdominators.order) == len(graph.nodes)  # else threads may stay in a loop for good
        for node in graph.nodes[1:]:
            # A node runs in the same threads as the highest dominator that always leads to it.
            top = node
            while all_end and top in parents and graph.postdominators.dominates(node, parents[top]):
                top = tops[parents[top]]
            tops[node] = top
            self._nodes[node] = self._nodes[top] if top is not node else self._guarded(node)
            if node.rank % _NODES_A_STEP == 0:
                yield None

    def of(self, op: Operation) -> Reach:
        node = self._graph.node_of(op)
        predicate = op.statement.operand_groups.get("predicate")
        if not predicate:
            return self._nodes[node]
        value = op.value(predicate[0])
        return self._narrowed(self._nodes[node], op, self._where(value, node), (value and key_of(value), True), [value])

    def _where(self, condition: Value | None, node: Node) -> int | None:
        truths = self._values.of(condition, node, first_pass=self._first_pass)
        return None if truths is None else self._values.threads_where(truths)

    def _guarded(self, node: Node) -> Reach:
        sources = [self._nodes[source] for source in node.predecessors if source.rank < node.rank]
        if node.test:
            return self._tested(sources[0], node, node.test)
        if len(sources) == 1:
            return sources[0]
        threads, above = 0, self._nodes[self._graph.dominators.parents[node]]
        for source in sources:
            threads |= source.threads
        return _opened(above, node, uniform=False)._replace(threads=threads)

    def _tested(self, reach: Reach, node: Node, test: Test) -> Reach:
        branch, deciding = test.branch, deciding_values(test.branch)
        condition: object = test
        threads = None
        if branch.name in _TWO_WAY and deciding[0]:
            condition, threads = (key_of(deciding[0]), test.outcome), self._where(deciding[0], node)
        elif branch.name == "scf.for" and not branch.statement.has("unsignedCmp"):
            low, high = (self._values.of(bound, node, first_pass=self._first_pass) for bound in deciding[:2])
            if low and high:
                pairs = zip(self._values.each(low), self._values.each(high), strict=True)
                threads = self._values.threads_where(tuple(first < last for first, last in pairs))
        if threads is not None and not test.outcome:
            threads = ~threads
        narrowed = self._narrowed(reach, branch, threads, condition, deciding)
        others = (way for way in node.predecessors[0].successors if way is not node)
        if branch.statement.successors and all(map(self._only_returns, others)):
            return narrowed._replace(returned=reach.returned | reach.threads & ~narrowed.threads, split=reach.split)
        return narrowed

    def _narrowed(
        self, reach: Reach, op: Operation, threads: int | None, condition: object, deciding: list[Value | None]
    ) -> Reach:
        if threads is None:
            return _opened(reach, condition, uniform=all(map(self._uniformity.is_uniform, deciding)))
        return reach._replace(threads=reach.threads & threads, split=op) if reach.threads & ~threads else reach

    def _only_returns(self, node: Node) -> bool:
        for _ in range(_LONGEST_EXIT):
            if len(node.successors) != 1 or not all(op.name in _IDLE for op in node.ops):
                break
            node = node.successors[0]
        return node is self._graph.exit


def _opened(reach: Reach, condition: object, *, uniform: bool) -> Reach:
    if len(reach.conditions) >= _MOST_CONDITIONS:  # one condition stands for them all
        return reach._replace(conditions=frozenset([object()]), uniform=False)
    return reach._replace(conditions=reach.conditions | {condition}, uniform=reach.uniform and uniform)
