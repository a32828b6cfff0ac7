"""What the rules ask about a function's run: its steps in order, and the threads, values and addresses of each."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

from nvvm_lsp.checks.flow.addresses import Address, Addresses
from nvvm_lsp.checks.flow.nodes import Node
from nvvm_lsp.checks.flow.passes import Reach, Visit
from nvvm_lsp.checks.flow.reach import under_condition
from nvvm_lsp.checks.flow.sums import Sum
from nvvm_lsp.checks.flow.thread_block import members
from nvvm_lsp.checks.flow.unrolling import Unrolling
from nvvm_lsp.checks.flow.values import values_of
from nvvm_lsp.checks.function import Found, Function, query
from nvvm_lsp.dialects.effects import Unknown
from nvvm_lsp.ir.dominance import Dominators
from nvvm_lsp.ir.findings import Finding, Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement

E = TypeVar("E", covariant=True)
T = TypeVar("T")
in_order = attrgetter("position")


class Step(Generic[E], Record, eq=False):
    """One effect or limit of an op, in one pass of the loops around it."""

    op: Operation
    effect: E
    visit: Visit
    position: int  # the same for all steps of the op in that pass
    reach: Reach

    @property
    def is_sure(self) -> bool:
        """Whether this very pass runs the op, given that the op is not dead code."""
        return self.visit.pass_.is_sure and self.reach.doubt is None

    def report(self, rule: Rule, message: str, *related: Related) -> tuple[Operation, Finding]:
        """A finding at the operand that the effect names, or else at the op's name."""
        return self.op, rule.at(self.op.statement.span_of(getattr(self.effect, "name", "")), message, related=related)

    def goes_with(self, other: Step[Any]) -> bool:
        """Whether some run has both steps, given that neither op is dead code and that a loop can run twice."""
        one, two = self.reach, other.reach
        is_related = one.conditions <= two.conditions or two.conditions <= one.conditions
        is_trusted = one.doubt is two.doubt or self.visit.pass_ is other.visit.pass_
        return is_related and is_trusted and bool(one.threads and two.threads)


Steps = Iterable[Step[Any]]


class Flow:
    def __init__(self, function: Function) -> None:
        self.function, self.values, self.addresses = function, values_of(function), Addresses(function)
        self.rough_addresses = Addresses(function, is_rough=True)
        self.graph, self.block = self.values.graph, self.values.block
        self.visits = Unrolling(self.values).visits
        self._steps: dict[type, list[Step[Any]]] = {}
        self._visits_of: dict[Node, list[Visit]] = {}
        for visit in self.visits:
            self._visits_of.setdefault(visit.node, []).append(visit)

    def steps(self, kind: type[T], where: Callable[[T], object] | None = None) -> list[Step[T]]:
        """The steps with an effect or limit of that class, in order. An op that never runs has none."""
        if kind not in self._steps:
            self._steps[kind] = self.steps_of(self.function.declaring(kind))
        return [step for step in self._steps[kind] if where is None or where(step.effect)]

    def steps_of(self, declared: Iterable[tuple[Operation, T]]) -> list[Step[T]]:
        found, node_of, positions = [], self.graph.node_of, self.graph.position_in_node
        for op, effect in declared:
            predicate = op.statement.operand_groups.get("predicate")
            for visit in self._visits_of.get(node_of[op], ()) if op in node_of else ():
                reach: Reach | None = visit.reach
                if predicate:
                    reach = under_condition(self.values, visit.reach, op, op.value(predicate[0]), True, visit.pass_)
                if reach:
                    found.append(Step(op, effect, visit, visit.start + positions[op], reach))
        return sorted(found, key=in_order)

    @cached_property
    def unknown(self) -> list[Step[Unknown]]:
        """The steps that may do anything."""
        return self.steps_of([*self.function.declaring(Unknown), *((op, Unknown()) for op in self.graph.unknown)])

    @property
    def sees_everything(self) -> bool:
        """Whether its own steps are all that a block does."""
        return self.function.is_kernel and self.graph.is_whole and not self.unknown

    def operand(self, step: Step[Any], name: str) -> Sum:
        return self.values.operand(step.op, name, step.visit.pass_)

    def constant(self, step: Step[Any], given: str | int | None) -> int | None:
        """A number as it is, or the operand of that name where it is known, and equal in all threads that get here."""
        if not isinstance(given, str):
            return given
        found = self.operand(step, given)
        if found.terms and self.block.is_exact and (numbers := found.numbers):
            distinct = {numbers[thread] for thread in members(step.reach.threads)}
            return distinct.pop() if len(distinct) == 1 else None
        return found.exact

    def address(self, step: Step[Any], name: str, indices: str = "") -> Address | None:
        return self.addresses.operand(step.op, name, indices, step.visit.pass_)

    def certain_threads(self, step: Step[Any]) -> int:
        """The threads that exist in every launch, and run the step whenever any thread does."""
        return step.reach.threads if self.function.is_kernel and self.block.is_exact and step.reach.uniform else 0

    def all_threads_agree(self, steps: Steps) -> bool:
        """Whether each of the steps runs in all threads of the block or in none."""
        everyone = self.block.everyone
        return all(step.reach.uniform and step.reach.threads == everyone for step in steps)

    @cached_property
    def _dominators(self) -> Dominators[Visit]:
        return Dominators(self.visits[0], lambda visit: visit.successors)

    def always_before(self, earlier: Step[Any], later: Step[Any]) -> bool:
        return earlier.position < later.position and self._dominators.dominates(earlier.visit, later.visit)

    def solve(self, start: T, transfer: Callable[[Visit, T], T], join: Callable[[T, T], T]) -> None:
        """Carries a state forwards through the visits until it no longer changes."""
        states, queue, queued = {self.visits[0]: start}, [0], {0}
        while queue:
            visit = self.visits[heapq.heappop(queue)]
            queued.remove(visit.rank)
            state = transfer(visit, states[visit])
            for successor in visit.successors:
                joined = join(states[successor], state) if successor in states else state
                if successor not in states or joined != states[successor]:
                    states[successor] = joined
                    if successor.rank not in queued:
                        queued.add(successor.rank)
                        heapq.heappush(queue, successor.rank)


flow_of = query(Flow)


def steps_in(function: Function, kind: type[T], where: Callable[[Statement, T], object] | None = None) -> list[Step[T]]:
    """As `Flow.steps`, but a function without such an op is not walked."""
    declared = function.declaring(kind, where)
    return flow_of(function).steps_of(declared) if declared else []


def proven(steps: Iterable[Step[T]], check: Callable[[Step[T]], Findings]) -> Found:
    """The first finding on each op's effect, if it is in a pass that surely runs the op, or if every pass has one."""
    by_effect: dict[object, list[Step[T]]] = {}
    for step in steps:
        if step.visit.pass_.loop:
            by_effect.setdefault((step.op, id(step.effect)), []).append(step)
        elif finding := next(check(step), None):  # its only step
            yield step.op, finding
    for own in by_effect.values():
        yield from _first_proven(own, check)


def _first_proven(steps: list[Step[T]], check: Callable[[Step[T]], Findings]) -> Found:
    first, has_passed = None, False
    for step in steps:
        if step.is_sure or not has_passed:
            finding = next(check(step), None)
            if finding and step.is_sure:
                yield step.op, finding
                return
            first, has_passed = first or finding, has_passed or finding is None
    if first and not has_passed:
        yield steps[0].op, first
