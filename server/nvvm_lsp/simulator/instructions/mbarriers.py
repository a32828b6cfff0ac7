"""The instructions on mbarriers."""

from __future__ import annotations

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.checkers.order import relaxed
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, Reader, instruction
from nvvm_lsp.simulator.ptx.tree import Address
from nvvm_lsp.simulator.types import B32, B64, PRED, Array

_PHASE_SHIFT = 32  # the state that an arrival returns has its phase above the pending count


def _common(op: Instruction) -> tuple[str, bool]:
    """The space, and whether it is relaxed."""
    op.has("b64")
    op.choice("cta", "cluster")
    return op.space(), op.choice("release", "acquire", "relaxed") == "relaxed"


def _number(op: Instruction, at: int) -> Reader:
    read = op.source(at, B32)
    return lambda threads: threads.certain(read(threads), "an mbarrier's count", is_fatal=True).astype(np.int64)


@instruction("mbarrier.init")
def compile_init(op: Instruction) -> Action:
    (space, _), address, count = _common(op), op.address(0), _number(op, 1)
    op.has("layout::v0")
    return lambda threads: threads.wave.mbarriers.initialize(threads, space, address(threads), count(threads))


@instruction("mbarrier.inval")
def compile_invalidate(op: Instruction) -> Action:
    (space, _), address = _common(op), op.address(0)
    return lambda threads: threads.wave.mbarriers.invalidate(threads, space, address(threads))


@instruction("mbarrier.expect_tx", "mbarrier.complete_tx")
def compile_bytes(op: Instruction) -> Action:
    (space, _), address, size = _common(op), op.address(0), _number(op, 1)

    def run(threads: Threads) -> None:
        mbarriers, sizes = threads.wave.mbarriers, size(threads)
        change = mbarriers.expect if op.name.endswith("expect_tx") else mbarriers.bring
        for barrier, positions in mbarriers.at(threads, space, address(threads)):
            change(barrier, threads.part(positions), int(sizes[positions].sum()))

    return run


@instruction("mbarrier.arrive", "mbarrier.arrive_drop")
def compile_arrive(op: Instruction) -> Action:
    (space, is_relaxed), expects, must_not_complete = _common(op), op.has("expect_tx"), op.has("noComplete")
    first = int(not isinstance(op.operands[0], Address))
    address, write = op.address(first), op.target(0, B64) if first else None
    number = _number(op, first + 1) if op.operands[first + 1 :] else None

    def run(threads: Threads) -> None:
        wave, states = threads.wave, np.zeros(threads.size, np.uint64)
        numbers: Array = number(threads) if number else np.ones(threads.size, np.int64)
        for barrier, positions in wave.mbarriers.at(threads, space, address(threads)):
            own, phase, total = threads.part(positions), barrier.phase, int(numbers[positions].sum())
            states[positions] = phase << _PHASE_SHIFT | barrier.pending
            if expects:
                wave.mbarriers.expect(barrier, own, total)
            view = wave.order.released(own.rows)[0]
            count, drops = own.size if expects else total, op.name.endswith("drop")
            wave.mbarriers.arrive(barrier, own, count, relaxed(view) if is_relaxed else view, drops=drops)
            if must_not_complete and barrier.phase != phase:
                own.report(
                    rules.MBARRIER, f"this arrival must not complete a phase, but does so in {own.first}{own.when}"
                )
        if write:
            write(threads, states)

    return run


@instruction("mbarrier.test_wait", "mbarrier.try_wait")
def compile_wait(op: Instruction) -> Action:
    """Neither waits. The loop around it gives way to other threads."""
    (space, _), has_parity = _common(op), op.has("parity")
    write, address, state = op.target(0, PRED), op.address(1), op.source(2, B32 if has_parity else B64)
    op.step.polls = True

    def run(threads: Threads) -> None:
        parities = threads.certain(state(threads) >> (0 if has_parity else _PHASE_SHIFT) & 1, "a phase")
        is_over = np.zeros(threads.size, bool)
        for barrier, positions in threads.wave.mbarriers.at(threads, space, address(threads)):
            is_over[positions] = threads.wave.mbarriers.test(barrier, threads.part(positions), parities[positions])
        write(threads, is_over)

    return run


@instruction("mbarrier.pending_count")
def compile_pending_count(op: Instruction) -> Action:
    op.type()
    return op.computes(lambda state: state, B32, B64)
