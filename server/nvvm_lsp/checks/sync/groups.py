"""Work that runs in the background in commit groups, and why a use of it comes too early."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import Flow, Step, in_order
from nvvm_lsp.checks.function import note
from nvvm_lsp.dialects.effects import (
    Awaits,
    Commits,
    Queue,
    Starts,
)
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.wording import counted


def in_flight(
    flow: Flow, queue: Queue, starts: list[Step[Any]], uses: list[Step[Any]], ends: Iterable[Step[Any]] = ()
) -> Pending[Any]:
    waits = waits_of(flow, queue)
    return Pending(
        flow, starts, [*uses, *waits], ends, commits_of(flow, queue), {wait: wait.effect.groups for wait in waits}
    )


def commits_of(flow: Flow, queue: Queue) -> list[Step[Commits]]:
    return [step for step in flow.steps(Commits) if step.effect.queue == queue]


def waits_of(flow: Flow, queue: Queue) -> list[Step[Awaits]]:
    return [step for step in flow.steps(Awaits) if step.effect.queue == queue]


class Explainer:
    """Says what is missing between a start and a use that it is still in flight at."""

    def __init__(self, flow: Flow, queue: Queue, pending: Pending[Any], noun: str) -> None:
        self._flow, self._pending, self._noun = flow, pending, noun
        self._commits, self._waits = commits_of(flow, queue), waits_of(flow, queue)

    def cause(self, start: Step[Any], use: Step[Any]) -> tuple[str, list[Related]]:
        advice = self._flow.function.find(start.op, Starts)
        assert advice is not None
        related = [note(start.op, f"the {self._noun}")]
        commit = _between(self._commits, start, use)[:1] if self._pending.commits_since(start, use) else []
        wait = _between(self._waits, (commit or [start])[0], use)[-1:]
        committing = (
            self._commits[0].op.name if self._commits and self._commits[0].op is not start.op else advice.commit
        )
        awaiting = self._waits[0].op.name if self._waits else advice.wait
        if not commit:
            related += [note(one.op, "this waits only for committed groups") for one in wait]
            way_out = f"`{committing}` before the wait" if wait else f"`{committing}` and `{awaiting}`"
            return f"it is in no group yet, so no wait covers it; add {way_out}", related
        related += [note(one.op, "its group is committed here") for one in commit if one.op is not start.op]
        if not wait:
            return f"nothing has waited for its group; add `{awaiting}`", related
        op, count, allowed = wait[0].op, wait[0].effect.name, counted(wait[0].effect.groups, "group")
        newer = self._pending.commits_since(start, wait[0]) - 1 if op is not start.op else 0
        related.append(note(op, f"this count leaves {allowed} in flight", count))
        way_out = f"lower its count to {max(newer, 0)}" if op is not start.op else f"give it `{count} = 0`"
        return (
            f"the wait leaves the newest {allowed} in flight, and that includes the {self._noun}'s; {way_out}",
            related,
        )


def _between(steps: list[Step[Any]], first: Step[Any], last: Step[Any]) -> list[Step[Any]]:
    """The first and the last of the steps from one step up to another."""
    low, high = (bisect_left(steps, end.position, key=in_order) for end in (first, last))
    return [steps[low], steps[high - 1]] if low < high else []
