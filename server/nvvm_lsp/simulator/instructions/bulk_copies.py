"""Bulk copies, and the other writes that complete on an mbarrier."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.checkers.accesses import ATOMIC, WEAK, Manner
from nvvm_lsp.simulator.checkers.order import Work
from nvvm_lsp.simulator.instructions import atomics, loads
from nvvm_lsp.simulator.machine.mbarriers import Mbarrier
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory import access
from nvvm_lsp.simulator.memory.layout import RANK_SHIFT
from nvvm_lsp.simulator.memory.tensor_maps import CHUNK
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, Reader, instruction
from nvvm_lsp.simulator.types import B16, B32, B128, PRED, Array, DataType, from_bytes

COMPLETION = "mbarrier::complete_tx::bytes"
FROM_SHARED = Manner(Work.BULK_READ, is_async_proxy=True)


def number(thread: Threads, read: Reader, what: str) -> int:
    return int(thread.certain(read(thread), what, is_fatal=True)[0])


def in_ranks(thread: Threads, mask: int | None, *addresses: Array) -> Iterator[tuple[Array, ...]]:
    """The shared addresses in each block of a multicast, the thread's own first. Without a mask, as they are."""
    if mask is None:
        yield addresses
        return
    size, own = thread.wave.grid.cluster_blocks, thread.wave.rank[thread.rows[0]]
    if mask >> size:
        message = f"{thread.first} sends to the ranks in {mask:#x}{thread.when}, but the cluster has {size} blocks"
        raise thread.stop(rules.BOUNDS, message)
    for rank in sorted((rank for rank in range(size) if mask >> rank & 1), key=lambda rank: rank != own):
        yield tuple(address & ~(0xFF << RANK_SHIFT) | rank << RANK_SHIFT for address in addresses)


def mbarrier_at(thread: Threads, space: str, address: Array) -> Mbarrier:
    return next(thread.wave.mbarriers.at(thread, space, address))[0]


def completing_on(barrier: Mbarrier) -> Manner:
    return Manner(Work.MBARRIER, barrier.column, is_async_proxy=True)


def deliver(
    thread: Threads, space: str, addresses: Array, data: Array, manner: Manner, reduction: tuple[str, DataType] | None
) -> None:
    """Stores the data, or with a reduction combines it with what is there."""
    if reduction is None:
        access.store(thread, space, addresses, data, manner)
        return
    name, type_ = reduction
    size, values = type_.dtype.itemsize, from_bytes(data, type_.dtype)
    each = addresses[..., None] + np.arange(0, data.shape[-1], size)
    values = values.reshape(*values.shape[: -each.ndim], -1)
    access.locate(thread, space, addresses, data.shape[-1], is_write=True)
    for part in access.locate(thread, space, each, size, manner._replace(strength=ATOMIC), is_write=True):
        atomics.update(thread, part, atomics.combiner(name, type_), values)


def _reduction(op: Instruction) -> tuple[str, DataType] | None:
    op.has("noftz")
    return (name, op.type()) if (name := op.choice(*atomics.REDUCTIONS)) else None


@instruction("cp.async.bulk", "cp.reduce.async.bulk")
def compile_bulk_copy(op: Instruction) -> Action:
    to, from_, reduction = op.space(), op.space(), _reduction(op)
    target, source, size = op.address(0), op.address(1), op.source(2, B32)
    signal = op.address(3) if op.has(COMPLETION) else None
    ranks = op.source(4, B16) if op.has("multicast::cluster") else None
    kept = op.source(len(op.operands) - 1, B16) if op.has("cp_mask") else None
    op.ignore("bulk_group", *loads.CACHE_HINTS)

    def copy_out(thread: Threads, targets: Array, sources: Array) -> None:
        data = access.load(thread, from_, sources, CHUNK, FROM_SHARED)
        if kept:
            places = np.flatnonzero(number(thread, kept, "a mask") >> np.arange(CHUNK) & 1)
            targets, data = targets[..., None] + places, data[..., places, None]
        deliver(thread, to, targets, data, Manner(Work.BULK_WRITE), reduction)

    def run(threads: Threads) -> None:
        for _, thread in threads.each():
            count = number(thread, size, "a size")
            targets, sources = (access.span(thread, start(thread), count, CHUNK) for start in (target, source))
            if signal is None:
                copy_out(thread, targets, sources)
                continue
            data, mask = None, number(thread, ranks, "a mask") if ranks else None
            for own_targets, own_signal in in_ranks(thread, mask, targets, signal(thread)):
                barrier = mbarrier_at(thread, "shared", own_signal)
                data = access.load(thread, from_, sources, CHUNK, completing_on(barrier)) if data is None else data
                deliver(thread, to, own_targets, data, completing_on(barrier), reduction)
                thread.wave.mbarriers.bring(barrier, thread, count)

    return run


@instruction("st.async", "red.async")
def compile_async_store(op: Instruction) -> Action:
    if not op.has(COMPLETION):
        op.name = op.name.removesuffix(".async")
        return loads.compile_store(op) if op.name == "st" else atomics.compile_atomic(op)
    op.ignore("weak", "relaxed", "cluster", "v2", "v4")
    space, name, type_ = op.space(), op.choice(*atomics.REDUCTIONS), op.type()
    target, value, signal = op.address(0), op.sources(1, type_), op.address(2)

    def run(threads: Threads) -> None:
        for barrier, positions in threads.wave.mbarriers.at(threads, space, signal(threads)):
            own = threads.part(positions)
            data, manner = from_bytes(value(own), np.uint8), Manner(Work.MBARRIER, barrier.column, WEAK)
            deliver(own, space, target(own), data, manner, (name, type_) if name else None)
            threads.wave.mbarriers.bring(barrier, own, own.size * data.shape[-1])

    return run


@instruction("clusterlaunchcontrol.try_cancel")
def compile_cancel(op: Instruction) -> Action:
    """The answer has the first block of the cluster that was cancelled, and then whether one was."""
    op.ignore("async", COMPLETION, "b128")
    space, tells_all, target, signal = op.space(), op.has("multicast::cluster::all"), op.address(0), op.address(1)

    def run(threads: Threads) -> None:
        grid = threads.wave.grid
        for _, thread in threads.each():
            position = grid.cancel_cluster()
            answer = np.array([[*position, 1] if position else [0] * 4], np.uint32).view(np.uint8)
            mask = (1 << grid.cluster_blocks) - 1 if tells_all else None
            for own_target, own_signal in in_ranks(thread, mask, target(thread), signal(thread)):
                barrier = mbarrier_at(thread, space, own_signal)
                access.store(thread, space, own_target, answer, completing_on(barrier))
                thread.wave.mbarriers.bring(barrier, thread, B128.size)

    return run


@instruction("clusterlaunchcontrol.query_cancel")
def compile_cancel_query(op: Instruction) -> Action:
    questions = ("get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z", "is_canceled", "get_first_ctaid")
    question = questions.index(op.choice(*questions) or "is_canceled")
    op.ignore("pred", "v4", "b32", "b128")
    answer, write = op.source(1, B128), op.targets(0, PRED if question == 3 else B32)
    words = slice(None) if question == 4 else slice(question, question + 1)
    return lambda threads: write(threads, from_bytes(answer(threads)[..., None], np.uint32)[..., words])
