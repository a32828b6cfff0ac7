"""Dominators of a control-flow graph, by the method of Lengauer and Tarjan: nearly linear on any shape of graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


class Dominators(Generic[Node]):
    """Inside, a node goes by its number, which is the order in which a depth-first search finds it."""

    def __init__(self, entry: Node, successors: Callable[[Node], Iterable[Node]]) -> None:
        self.order: list[Node] = []  # the reachable nodes, each after its dominators
        self._nodes, self._numbers = [entry], {entry: 0}
        self._parents = [0]  # in the search
        self._predecessors: list[list[int]] = [[]]
        self._search(successors)
        self._find_immediate()
        self._number_subtrees()

    def _search(self, successors: Callable[[Node], Iterable[Node]]) -> None:
        finished: list[Node] = []
        stack = [(0, list(successors(self._nodes[0])))]
        while stack:
            source, pending = stack[-1]
            if not pending:
                finished.append(self._nodes[stack.pop()[0]])
            elif (target := pending.pop()) in self._numbers:
                self._predecessors[self._numbers[target]].append(source)
            else:
                self._numbers[target] = number = len(self._nodes)
                self._nodes.append(target)
                self._parents.append(source)
                self._predecessors.append([source])
                stack.append((number, list(successors(target))))
        self.order = finished[::-1]

    def _find_immediate(self) -> None:
        count = len(self._nodes)
        semi, lowest, ancestors, immediate = list(range(count)), list(range(count)), self._parents[:], [0] * count
        waiting: list[list[int]] = [[] for _ in range(count)]  # by their semidominator

        def lowest_above(node: int, linked: int) -> int:
            """The one with the least semidominator on the way up, among the nodes from `linked` on."""
            path = [node]
            while ancestors[path[-1]] >= linked:
                path.append(ancestors[path[-1]])
            for below in reversed(path[:-1]):
                above = ancestors[below]
                lowest[below] = min(lowest[below], lowest[above], key=semi.__getitem__)
                ancestors[below] = ancestors[above]
            return lowest[node]

        for node in range(count - 1, 0, -1):
            semi[node] = min(semi[lowest_above(source, node + 1)] for source in self._predecessors[node])
            waiting[semi[node]].append(node)
            parent = self._parents[node]
            while waiting[parent]:
                other = lowest_above(dominated := waiting[parent].pop(), node)
                immediate[dominated] = other if semi[other] < semi[dominated] else parent
        for node in range(1, count):
            if immediate[node] != semi[node]:
                immediate[node] = immediate[immediate[node]]
        self._immediate = immediate

    def _number_subtrees(self) -> None:
        """Gives the nodes that each one dominates a range of places, so that `dominates` takes constant time."""
        count = len(self._nodes)
        self._sizes, self._places, next_free = [1] * count, [0] * count, [1] * count
        for node in range(count - 1, 0, -1):
            self._sizes[self._immediate[node]] += self._sizes[node]
        for node in range(1, count):
            self._places[node] = place = next_free[self._immediate[node]]
            next_free[self._immediate[node]] += self._sizes[node]
            next_free[node] = place + 1

    def is_reachable(self, node: Node) -> bool:
        return node in self._numbers

    def immediate(self, node: Node) -> Node:
        """The immediate dominator of a reachable node. The entry is its own."""
        return self._nodes[self._immediate[self._numbers[node]]]

    def dominates(self, above: Node, below: Node) -> bool:
        """Every node dominates an unreachable one."""
        if below not in self._numbers or above not in self._numbers:
            return below not in self._numbers
        top, bottom = self._numbers[above], self._numbers[below]
        return 0 <= self._places[bottom] - self._places[top] < self._sizes[top]
