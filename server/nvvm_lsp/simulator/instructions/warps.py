"""What the lanes of a warp exchange: shuffles, votes, matches and reductions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from nvvm_lsp.simulator.instructions.bits import LOGIC
from nvvm_lsp.simulator.machine.gatherings import lane_masks
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory.storage import FILLINGS
from nvvm_lsp.simulator.numbers import exact
from nvvm_lsp.simulator.numbers.formats import canonical
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, Reader, UnsupportedError, Writer, instruction
from nvvm_lsp.simulator.ptx.step import Gathering, do_nothing
from nvvm_lsp.simulator.ptx.tree import Pair
from nvvm_lsp.simulator.types import B32, PRED, WARP, Array, DataType

_LANES = np.arange(WARP, dtype=np.uint32)


class _Lanes(NamedTuple):
    """Threads that exchange values, perhaps from several steps of one kind."""

    threads: Threads
    members: Array  # for each thread, the mask of the lanes that are there and that it names

    def spread(self, values: Array) -> Array:
        """The values in their rows of the wave."""
        if self.threads.is_whole:
            return values
        whole = np.zeros((*values.shape[:-1], self.threads.wave.size), values.dtype)
        whole[..., self.threads.rows] = values
        return whole

    def ballot(self, flags: Array) -> Array:
        return np.asarray(lane_masks(self.spread(flags)).take(self.threads.rows >> 5, axis=-1) & self.members)

    def of_warp(self, values: Array) -> Array:
        """With a last axis for the lanes of each thread's warp."""
        return self.spread(values).take((self.threads.rows & -WARP)[:, None] + _LANES, axis=-1)

    @property
    def is_member(self) -> Array:
        return np.asarray(self.members[:, None] >> _LANES & 1 == 1)


@dataclass
class _Exchange:
    """An action that other steps of its kind can join."""

    compute: Callable[..., tuple[Array, ...]]
    sources: list[Reader]  # the mask comes last
    targets: list[Writer]

    def __call__(self, threads: Threads) -> None:
        _exchange([threads])


def _exchange(groups: list[Threads]) -> None:
    exchanges = [action for group in groups if isinstance(action := group.step.action, _Exchange)]
    threads, operands = groups[0], [read(groups[0]) for read in exchanges[0].sources]
    if len(groups) > 1:
        rows = np.concatenate([group.rows for group in groups])
        order = np.argsort(rows)
        each = [[read(group) for read in own.sources] for group, own in zip(groups, exchanges, strict=True)]
        both = [[np.broadcast_to(part, (2, part.shape[-1])) for part in parts] for parts in zip(*each, strict=True)]
        threads = Threads(threads.wave, rows[order], threads.step)
        operands = [np.concatenate(parts, axis=1)[:, order] for parts in both]
    masks = threads.certain(operands.pop(), "a mask of lanes")
    lanes = _Lanes(threads, _Lanes(threads, masks).ballot(np.ones(threads.size, bool)))
    results = exchanges[0].compute(lanes, *operands)
    for group, own in zip(groups, exchanges, strict=True):
        at = np.searchsorted(threads.rows, group.rows) if len(groups) > 1 else slice(None)
        for write, values in zip(own.targets, results, strict=False):
            write(group, values[..., at])


def _exchanging(
    op: Instruction, compute: Callable[..., tuple[Array, ...]], result: DataType, *given: DataType
) -> Action:
    """`compute` gives the result, and then the predicate that may stand beside it."""
    op.has("sync")
    sources, first = [op.source(at, type_) for at, type_ in enumerate((*given, B32), 1)], op.operands[0]
    op.step.gathering = Gathering(WARP, mask=sources[-1], together=_exchange)
    if isinstance(first, Pair):
        return _Exchange(compute, sources, [op.target(first.first, result), op.target(first.second, PRED)])
    return _Exchange(compute, sources, [op.target(first, result)])


def _shuffle(mode: str, lanes: _Lanes, values: Array, offset: Array, limits: Array) -> tuple[Array, Array]:
    threads = lanes.threads
    offset, limits = (threads.certain(x, "which lane is read").astype(np.int64) for x in (offset & 31, limits))
    own, segment = threads.lanes, limits >> 8 & 31
    edge = own & segment | limits & 31 & ~segment
    other = {"up": own - offset, "down": own + offset, "bfly": own ^ offset, "idx": own & segment | offset & ~segment}[
        mode
    ]
    is_inside = other >= edge if mode == "up" else other <= edge
    other = np.where(is_inside, other, own)
    result = lanes.spread(values).take(threads.rows - own + other, axis=-1)
    if (is_absent := lanes.members >> other & 1 == 0).any():
        message = (
            f"{threads.part(is_absent).first} reads lane {other[is_absent][0]}, which takes no part in this shuffle"
        )
        threads.wave.uninitialized.note_undefined(threads.step, message)
        result = np.where(is_absent, np.array(FILLINGS, np.uint32)[:, None] * 0x01010101, result)
    return result, is_inside


@instruction("shfl.sync")
def compile_shuffle(op: Instruction) -> Action:
    op.type()
    return _exchanging(op, partial(_shuffle, op.choice("up", "down", "bfly", "idx") or "idx"), B32, B32, B32, B32)


def _vote(mode: str, lanes: _Lanes, flags: Array) -> tuple[Array]:
    ballot = lanes.ballot(flags)
    every, some = ballot == lanes.members, ballot != 0
    return ({"ballot": ballot, "all": every, "any": some, "uni": every | ~some}[mode],)


@instruction("vote.sync")
def compile_vote(op: Instruction) -> Action:
    return _exchanging(op, partial(_vote, op.choice("all", "any", "uni", "ballot") or "all"), op.type(), PRED)


def _match(needs_all: bool, lanes: _Lanes, values: Array) -> tuple[Array, Array]:
    same = lane_masks(lanes.of_warp(values) == values[..., None])[..., 0] & lanes.members
    is_uniform = same == lanes.members
    return same * is_uniform if needs_all else same, is_uniform


@instruction("match")
def compile_match(op: Instruction) -> Action:
    return _exchanging(op, partial(_match, op.choice("any", "all") == "all"), B32, op.type())


@instruction("redux.sync")
def compile_reduction(op: Instruction) -> Action:
    if not (name := op.choice("add", "min", "max", *LOGIC)):
        raise UnsupportedError("it names no operation")
    type_, is_absolute = op.type(), op.has("abs")
    combine: Callable[[Array, Array], Array] = ({"add": np.add, "min": np.minimum, "max": np.maximum} | LOGIC)[name]
    if type_.is_float:
        combine = partial(exact.extreme, is_max=name == "max", keeps_nan=op.has("NaN"))

    def compute(lanes: _Lanes, values: Array) -> tuple[Array]:
        values = np.abs(values) if is_absolute else values
        neutral = np.zeros_like(values) if name in ("add", "xor") else values
        terms = np.where(lanes.is_member, lanes.of_warp(values), neutral[..., None])
        result = reduce(combine, np.moveaxis(terms, -1, 0))
        return (canonical(result) if type_.is_float else result,)

    return _exchanging(op, compute, type_, type_)


def _elect(lanes: _Lanes) -> tuple[Array, Array]:
    leader = np.bitwise_count((lanes.members & -lanes.members) - 1)
    return leader, leader == lanes.threads.lanes


@instruction("elect.sync")
def compile_elect(op: Instruction) -> Action:
    return _exchanging(op, _elect, B32)


@instruction("bar.warp.sync")
def compile_warp_barrier(op: Instruction) -> Action:
    op.step.gathering = Gathering(WARP, mask=op.source(0, B32))
    return do_nothing


@instruction("activemask")
def compile_active_mask(op: Instruction) -> Action:
    write = op.target(0, op.type())
    return lambda threads: write(threads, _Lanes(threads, ~np.zeros(1, np.uint32)).ballot(np.ones(threads.size, bool)))
