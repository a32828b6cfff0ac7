"""Comparisons, and choices between two values."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nvvm_lsp.simulator.instructions.bits import LOGIC
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.numbers.formats import flushed
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, Reader, UnsupportedError, instruction
from nvvm_lsp.simulator.ptx.tree import Pair
from nvvm_lsp.simulator.types import BITS_OF_SIZE, PRED, TYPES, Array, DataType

_RELATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "eq": np.equal,
    "ne": lambda a, b: (a < b) | (a > b),
    **dict.fromkeys(("lt", "lo"), np.less),
    **dict.fromkeys(("le", "ls"), np.less_equal),
    **dict.fromkeys(("gt", "hi"), np.greater),
    **dict.fromkeys(("ge", "hs"), np.greater_equal),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}


def _comparison(op: Instruction, type_: DataType) -> Reader:
    if not (name := op.choice(*_RELATIONS)):
        raise UnsupportedError("it names no comparison")
    relation = np.not_equal if name == "ne" and not type_.is_float else _RELATIONS[name]
    a, b = op.source(1, type_), op.source(2, type_)
    if op.has("ftz"):
        return lambda threads: relation(flushed(a(threads)), flushed(b(threads)))
    return lambda threads: relation(a(threads), b(threads))


def _joiner(op: Instruction) -> Callable[[Threads, Array], Array]:
    """Combines a result with the last operand, if the instruction says so."""
    if not (name := op.choice(*LOGIC)):
        return lambda _, truth: truth
    other = op.source(3, PRED)
    return lambda threads, truth: LOGIC[name](truth, other(threads))


@instruction("setp")
def compile_set_predicate(op: Instruction) -> Action:
    type_, result = op.type(), op.operands[0]
    compare, join = _comparison(op, type_), _joiner(op)
    if not isinstance(result, Pair):
        write = op.target(result, PRED)
        return lambda threads: write(threads, join(threads, compare(threads)))
    write_first, write_second = op.target(result.first, PRED), op.target(result.second, PRED)

    def run(threads: Threads) -> None:
        truth = compare(threads)
        first, second = (join(threads, one) for one in (np.moveaxis(truth, -1, 0) if type_.packed else (truth, ~truth)))
        write_first(threads, first)
        write_second(threads, second)

    return run


@instruction("set")
def compile_set(op: Instruction) -> Action:
    result, type_ = op.type(), op.type()
    result = TYPES["u16x2"] if type_.packed and not result.packed else result
    compare, join, write = _comparison(op, type_), _joiner(op), op.target(0, result)
    true = np.ones((), result.dtype) if result.is_float else ~np.zeros((), result.dtype)

    def run(threads: Threads) -> None:
        truth = compare(threads)
        truth = (
            np.stack([join(threads, truth[..., half]) for half in (0, 1)], -1) if type_.packed else join(threads, truth)
        )
        write(threads, np.where(truth, true, np.zeros_like(true)))

    return run


def _select(a: Array, b: Array, chooses_first: Array) -> Array:
    return np.where(chooses_first, a, b)


@instruction("selp")
def compile_select(op: Instruction) -> Action:
    type_, op.step.only_moves = op.type(), True
    return op.computes(_select, type_, type_, type_, PRED)


@instruction("slct")
def compile_select_by_sign(op: Instruction) -> Action:
    type_, sign, flushes = BITS_OF_SIZE[op.type().size], op.type(), op.has("ftz")
    return op.computes(lambda a, b, c: _select(a, b, (flushed(c) if flushes else c) >= 0), type_, type_, type_, sign)
