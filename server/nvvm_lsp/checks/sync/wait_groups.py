"""Which commit groups of async copies each wait completes. It raises no findings: the editor shows it as a hint."""

from __future__ import annotations

from operator import or_

from nvvm_lsp.checks.flow.facts import flow_of
from nvvm_lsp.checks.flow.nodes import Node, Work
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.checks.sync.vocabulary import COPY_COMMITS, COPY_WAITS, groups_allowed
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record

_DEEPEST = 16  # a wait that allows more groups gets no answer
_MOST_COMMITS = 4  # that may have made one group
_EVENTS_A_STEP = 500
# The commits that may have made the newest group, the one before it, and so on.
_History = tuple[frozenset[Operation | str], ...]
_NO_GROUP, _UNKNOWN = frozenset[Operation | str](["no group"]), frozenset[Operation | str](["unknown"])


class Waited(Record):
    """Each list holds commits, of which the path decides which ones ran."""

    newest_complete: list[Operation]  # all groups before it are complete too
    in_flight: list[Operation]


def waited_groups(function: Function) -> Work[dict[Operation, Waited]]:
    """Without the waits where a caller or an unknown op may have committed the group in question."""
    flow = yield from flow_of(function)
    if flow is None:
        return {}
    graph = flow.graph
    waits = {op: groups_allowed(op) for op in flow.named(COPY_WAITS) if 0 <= groups_allowed(op) <= _DEEPEST}
    depth = max(waits.values(), default=0) + 1
    events = graph.by_node([*waits, *flow.named(COPY_COMMITS), *graph.unknown])
    histories: dict[Operation, _History] = {}

    def transfer(node: Node, history: _History) -> Work[_History]:
        history = tuple(_UNKNOWN if len(group) > _MOST_COMMITS or group > _UNKNOWN else group for group in history)
        for done, op in enumerate(events.get(node, ()), 1):
            if op in waits:
                histories[op] = history
            elif op.name in COPY_COMMITS and op.statement.is_valid:
                history = (frozenset([op]), *history[:-1])
            else:
                history = (_UNKNOWN,) * depth
            if done % _EVENTS_A_STEP == 0:
                yield None
        return history

    start = (_NO_GROUP if flow.is_kernel else _UNKNOWN,) * depth
    yield from graph.solve(start, transfer, lambda one, other: tuple(map(or_, one, other)))

    def commits(groups: _History) -> list[Operation]:
        return graph.in_order({op for group in groups for op in group if isinstance(op, Operation)})

    return {
        wait: Waited(commits(history[waits[wait] :][:1]), commits(history[: waits[wait]]))
        for wait, history in histories.items()
        if not any(group >= _UNKNOWN for group in history[: waits[wait] + 1])
    }
