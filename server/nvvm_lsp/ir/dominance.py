"""Dominators of a control-flow graph, by the iterative method of Cooper, Harvey and Kennedy."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
_NODES_A_STEP = 200


class Dominators(Generic[Node]):
    def __init__(self, entry: Node, successors: Callable[[Node], Iterable[Node]], *, in_steps: bool = False) -> None:
        """With `in_steps`, nothing is known until the caller has run through `steps`."""
        self.order: list[Node] = []  # the reachable nodes, each after its dominators
        self.steps = self._compute(entry, successors)
        for _ in () if in_steps else self.steps:
            pass

    def _compute(self, entry: Node, successors: Callable[[Node], Iterable[Node]]) -> Iterator[None]:
        self.order = yield from _reverse_postorder(entry, successors)
        self._rank = {node: rank for rank, node in enumerate(self.order)}
        predecessors: list[list[int]] = [[] for _ in self.order]
        for rank, node in enumerate(self.order):
            for successor in successors(node):
                predecessors[self._rank[successor]].append(rank)
        self._immediate = {0: 0}
        changed = True
        while changed:
            changed = False
            for rank in range(1, len(self.order)):
                common, *others = (source for source in predecessors[rank] if source in self._immediate)
                for other in others:
                    common = self._meet(common, other)
                changed |= self._immediate.get(rank) != common
                self._immediate[rank] = common
                if rank % _NODES_A_STEP == 0:
                    yield None

    def _meet(self, one: int, other: int) -> int:
        while one != other:
            one, other = min(one, other), self._immediate[max(one, other)]
        return one

    def is_reachable(self, node: Node) -> bool:
        return node in self._rank

    def immediate(self, node: Node) -> Node:
        """Of a reachable node. The entry is its own."""
        return self.order[self._immediate[self._rank[node]]]

    def dominates(self, above: Node, below: Node) -> bool:
        """Every node dominates an unreachable one."""
        if below not in self._rank:
            return True
        return above in self._rank and self._meet(self._rank[above], self._rank[below]) == self._rank[above]


def _reverse_postorder(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> Generator[None, None, list[Node]]:
    order: list[Node] = []
    seen = {entry}
    stack = [(entry, list(successors(entry)))]
    while stack:
        node, pending = stack[-1]
        if not pending:
            order.append(node)
            stack.pop()
        elif (successor := pending.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, list(successors(successor))))
            if len(seen) % _NODES_A_STEP == 0:
                yield None
    return order[::-1]
