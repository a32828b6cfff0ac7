"""Which commit groups of async copies each wait completes. It raises no findings: the editor shows it as a hint."""

from __future__ import annotations

from operator import or_
from typing import Any, NamedTuple

from nvvm_lsp.checks.flow import Step, Visit, flow_of, in_order
from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.dialects.effects import Awaits, Commits
from nvvm_lsp.ir.operations import Operation

_DEEPEST = 16  # a wait that allows more groups gets no answer
_MOST_COMMITS = 4  # that may have made one group
# The commits that may have made the newest group, the one before it, and so on.
_History = tuple[frozenset[Operation | str], ...]
_NO_GROUP, _UNKNOWN = frozenset[Operation | str](["no group"]), frozenset[Operation | str](["unknown"])


class Waited(NamedTuple):
    """Each list holds commits, of which the path decides which ones ran."""

    newest_complete: list[Operation]  # all groups before it are complete too
    in_flight: list[Operation]


@query
def waited_groups(function: Function) -> dict[Operation, Waited]:
    """What each wait completes. A wait is left out if a caller or an unknown op may have committed its group."""
    flow = flow_of(function)
    waits = flow.steps(Awaits, lambda wait: wait.queue == "cp.async" and 0 <= wait.groups <= _DEEPEST)
    depth = max((wait.effect.groups for wait in waits), default=0) + 1
    events: dict[Visit, list[Step[Any]]] = {}
    commits = flow.steps(Commits, lambda commit: commit.queue == "cp.async")
    for step in sorted([*waits, *commits, *flow.unknown], key=in_order):
        events.setdefault(step.visit, []).append(step)
    histories: dict[Operation, _History] = {}

    def transfer(visit: Visit, history: _History) -> _History:
        history = tuple(_UNKNOWN if len(group) > _MOST_COMMITS or group > _UNKNOWN else group for group in history)
        for step in events.get(visit, ()):
            if isinstance(step.effect, Awaits):
                histories[step.op] = _joined(history, histories.get(step.op, history))
            elif isinstance(step.effect, Commits):
                history = (frozenset([step.op]), *history[:-1])
            else:
                history = (_UNKNOWN,) * depth
        return history

    flow.solve((_NO_GROUP if function.is_kernel else _UNKNOWN,) * depth, transfer, _joined)
    allowed = {wait.op: wait.effect.groups for wait in waits}
    return {
        op: Waited(_commits(histories[op][groups:][:1]), _commits(histories[op][:groups]))
        for op, groups in allowed.items()
        if not any(group >= _UNKNOWN for group in histories[op][: groups + 1])
    }


def _joined(one: _History, other: _History) -> _History:
    return tuple(map(or_, one, other))


def _commits(groups: _History) -> list[Operation]:
    return [op for group in groups for op in group if isinstance(op, Operation)]
