"""A function's flow graph with its order, loops and dominance."""

from __future__ import annotations

from functools import cached_property
from itertools import count, takewhile

from nvvm_lsp.checks.flow.nodes import Builder, Loop, Node, UnclearFlowError
from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.ir.dominance import Dominators
from nvvm_lsp.ir.operations import Operation, Value

_DEEPEST_LOOPS = 50  # each question about a node takes a step for every loop around it


class Graph:
    """Holds only what the entry leads to. In `nodes`, a loop's are together and before all that follows it."""

    def __init__(self, built: Builder, *, is_whole: bool = True) -> None:
        self.entry, self.exit, self.merges, self.unknown = built.entry, built.exit, built.merges, built.unknown
        self.is_whole = is_whole
        self.dominators = Dominators(self.entry, lambda node: node.successors)
        self.nodes = self.dominators.order[:]
        for rank, node in enumerate(self.nodes):
            node.rank = rank
            for successor in node.successors:
                successor.predecessors.append(node)
        for node in reversed(self.nodes):
            if latches := [source for source in node.predecessors if source.rank >= node.rank]:
                self._gather(Loop(node, latches))
        self.nodes.sort(key=lambda node: [*(loop.header.rank for loop in loops_around(node)[::-1]), node.rank])
        self.has_loops = any(node.loop for node in self.nodes)
        self.node_of: dict[Operation, Node] = {}
        self.position_in_node: dict[Operation, int] = {}
        for rank, node in enumerate(self.nodes):
            node.rank = rank
            self.node_of.update(dict.fromkeys(node.ops, node))
            self.position_in_node.update(zip(node.ops, count()))
            for loop in loops_around(node):
                loop.nodes.append(node)
                loop.exits += [target for target in node.successors if loop not in loops_around(target)]

    def _gather(self, loop: Loop) -> None:
        """Puts the loop's nodes into it. Inner loops have been gathered already."""
        if not all(self.dominators.dominates(loop.header, latch) for latch in loop.latches):
            raise UnclearFlowError  # with several ways in, it has no first pass
        loop.header.loop, stack = loop, loop.latches[:]
        while stack:
            node = stack.pop()
            if node.loop is None:
                node.loop = loop
                stack += node.predecessors
            elif (inner := loops_around(node)[-1]) is not loop:
                inner.parent, loop.height = loop, max(loop.height, inner.height + 1)
                if loop.height > _DEEPEST_LOOPS:
                    raise UnclearFlowError
                stack += inner.header.predecessors

    @cached_property
    def _postdominators(self) -> Dominators[Node]:
        return Dominators(self.exit, lambda node: node.predecessors)

    def always_leads_to(self, earlier: Node, later: Node) -> bool:
        """Whether every path from one node passes the other. Never, if the function has a loop with no way out."""
        return len(self._postdominators.order) == len(self.nodes) and self._postdominators.dominates(later, earlier)

    def rejoined_at(self, node: Node) -> Node | None:
        """The earlier node of the same loop whose threads all come together again in this one, in the same pass."""
        above, loop = self.dominators.immediate(node), node.loop
        if node.is_header or node is self.entry:
            return None
        while above.loop is not loop:
            above = self.dominators.immediate(above.loop.header if above.loop else above)
        if loop and self.always_leads_to(loop.header, node):  # perhaps only in a later pass
            return above if all(self.dominators.dominates(node, latch) for latch in loop.latches) else None
        return above if self.always_leads_to(above, node) else None

    def loop_of(self, value: Value) -> Loop | None:
        """The innermost one that defines the value anew in each pass."""
        merge = self.merges.get(value.key) if self.merges else None
        node = merge.node if merge else self.node_of.get(value.owner)
        if node is None and value.block and value.block.operations:
            node = self.node_of.get(value.block.operations[0])
        return node.loop if node else None


@query
def graph_of(function: Function) -> Graph:
    """Builds the graph. If control flow is broken, irreducible or too deep, it has only the ops before a branch."""
    builder, body = Builder(function), function.op.regions[0]
    try:
        builder.build(body)
        return Graph(builder)
    except UnclearFlowError:
        builder = Builder(function)
        builder.entry.ops = list(takewhile(lambda op: not op.regions, body.blocks[0].operations if body.blocks else ()))
        return Graph(builder, is_whole=False)


def loops_around(node: Node) -> list[Loop]:
    """The loops that hold the node, innermost first."""
    loops, loop = [], node.loop
    while loop is not None:
        loops.append(loop)
        loop = loop.parent
    return loops
