"""The passes of a function's loops, and the visits that they pay to its nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from nvvm_lsp.checks.flow.nodes import Loop, Node
from nvvm_lsp.checks.flow.sums import Sum
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import Record, field

Fact = TypeVar("Fact")


class Pass(Record, frozen=False):
    """One time through a loop, or through the whole function."""

    loop: Loop | None = None
    outer: Pass | None = None
    number: int | None = 0  # None stands for all the passes that are not looked at one by one
    is_sure: bool = True  # whether it runs whenever the loops around it are entered
    counter: Sum = Sum()  # `number`, or a symbol in its place
    follows_last: bool = True  # whether the pass before it is the one that was unrolled before it
    visits: dict[Node, Visit] = field(default_factory=dict)
    ends: dict[Loop, Pass] = field(default_factory=dict)  # for each inner loop, the pass that leaves it

    @property
    def repeats(self) -> bool:
        """Whether it stands for many."""
        return self.number is None or (self.outer is not None and self.outer.repeats)

    def current(self, loop: Loop | None) -> Pass:
        """The pass of that loop whose values are seen from this one."""
        around: Pass | None = self
        while around is not None and around.loop is not loop:
            around = around.outer
        if around is not None or loop is None:
            return around or self
        outer = self.current(loop.parent)
        return outer.ends.setdefault(loop, Pass(loop, outer, None, False, follows_last=False))


class Reach(NamedTuple):
    """Which threads get to a place. An open condition is one that the IR does not settle."""

    threads: int  # as bits; no others get there
    conditions: frozenset[object] = frozenset()  # the open ones
    uniform: bool = True  # whether each open condition is the same for all threads
    doubt: Pass | None = None  # set under an open condition that may hold only in other passes than this
    split: Operation | None = None  # the last branch that sent some threads elsewhere
    finished: int = 0  # the threads that have nothing left to do but return
    returned: int = 0  # those of them that took an early return, and did not merely skip the body of an `if` or a loop


class Visit(Record, frozen=False):
    node: Node
    pass_: Pass
    reach: Reach
    sources: list[Visit]
    rank: int  # in the order of all visits
    start: int  # how many ops the visits before it have
    successors: list[Visit] = field(default_factory=list)


Instance = tuple[Value, Pass]  # a value in the pass that defines it


class Tracer(Generic[Fact]):
    """Derives a fact about a value from the facts about its inputs, without recursion: chains can be very long."""

    def __init__(
        self, inputs: Callable[[Instance], list[Instance | None]], derive: Callable[[Instance, list[Fact]], Fact]
    ) -> None:
        """`derive` gets no facts at all where an input is None or the value depends on itself."""
        self._inputs, self._derive = inputs, derive
        self._facts: dict[object, Fact] = {}

    def trace(self, instance: Instance) -> Fact:
        facts = self._facts
        if (known_fact := facts.get(_key(instance))) is not None:
            return known_fact
        stack, opened = [instance], dict[object, list[Instance | None]]()
        while stack:
            if (key := _key(stack[-1])) in facts:
                stack.pop()
            elif key in opened:
                known = [facts[of] for one in opened[key] if one and (of := _key(one)) in facts]
                facts[key] = self._derive(stack.pop(), known if len(known) == len(opened[key]) else [])
            else:
                opened[key] = inputs = self._inputs(stack[-1])
                stack += [one for one in inputs if one and _key(one) not in opened]
        return facts[_key(instance)]


def _key(instance: Instance) -> object:
    value, pass_ = instance
    return value.owner, value.binding.hole, value.number, pass_
