"""Which started things are still unfinished at a step: copies, writes that no barrier has published, and the like.

Where paths meet, what has finished on any of them counts as finished. So a thing is pending only if no path from
its start finishes it, and conditions that we cannot relate never make a false alarm.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from operator import or_
from typing import Any, Generic, TypeVar

from nvvm_lsp.checks.flow.passes import Visit
from nvvm_lsp.checks.flow.steps import Flow, Step, Steps

T = TypeVar("T")
_ENTRY = 1  # the bit of the function's own start
_OLDEST_GROUP = 16  # a wait that allows more groups is taken to allow this many
_CANDIDATES = 8  # a step is compared with this many of the oldest and of the newest things, which keeps the cost linear
_WATCH, _START, _COMMIT, _WAIT, _FINISH = range(5)  # the order in which they count, where one op does several
_State = tuple[int, ...]  # sets of things as bits: started, finished, then those that have seen 1, 2, ... commits


class Pending(Generic[T]):
    def __init__(
        self,
        flow: Flow,
        starts: list[Step[T]],
        watched: Steps,
        ends: Steps = (),
        commits: Steps = (),
        waits: Mapping[Step[Any], int] | None = None,
    ) -> None:
        """Finds the state just before each watched step.

        `ends` finish everything, as does any unknown op. A commit closes a group of all that has started, and a wait
        finishes all groups but its number of the newest.
        """
        self.starts, self._numbers = starts, {step: number for number, step in enumerate(starts, 1)}
        self._states: dict[int, _State] = {}
        waits = waits or {}
        self._events: dict[Visit, list[tuple[int, int, int]]] = {}
        for kind, steps in enumerate((watched, starts, commits, waits, [*ends, *flow.unknown])):
            for step in steps:
                number = self._numbers[step] if kind == _START else waits[step] if kind == _WAIT else 0
                self._events.setdefault(step.visit, []).append((step.position, kind, number))
        for events in self._events.values():
            events.sort()
        depth = min(max([0, *waits.values()]), _OLDEST_GROUP)
        flow.solve((_ENTRY, 0, *[0] * (depth + 1)), self._transfer, lambda one, other: tuple(map(or_, one, other)))

    def _transfer(self, visit: Visit, state: _State) -> _State:
        for position, kind, number in self._events.get(visit, ()):
            if kind == _WATCH:
                self._states[position] = state
            elif kind == _START:  # in a loop that stays one, only the latest start is followed
                rest = [things & ~(1 << number) for things in state[1:]] if state[0] >> number & 1 else state[1:]
                state = (state[0] | 1 << number, *rest)
            elif kind == _COMMIT:
                state = (state[0], state[1], state[0], *state[2:-1])
            else:
                finished = state[0] if kind == _FINISH or number < 0 else state[min(2 + number, len(state) - 1)]
                state = (state[0], state[1] | finished, *state[2:])
        return state

    def bits(self, starts: Iterable[Step[T]]) -> int:
        return sum(1 << self._numbers[step] for step in starts)

    def bits_at(self, step: Step[Any]) -> int:
        """The things that are pending at a step. A step that stands for many passes has none: its addresses vary."""
        state = self._states[step.position]
        return 0 if step.visit.pass_.repeats else state[0] & ~state[1] & ~_ENTRY

    def at(self, step: Step[Any], among: int = -1) -> list[Step[T]]:
        """The oldest and the newest of the pending starts that can be in one run with the step, in order."""
        things, numbers = self.bits_at(step) & among, set[int]()
        while things and len(numbers) < 2 * _CANDIDATES:
            oldest, newest = (things & -things).bit_length() - 1, things.bit_length() - 1
            numbers |= {oldest, newest}
            things &= ~(1 << oldest | 1 << newest)
        return [start for number in sorted(numbers) if (start := self.starts[number - 1]).goes_with(step)]

    def none_finished(self, step: Step[Any], things: int = _ENTRY) -> bool:
        """Whether none of the things has finished; by default, whether nothing has since the function began."""
        return not self._states[step.position][1] & things

    def commits_since(self, start: Step[T], step: Step[Any]) -> int:
        """It counts no further than one more than the largest wait allows."""
        return sum(things >> self._numbers[start] & 1 for things in self._states[step.position][2:])
