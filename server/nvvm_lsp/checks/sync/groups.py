"""Work that runs in the background in commit groups, and why a use of it comes too early."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any, TypeVar

from nvvm_lsp.checks.flow import Flow, Pending, Step, Steps, in_order
from nvvm_lsp.checks.function import note
from nvvm_lsp.dialects.effects import Awaits, Commits, Queue, Starts
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.wording import counted

T = TypeVar("T")


class Groups(Pending[T]):
    """What is in flight in one queue at each of the `uses`."""

    def __init__(self, flow: Flow, queue: Queue, starts: list[Step[T]], uses: Steps, ends: Steps = ()) -> None:
        self._function, self._noun = flow.function, "wgmma" if queue == "wgmma" else "copy"
        self.commits = flow.steps(Commits, lambda commit: commit.queue == queue)
        self.waits = flow.steps(Awaits, lambda wait: wait.queue == queue)
        counts = {wait: wait.effect.groups for wait in self.waits}
        super().__init__(flow, starts, [*uses, *self.waits], ends, self.commits, counts)

    def cause(self, start: Step[T], use: Step[Any]) -> tuple[str, list[Related]]:
        """What is missing between a start and a use at which it is still in flight."""
        advice, related = self._function.find(start.op, Starts), [note(start.op, f"the {self._noun}")]
        assert advice is not None
        commit = _between(self.commits, start, use)[:1] if self.commits_since(start, use) else []
        wait = _between(self.waits, (commit or [start])[0], use)[-1:]
        awaiting = next((one.op.name for one in self.waits if one.op.name != start.op.name), advice.wait)
        if not commit:
            related += [note(one.op, "this waits only for committed groups") for one in wait]
            way_out = f"`{advice.commit}` " + ("before the wait" if wait else f"and `{awaiting}`")
            return f"it is in no group yet, so no wait covers it; add {way_out}", related
        related += [note(one.op, "its group is committed here") for one in commit if one.op is not start.op]
        if not wait:
            return f"nothing has waited for its group; add `{awaiting}`", related
        op, name, allowed = wait[0].op, wait[0].effect.name, counted(wait[0].effect.groups, "group")
        newer = max(self.commits_since(start, wait[0]) - 1, 0)
        way_out = f"give it `{name} = 0`" if op is start.op else f"lower its count to {newer}"
        cause = f"the wait leaves the newest {allowed} in flight, and that includes the {self._noun}'s; {way_out}"
        return cause, [*related, note(op, f"this count leaves {allowed} in flight", name)]


def _between(steps: list[Step[Any]], first: Step[Any], last: Step[Any]) -> list[Step[Any]]:
    """The first and the last of the steps from one step up to another."""
    low, high = (bisect_left(steps, end.position, key=in_order) for end in (first, last))
    return [steps[low], steps[high - 1]] if low < high else []
