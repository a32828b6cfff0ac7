"""The block that a function runs in. A set of its threads is an integer with a bit for each."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import compress, count

from nvvm_lsp.checks.flow.sums import Numbers
from nvvm_lsp.checks.function import Function, note
from nvvm_lsp.dialects.compilers import warp_count
from nvvm_lsp.dialects.effects import Computes, Effect, ReadsRegister
from nvvm_lsp.dialects.gpu.ids import AXES, REGISTERS, WARP_SIZE
from nvvm_lsp.dialects.gpu.launch import configuration
from nvvm_lsp.dialects.nvvm.special_registers import register_effect
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import Record

MOST_THREADS = 1024
BLOCK_SIZES = ("nvvm.reqntid", "known_block_size", "gpu.known_block_size")


class ThreadBlock(Record):
    """Unless the function states its block exactly, the analyses follow just the first warp of one."""

    shape: tuple[int, ...]  # of the threads that are followed
    is_exact: bool = False
    is_flat: bool = True  # whether nothing suggests a second dimension
    limit: int | None = None  # the most threads that it can have
    notes: tuple[Related, ...] = ()  # where that is stated

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def everyone(self) -> int:
        return (1 << self.size) - 1

    def groups(self, threads: int, size: int = WARP_SIZE) -> list[int]:
        """The part of a set of threads in each warp, or in each group of another size."""
        return [threads & (1 << size) - 1 << first for first in range(0, self.size, size)]

    def whole_warps(self, threads: int) -> int:
        return sum(warp for warp in self.groups(self.everyone) if warp & threads)

    def in_each_warp(self, lanes: int) -> int:
        return sum(lanes % (1 << WARP_SIZE) << first for first in range(0, self.size, WARP_SIZE)) & self.everyone

    def where(self, truths: Numbers) -> int:
        if len(truths) == 1:
            return self.everyone if truths[0] else 0
        return int("".join(["1" if truth else "0" for truth in reversed(truths)]), 2)

    def read(self, effect: ReadsRegister) -> Numbers | None:
        axis, threads = AXES.index(effect.axis), range(self.size)
        if effect.register == "thread" and (self.is_exact or (axis == 0 and self.is_flat)):
            stride = math.prod(self.shape[:axis])
            return tuple(thread // stride % self.shape[axis] for thread in threads)
        if effect.register == "elected":  # which lane it is does not matter, as long as it is always the same
            return tuple(int(thread % WARP_SIZE == 0) for thread in threads)
        if effect.register == "block size" and self.is_exact:
            return (self.shape[axis],)
        if effect.register in ("warp", "lane"):
            return tuple(divmod(thread, WARP_SIZE)[effect.register == "lane"] for thread in threads)
        return (WARP_SIZE,) if effect.register == "warp size" else None


def members(threads: int) -> Iterable[int]:
    return compress(count(), map("1".__eq__, reversed(f"{threads:b}")))


def lowest(threads: int) -> int:
    return (threads & -threads).bit_length() - 1


def stated_sizes(op: Operation, name: str) -> tuple[int, ...] | None:
    """The three sizes that an attribute such as `nvvm.reqntid` gives."""
    stated = op.statement.find(name, DenseArrayAttr)
    is_right = stated and stated.values and all(isinstance(size, int) and size > 0 for size in stated.values)
    return (*stated.values, 1, 1)[:3] if stated and is_right else None


def block_of(function: Function, constant: Callable[[Operation, str], int | None]) -> ThreadBlock:
    """`constant` gives the value of a `gpu.launch`'s operand."""
    op = function.op
    warps = warp_count(op) if function.is_kernel and not any(stated_sizes(op, name) for name in BLOCK_SIZES) else None
    if warps and (size := warps.value * WARP_SIZE) <= MOST_THREADS:
        return ThreadBlock((size, 1, 1), True, True, size, (note(warps.op, f"a block has {size} threads", warps.name),))
    if op.name == "gpu.launch":
        name, given = "blockSizeX", [max(constant(op, f"blockSize{axis}") or 0, 0) for axis in "XYZ"]
        sizes, is_flat = tuple(given) if all(given) else None, given[1:] == [1, 1]
    else:
        name = next((name for name in BLOCK_SIZES if stated_sizes(op, name)), "nvvm.maxntid")
        sizes, reads = stated_sizes(op, name), function.declaring(ReadsRegister)
        is_flat = not any(read.register == "thread" and read.axis != "x" for _, read in reads)
    if sizes is None or math.prod(sizes) > MOST_THREADS:
        return ThreadBlock((WARP_SIZE, 1, 1), is_flat=is_flat)
    is_flat &= sizes[1:] == (1, 1)
    is_exact, limit = name != "nvvm.maxntid", math.prod(sizes)
    notes = (note(op, f"a block has {'at most ' * (not is_exact)}{limit} threads", name),)
    return ThreadBlock(sizes if is_exact else (min(limit, WARP_SIZE), 1, 1), is_exact, is_flat, limit, notes)


def effect_behind(function: Function, value: Value) -> Effect | None:
    """What the op that gives the value computes or reads. The ids that a `gpu.launch` binds count as registers."""
    if op := value.defined_by:
        return function.find(op, Computes) or function.find(op, ReadsRegister)
    launch = function.op
    if launch.name == "gpu.launch" and value.block in launch.regions[0].blocks[:1]:
        for name, axis in configuration(launch.statement)[value.position : value.position + 1]:
            return register_effect(f"{REGISTERS[name].name}.{axis}")
    return None
