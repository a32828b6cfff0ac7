"""Barriers, fences, and the register budget."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nvvm_lsp.simulator.checkers.order import Work
from nvvm_lsp.simulator.instructions.loads import SCOPES
from nvvm_lsp.simulator.machine.barriers import Waiter
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, UnsupportedError, instruction
from nvvm_lsp.simulator.ptx.step import Gathering, do_nothing
from nvvm_lsp.simulator.types import B32, PRED, WARP, Array

_REDUCTIONS: dict[str, Callable[[Array], object]] = {"popc": np.count_nonzero, "and": np.all, "or": np.any}


@instruction("bar", "barrier")
def compile_barrier(op: Instruction) -> Action:
    op.has("cta")
    kind, is_aligned = op.choice("sync", "arrive", "red"), op.has("aligned") or op.name == "bar"
    reduction = _REDUCTIONS.get(op.choice(*_REDUCTIONS))
    write, vote = (op.target(0, op.type()), op.source(len(op.operands) - 1, PRED)) if reduction else (None, None)
    numbers = [op.source(operand, B32) for operand in (op.operands[1:-1] if reduction else op.operands)]
    if not numbers:
        raise UnsupportedError("it names no barrier")

    def deliver(threads: Threads, votes: Array) -> None:
        assert write and reduction
        write(threads, np.full(threads.size, reduction(votes)))

    def arrive(threads: Threads) -> tuple[Waiter, Array, Array]:
        ids, *counts = (threads.certain(read(threads), "a barrier").astype(np.int64) for read in numbers)
        waiter = Waiter(threads, threads.certain(vote(threads), "a vote"), deliver) if vote else Waiter(threads)
        return waiter, ids, counts[0] if counts else np.zeros_like(ids)

    op.step.steers, op.step.gathering = True, Gathering(WARP, is_aligned)
    return lambda threads: threads.wave.barriers.arrive(*arrive(threads), waits=kind != "arrive")


@instruction("barrier.cluster")
def compile_cluster_barrier(op: Instruction) -> Action:
    arrives, order = op.choice("arrive", "wait") == "arrive", op.choice("release", "relaxed", "acquire")
    op.step.gathering = Gathering(WARP, is_aligned=True) if op.has("aligned") else None
    if arrives:
        return lambda threads: threads.wave.barriers.arrive_in_cluster(threads, releases=order != "relaxed")
    op.step.steers = True
    return lambda threads: threads.wave.barriers.wait_in_cluster(threads)


@instruction("fence", "membar")
def compile_fence(op: Instruction) -> Action:
    op.ignore("sync_restrict::", "mbarrier_init")
    order, scope = op.choice("sc", "acq_rel", "acquire", "release"), op.choice(*SCOPES, "gl")
    kinds = [Work.FENCED] if scope in ("cta", "cluster") else [Work.FENCED, Work.FENCED_FOR_DEVICE]

    def run(threads: Threads) -> None:
        if order != "release":
            threads.wave.flags.fence(threads)
        if order != "acquire":
            threads.wave.order.fence(threads.rows, *kinds)

    return run


@instruction("fence.proxy", "membar.proxy")
def compile_proxy_fence(op: Instruction) -> Action:
    proxy, space = op.choice("alias", "async", "async::generic", "tensormap::generic"), op.space()
    order, _ = op.choice("acquire", "release"), op.choice(*SCOPES)
    op.ignore("sync_restrict::")
    kinds = [Work.FENCED_FOR_ASYNC_SHARED] * (space != "global") + [Work.FENCED_FOR_ASYNC_GLOBAL] * (space != "shared")
    if proxy == "tensormap::generic":
        kinds = [Work.FENCED_FOR_TENSOR_MAP] if order == "acquire" else [Work.FENCED, Work.FENCED_FOR_DEVICE]
    return do_nothing if proxy == "alias" else lambda threads: threads.wave.order.fence(threads.rows, *kinds)


@instruction("setmaxnreg")
def compile_register_budget(op: Instruction) -> Action:
    op.type()
    op.needs_whole()
    op.step.steers, increases, count = True, op.choice("inc", "dec") == "inc", op.constant(0)
    return lambda threads: threads.wave.register_pool.change(threads, count, increases=increases)
