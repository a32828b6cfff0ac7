"""A function's flow graph with its order, loops and dominance, and the solver that runs on it."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import count
from typing import TypeVar

from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.flow.nodes import Builder, Loop, Node, UnclearFlowError, Work
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.ir.dominance import Dominators
from nvvm_lsp.ir.operations import Operation

State = TypeVar("State")
_NODES_A_STEP = 200
_DEEPEST_LOOPS = 50  # each question about a node takes a step for every loop around it


class DominatorTree:
    """Empty until it is grown. Unlike in MLIR, nothing dominates a node that the root does not lead to."""

    def __init__(self) -> None:
        self.order: list[Node] = []
        self.parents: dict[Node, Node] = {}
        self._dominators: Dominators[Node] | None = None

    def grow(self, root: Node, successors: Callable[[Node], Iterable[Node]]) -> Work[None]:
        dominators = Dominators(root, successors, in_steps=True)
        yield from dominators.steps
        self._dominators, self.order = dominators, dominators.order
        self.parents = {node: dominators.immediate(node) for node in self.order[1:]}

    def dominates(self, above: Node, below: Node) -> bool:
        dominators = self._dominators
        return dominators is not None and dominators.is_reachable(below) and dominators.dominates(above, below)


class Graph:
    """Holds only what the entry leads to. In `nodes`, a loop's are together and before all that follows it."""

    def __init__(self, built: Builder) -> None:
        self.entry, self.exit, self.merges = built.entry, built.exit, built.merges
        self.counted_loops = built.counted_loops
        self.dominators = DominatorTree()
        self.postdominators = DominatorTree()  # empty until `find_postdominators`
        self.nodes: list[Node] = []
        self.positions: dict[Operation, int] = {}  # in the order of `nodes`
        self.unknown = built.unknown
        self._starts: list[int] = []

    def arrange(self) -> Work[None]:
        yield from self.dominators.grow(self.entry, lambda node: node.successors)
        self.nodes = self.dominators.order[:]
        for rank, node in enumerate(self.nodes):
            node.rank = rank
            for successor in node.successors:
                successor.predecessors.append(node)
        for node in reversed(self.nodes):
            if latches := [source for source in node.predecessors if source.rank >= node.rank]:
                self._gather(Loop(node, latches))
            if node.rank % _NODES_A_STEP == _NODES_A_STEP - 1:
                yield None
        self.nodes.sort(key=_nesting)
        for rank, node in enumerate(self.nodes):
            node.rank = rank
            self._starts.append(len(self.positions))
            self.positions.update(zip(node.ops, count(len(self.positions))))
            if rank % _NODES_A_STEP == 0:
                yield None
        self.unknown = self.in_order(self.unknown)

    def _gather(self, loop: Loop) -> None:
        """Inner loops have been gathered already."""
        if not all(self.dominators.dominates(loop.header, latch) for latch in loop.latches):
            raise UnclearFlowError  # with several ways in, it has no first pass
        loop.header.loop, stack = loop, loop.latches[:]
        while stack:
            node = stack.pop()
            inner = node.loop
            while inner is not None and inner.parent is not None:
                inner = inner.parent
            if inner is None:
                node.loop = loop
                stack += node.predecessors
            elif inner is not loop:
                inner.parent, loop.height = loop, max(loop.height, inner.height + 1)
                if loop.height > _DEEPEST_LOOPS:
                    raise UnclearFlowError
                stack += inner.header.predecessors

    def find_postdominators(self) -> Work[None]:
        if not self.postdominators.order:
            yield from self.postdominators.grow(self.exit, lambda node: node.predecessors)

    def node_of(self, op: Operation) -> Node:
        return self.nodes[bisect_right(self._starts, self.positions[op]) - 1]

    def in_order(self, ops: Iterable[Operation]) -> list[Operation]:
        """Without those that never run, or lie in a region that the graph does not enter."""
        return sorted(filter(self.positions.__contains__, ops), key=self.positions.__getitem__)

    def by_node(self, ops: Iterable[Operation]) -> dict[Node, list[Operation]]:
        if self.entry.successors == [self.exit]:
            return {self.entry: self.in_order(ops)}
        grouped: dict[Node, list[Operation]] = {}
        for op in self.in_order(ops):
            grouped.setdefault(self.node_of(op), []).append(op)
        return grouped

    def always_before(self, earlier: Operation, later: Operation) -> bool:
        ordered = self.positions[earlier] < self.positions[later]
        return ordered and self.dominators.dominates(self.node_of(earlier), self.node_of(later))

    def runs_in_every_pass(self, op: Operation, beside: Operation | None = None) -> bool:
        """Of the loops around it, up to one that also holds `beside`."""
        node = self.node_of(op)
        loop = node.loop
        while loop is not None and not (beside and loop.contains(self.node_of(beside))):
            if not all(self.dominators.dominates(node, latch) for latch in loop.latches):
                return False
            loop = loop.parent
        return True

    def solve(
        self, start: State, transfer: Callable[[Node, State], Work[State]], join: Callable[[State, State], State]
    ) -> Work[None]:
        """Runs forwards until nothing changes.

        A node's first visit sees the first pass of the loops around it, and its last visit sees them all.
        """
        states, queue, queued = {self.entry: start}, [0], {0}
        for visits in count(1):
            if not queue:
                return
            node = self.nodes[heapq.heappop(queue)]
            queued.remove(node.rank)
            state = yield from transfer(node, states[node])
            for successor in node.successors:
                joined = join(states[successor], state) if successor in states else state
                if successor not in states or joined != states[successor]:
                    states[successor] = joined
                    if successor.rank not in queued:
                        queued.add(successor.rank)
                        heapq.heappush(queue, successor.rank)
            if visits % _NODES_A_STEP == 0:
                yield None


def graph_of(function: Function) -> Work[Graph | None]:
    """None where the function's control flow is broken or irreducible, or its loops nest too deeply."""
    builder = Builder(integers_of(function))
    try:
        yield from builder.build(function.op.regions[0])
        graph = Graph(builder)
        yield from graph.arrange()
    except UnclearFlowError:
        return None
    return graph


def _nesting(node: Node) -> list[int]:
    ranks, loop = [node.rank], node.loop
    while loop is not None:
        ranks.append(loop.header.rank)
        loop = loop.parent
    return ranks[::-1]
