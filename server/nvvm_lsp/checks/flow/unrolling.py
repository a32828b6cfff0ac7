"""Walks a function as a block would run it, and unrolls its loops on the way.

A loop whose passes the IR decides is unrolled for its first few and its last; any other for its first two. One more
copy, which stays a loop, stands for all other passes. Branches that no thread takes are left out.
"""

from __future__ import annotations

from nvvm_lsp.checks.flow.nodes import COUNTED_LOOPS, Loop, Node
from nvvm_lsp.checks.flow.passes import Pass, Reach, Visit
from nvvm_lsp.checks.flow.reach import after_branch, loop_test, opened
from nvvm_lsp.checks.flow.sums import Sum, unknown
from nvvm_lsp.checks.flow.thread_block import members
from nvvm_lsp.checks.flow.uniformity import deciding_values
from nvvm_lsp.checks.flow.values import Values
from nvvm_lsp.dialects.effects import Computes

_SURE_PASSES, _OPEN_PASSES, _LAST_PASSES = 8, 2, 3


class Unrolling:
    def __init__(self, values: Values) -> None:
        self._values, self._graph = values, values.graph
        self.visits: list[Visit] = []  # each after all that lead to it, but for the ways back in the loops that stay
        self._arrivals: dict[Node, list[tuple[Visit, Reach]]] = {}
        self._ops = self._budget = 0
        self._add(self._graph.entry, values.whole, Reach(values.block.everyone), [])
        self._walk(self._graph.nodes[1:], values.whole)

    def _walk(self, nodes: list[Node], pass_: Pass) -> None:
        for node in filter(self._arrivals.__contains__, nodes):
            if node.loop is pass_.loop:
                self._visit(node, pass_)
            elif node.loop and node.is_header and node.loop.parent is pass_.loop:
                self._unroll(node.loop, pass_)

    def _visit(self, node: Node, pass_: Pass) -> None:
        arrivals = self._arrivals.pop(node)
        self._add(
            node, pass_, self._joined(node, pass_, [reach for _, reach in arrivals]), [one for one, _ in arrivals]
        )

    def _joined(self, node: Node, pass_: Pass, reaches: list[Reach]) -> Reach:
        is_join = len(node.predecessors) > 1 or node.predecessors[0].loop is not node.loop
        above = self._graph.rejoined_at(node) if is_join else None
        if above is None and len(reaches) == 1:
            return reaches[0]
        threads = 0
        for reach in reaches:
            threads |= reach.threads
        if above is not None:
            return pass_.visits[above].reach._replace(threads=threads)
        common = frozenset.intersection(*(reach.conditions for reach in reaches))
        joined = reaches[0]._replace(threads=threads, conditions=common, doubt=pass_ if pass_.loop else None)
        return joined if all(one.conditions == common for one in reaches) else opened(joined, object(), uniform=False)

    def _add(self, node: Node, pass_: Pass, reach: Reach, sources: list[Visit]) -> None:
        pass_.visits[node] = visit = Visit(node, pass_, reach, sources, len(self.visits), self._ops)
        self.visits.append(visit)
        self._ops += len(node.ops) + 1
        for source in sources:
            source.successors.append(visit)
        for target in node.successors:
            if found := after_branch(self._values, reach, target, target.way, pass_) if target.way else reach:
                self._arrivals.setdefault(target, []).append((visit, found))

    def _unroll(self, loop: Loop, outer: Pass) -> None:
        header, size = loop.header, sum(len(node.ops) + 1 for node in loop.nodes)
        if outer.loop is None:  # shared with the loops inside it, so the work stays in step with the function
            self._budget = self._ops + min(3 * size + 1000, 40 * size)
        conditions = self._arrivals[header][0][1].conditions
        number, end, has_skipped, follows_last = 0, _SURE_PASSES, False, True
        while header in self._arrivals:
            is_sure = number == 0 or all(reach.conditions == conditions for _, reach in self._arrivals[header])
            has_room = self._ops + size <= self._budget + 2 * size * has_skipped
            if number < (end if is_sure else _OPEN_PASSES) and has_room:
                self._walk(loop.nodes, Pass(loop, outer, number, is_sure and outer.is_sure, Sum(number), follows_last))
                number, follows_last = number + 1, True
                continue
            rest = Pass(loop, outer, None, False, unknown(None), follows_last=False)
            self._walk(loop.nodes, rest)
            again = [latch for latch, _ in self._arrivals.pop(header, ())]
            for latch in again:
                latch.successors.append(rest.visits[header])
            last = self._pass_near_end(loop, rest) if again and is_sure and not has_skipped else 0
            if last > number > 0:
                self._arrivals[loop.exits[0]] = [
                    one for one in self._arrivals[loop.exits[0]] if one[0].pass_ is not rest
                ]
                self._arrivals[header] = [(latch, rest.visits[header].reach) for latch in again[:1]]
                number, end, has_skipped, follows_last = last, last + _LAST_PASSES, True, False
        leaving = {visit.pass_ for target in loop.exits for visit, _ in self._arrivals.get(target, ())}
        if len(leaving) == 1 and (only := leaving.pop()).loop is loop:
            outer.ends[loop] = only

    def _pass_near_end(self, loop: Loop, rest: Pass) -> int:
        """A late pass before which no thread leaves; 0 unless the one way out compares a counter with a known end."""
        if len(loop.exits) != 1:
            return 0
        way, test = loop.exits[0].way, loop.exits[0].predecessors[0]
        if way is None or test not in rest.visits or rest.visits[test].reach != rest.visits[loop.header].reach:
            return 0
        condition = next(iter(deciding_values(way.branch)), None)
        if way.branch.name in COUNTED_LOOPS:
            left, right = loop_test(self._values, way.branch, rest)[0]
        elif condition and self._values.function.find(op := condition.defined_by, Computes) == Computes("icmp") and op:
            left, right = (self._values.operand(op, operand, rest) for operand in op.statement.operands)
        else:
            return 0
        gap = right - left
        if [symbol for symbol, _ in gap.unknown] != [rest.counter.terms[0][0]]:
            return 0
        known, threads = gap.known, members(rest.visits[test].reach.threads)
        return min((-known[thread % len(known)] // gap.unknown[0][1] for thread in threads), default=0) - 1
