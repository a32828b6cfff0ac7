"""Moves between registers, and between the forms of an address."""

from __future__ import annotations

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory.layout import FIRST_BUFFER, RANK_SHIFT, STACK_BYTES, WINDOWS
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, instruction
from nvvm_lsp.simulator.ptx.scopes import Place
from nvvm_lsp.simulator.ptx.tree import Name
from nvvm_lsp.simulator.types import B32, B64, BITS_OF_SIZE, PRED, Array, from_bytes

_RANK = 0xFF << RANK_SHIFT


@instruction("mov")
def compile_move(op: Instruction) -> Action:
    op.step.only_moves, is_vector, type_ = True, op.choice("v2", "v4"), op.type()
    parts, given = len(op.items(0)), len(op.items(1))
    if parts == given == 1:
        write, read = op.target(op.items(0)[0], type_), op.source(op.items(1)[0], type_)
        return lambda threads: write(threads, read(threads))
    result, source = (type_ if is_vector else BITS_OF_SIZE[type_.size // count] for count in (parts, given))
    write, read = op.targets(0, result), op.sources(1, source)
    return lambda threads: write(threads, from_bytes(read(threads), result.dtype))


def _is_in_window(addresses: Array, space: str) -> Array:
    return np.asarray(addresses >> 32 == WINDOWS[space] >> 32)


@instruction("cvta")
def compile_address_cast(op: Instruction) -> Action:
    """A pointer into another space stays as it is, so that its use shows where it points."""
    leaves_generic, space, type_ = op.has("to"), op.space(), op.type()
    named = op.scope.find(op.operands[1].text) if isinstance(op.operands[1], Name) else None
    space = named.space if isinstance(named, Place) and space == "param" else space
    if space not in WINDOWS or type_.size < B64.size:
        return op.computes(lambda address: address, type_, type_)
    window = np.uint64(WINDOWS[space])
    if leaves_generic:
        return op.computes(lambda address: address - window * _is_in_window(address, space), B64, B64)
    return op.computes(lambda address: address + window * (address.view(np.int64) < FIRST_BUFFER // 2), B64, B64)


@instruction("isspacep")
def compile_space_test(op: Instruction) -> Action:
    in_any_block, space = "shared::cluster" in op.modifiers, op.space()
    read, write = op.source(1, B64), op.target(0, PRED)

    def run(threads: Threads) -> None:
        address = read(threads)
        if space == "global":
            is_in = ~(_is_in_window(address, "shared") | _is_in_window(address, "local"))
        else:
            is_in = _is_in_window(address, space)
        if space == "shared" and not in_any_block:
            is_in = is_in & ((address & _RANK) >> RANK_SHIFT == threads.of(threads.wave.rank))
        write(threads, is_in)

    return run


@instruction("mapa")
def compile_map_address(op: Instruction) -> Action:
    op.space()
    type_ = op.type()
    others = ~np.array(_RANK, type_.dtype)
    return op.computes(lambda address, rank: address & others | rank << RANK_SHIFT, type_, type_, B32)


@instruction("getctarank")
def compile_rank_of_address(op: Instruction) -> Action:
    op.space()
    return op.computes(lambda address: (address & _RANK) >> RANK_SHIFT, B32, op.type())


@instruction("alloca")
def compile_alloca(op: Instruction) -> Action:
    op.space()
    type_, start = op.type(), op.scope.program.locals.regions[0].start
    write, size = op.target(0, type_), op.source(1, type_)
    alignment = max(op.constant(2), 1) if op.operands[2:] else 8

    def run(threads: Threads) -> None:
        used = threads.wave.per_thread("stack")
        first = -(-(start + used[threads.rows]) // alignment) * alignment
        ends = first - start + threads.certain(size(threads), "a size").clip(0, STACK_BYTES + 1).astype(np.int64)
        if ends.max() > STACK_BYTES:
            raise threads.stop(
                rules.LIMIT, f"a thread's allocations of a size that varies may have {STACK_BYTES} bytes"
            )
        used[threads.rows] = ends
        write(threads, first)

    return run


@instruction("stacksave")
def compile_stack_save(op: Instruction) -> Action:
    write = op.target(0, op.type())
    return lambda threads: write(threads, threads.wave.per_thread("stack")[threads.rows])


@instruction("stackrestore")
def compile_stack_restore(op: Instruction) -> Action:
    read = op.source(0, op.type())
    return lambda threads: threads.wave.per_thread("stack").put(threads.rows, threads.certain(read(threads), "a size"))
