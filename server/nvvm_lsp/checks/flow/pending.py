"""Which started things are still unfinished at an op: copies, writes that no barrier has published, and the like.

Where paths meet, what has finished on any of them counts as finished. So a thing is pending only if no path from
its start finishes it, and conditions that we cannot relate never make a false alarm.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import or_
from typing import NamedTuple

from nvvm_lsp.checks.flow.graph import Graph
from nvvm_lsp.checks.flow.nodes import Node, Work
from nvvm_lsp.ir.operations import Operation

_ENTRY = 1  # the bit of the function's own start
_OLDEST_GROUP = 16  # a wait that allows more groups is taken to allow this many
_EVENTS_A_STEP = 500
_CANDIDATES = 8  # how many pending things one op is compared with, which keeps the cost linear


class Effect(NamedTuple):
    """What an op does, in this order."""

    starts: bool = False
    commits: bool = False  # closes a group of all that has started
    allows: int | None = None  # finishes all groups but this many of the newest
    finishes_all: bool = False


START, COMMIT, FINISH_ALL = Effect(starts=True), Effect(commits=True), Effect(finishes_all=True)


def waiting(groups: int) -> Effect:
    return Effect(allows=groups) if groups >= 0 else FINISH_ALL


# Sets of things as bits: started, finished, then those that have seen at least 1, 2, ... commits.
_State = tuple[int, ...]


class Pending:
    """An unknown op finishes everything.

    Of an op that starts again in a loop, it follows the oldest start, or with `newest` the latest.
    """

    def __init__(self, graph: Graph, effects: dict[Operation, Effect], *, newest: bool = False) -> None:
        self._graph, self._newest = graph, newest
        self._effects = effects | dict.fromkeys(graph.unknown, FINISH_ALL)
        self._starters = graph.in_order([op for op, effect in effects.items() if effect.starts])
        self._numbers = {op: number for number, op in enumerate(self._starters, 1)}
        self._first: dict[Operation, _State] = {}
        self._last: dict[Operation, _State] = {}

    def watch(self, ops: Iterable[Operation]) -> Work[Pending]:
        """Finds the state just before each of the ops."""
        watched = set(ops)
        yield None
        events = self._graph.by_node(watched | self._effects.keys())
        depth = min(max((effect.allows or 0 for effect in set(self._effects.values())), default=0), _OLDEST_GROUP)
        yield None

        def transfer(node: Node, state: _State) -> Work[_State]:
            for done, op in enumerate(events.get(node, ()), 1):
                if op in watched:
                    self._last[op] = state
                    self._first.setdefault(op, state)
                if effect := self._effects.get(op):
                    state = self._after(op, effect, state)
                if done % _EVENTS_A_STEP == 0:
                    yield None
            return state

        yield from self._graph.solve((_ENTRY, 0, *[0] * (depth + 1)), transfer, lambda a, b: tuple(map(or_, a, b)))
        return self

    def _after(self, op: Operation, effect: Effect, state: _State) -> _State:
        starts, commits, allows, finishes_all = effect
        if starts:
            bit = 1 << self._numbers[op]
            rest = [things & ~bit for things in state[1:]] if self._newest else state[1:]
            state = (state[0] | bit, *rest)
        if commits:
            state = (state[0], state[1], state[0], *state[2:-1])
        if allows is not None or finishes_all:
            finished = state[0] if allows is None else state[min(2 + allows, len(state) - 1)]
            state = (state[0], state[1] | finished, *state[2:])
        return state

    def bits(self, starters: Iterable[Operation]) -> int:
        return sum(1 << self._numbers[op] for op in starters)

    def any_at(self, op: Operation) -> bool:
        first = self._first[op]
        return first[0] & ~first[1] > _ENTRY

    def at(self, op: Operation, among: int = -1) -> Iterator[Operation]:
        """The latest few of the ops whose things are pending there."""
        things = self._first[op][0] & ~self._first[op][1] & among & ~_ENTRY
        for _ in range(_CANDIDATES if things else 0):
            number = things.bit_length() - 1
            if self.holds(starter := self._starters[number - 1], op):
                yield starter
            if not (things := things ^ 1 << number):
                return

    def holds(self, starter: Operation, op: Operation) -> bool:
        """Whether it is pending whenever the op runs, or in a first pass that the op is certainly part of."""
        first, last, number = self._first[op], self._last[op], self._numbers[starter]
        if (last[0] & ~last[1]) >> number & 1:
            return True
        return bool((first[0] & ~first[1]) >> number & 1) and self._graph.runs_in_every_pass(op, starter)

    def none_finished(self, op: Operation, things: int) -> bool:
        return not (self._first if self._graph.runs_in_every_pass(op) else self._last)[op][1] & things

    def nothing_finished_since_entry(self, op: Operation) -> bool:
        return self.none_finished(op, _ENTRY)

    def is_committed(self, starter: Operation, op: Operation) -> bool:
        return bool(self._first[op][2] >> self._numbers[starter] & 1)
