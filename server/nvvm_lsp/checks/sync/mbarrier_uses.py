"""Which mbarrier each step of a function names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.flow import Flow, Step, Sum, flow_of, pattern_of, users_of
from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.dialects.effects import OnMbarrier, Touches

T = TypeVar("T")


class Barriers(NamedTuple):
    """The mbarriers in one buffer. A place is a byte offset into it."""

    buffer: Buffer
    offsets: dict[Step[OnMbarrier], Sum]  # in order
    by_place: dict[int, dict[Step[OnMbarrier], int]]  # the steps that certainly name it, each with the threads that do
    untraced: list[Step[OnMbarrier]]  # these may name any place
    is_private: bool  # only these steps, in this block, can have touched them


@query
def mbarriers_of(function: Function) -> list[Barriers]:
    if not function.has(OnMbarrier):
        return []
    flow = flow_of(function)
    steps, offsets = flow.steps(OnMbarrier), dict[Buffer, dict[Step[OnMbarrier], Sum]]()
    is_closed = flow.sees_everything and not any(step.effect.multicast for step in steps)
    for step in steps:
        address = flow.address(step, step.effect.name, step.effect.indices)
        is_closed &= address is not None and address.buffer.is_known
        if address:
            offsets.setdefault(address.buffer, {})[step] = address.offset
    return [_sorted(flow, buffer, own, is_closed=is_closed) for buffer, own in offsets.items()]


def _sorted(flow: Flow, buffer: Buffer, offsets: dict[Step[OnMbarrier], Sum], *, is_closed: bool) -> Barriers:
    by_place, untraced = dict[int, dict[Step[OnMbarrier], int]](), []
    for step, offset in offsets.items():
        if offset.unknown or (offset.terms and not flow.block.is_exact):
            untraced.append(step)
            continue
        threads = pattern_of(offset.terms, step.reach.threads).threads if offset.terms else {0: step.reach.threads}
        for start, some in threads.items():
            by_place.setdefault(offset.constant + start, {})[step] = some
    own = {(step.op, step.effect.name) for step in offsets}
    own |= {(op, access.name) for op, access in flow.function.declaring(Touches)} if is_closed else set()
    return Barriers(buffer, offsets, by_place, untraced, is_closed and users_of(flow.function).get(buffer, own) <= own)


def having(steps: Iterable[Step[Any]], kind: type[T]) -> list[Step[T]]:
    return [step for step in steps if isinstance(step.effect, kind)]
