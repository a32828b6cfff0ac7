"""The shape of the block that a function runs in, and the values that tell its threads apart."""

from __future__ import annotations

import math

from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.gpu.launch import configuration
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import Record

WARP = 32
_LARGEST = 1024
_AXES = ("x", "y", "z")
_SPECIAL = "nvvm.read.ptx.sreg."
_EXACT_SHAPES = ("nvvm.reqntid", "known_block_size", "gpu.known_block_size")
_GPU_REGISTERS = {"gpu.thread_id": "thread", "gpu.block_dim": "size", "gpu.block_id": "block", "gpu.grid_dim": "block"}
_NVVM_REGISTERS = {"tid": "thread", "ntid": "size", "ctaid": "block", "nctaid": "block"}
_REGISTERS = {
    **{
        f"{_SPECIAL}{name}.{axis}": (role, number)
        for name, role in _NVVM_REGISTERS.items()
        for number, axis in enumerate(_AXES)
    },
    f"{_SPECIAL}laneid": ("lane", 0),
    "gpu.lane_id": ("lane", 0),
    "nvvm.elect.sync": ("elected", 0),
}


class ThreadBlock(Record):
    """Where the function does not state its block, this is the first warp of one."""

    shape: tuple[int, ...]
    is_exact: bool
    limit: int | None = None  # the most threads that it can have
    note: Related | None = None  # where that is stated
    is_flat: bool = True  # whether nothing suggests a second dimension

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def everyone(self) -> int:
        return (1 << self.size) - 1

    def groups(self, threads: int, size: int = WARP) -> list[int]:
        """The part of a set of threads in each warp, or each group of another size."""
        return [threads & (1 << size) - 1 << first for first in range(0, self.size, size)]


def block_of(function: Function) -> ThreadBlock:
    op = function.op
    if op.name == "gpu.launch":
        sizes = [integers_of(function).constant(op, f"blockSize{axis.upper()}") or 0 for axis in _AXES]
        if min(sizes) > 0 and math.prod(sizes) <= _LARGEST:
            note = Related(op, op.statement.span_of("blockSizeX"), "the size of the block")
            return ThreadBlock(tuple(sizes), True, math.prod(sizes), note)
        return ThreadBlock((min(sizes[0], WARP) if sizes[0] > 0 else WARP, 1, 1), False, is_flat=sizes[1:] == [1, 1])
    gpu_ids = function.ops.get("gpu.thread_id", ())
    has_rows = any(f"{_SPECIAL}tid.{axis}" in function.ops for axis in "yz")
    is_flat = not has_rows and all(one.statement.case("dimension") == "x" for one in gpu_ids)
    for name in (*_EXACT_SHAPES, "nvvm.maxntid"):
        stated = op.statement.find(name, DenseArrayAttr)
        shape = (*stated.values, 1, 1, 1)[:3] if stated and stated.values else (0,)
        if all(isinstance(size, int) and size > 0 for size in shape) and math.prod(shape) <= _LARGEST:
            limit, note = math.prod(shape), Related(op, op.statement.span_of(name), "the size of the block")
            if name in _EXACT_SHAPES:
                return ThreadBlock(shape, True, limit, note)
            return ThreadBlock((min(shape[0], WARP), 1, 1), False, limit, note, is_flat)
    return ThreadBlock((WARP, 1, 1), False, is_flat=is_flat)


def register_of(value: Value, function: Operation) -> tuple[str, int] | None:
    """Its role and axis. The roles are "thread", "lane", "elected", "size", and "block" for what a block shares."""
    if op := value.defined_by:
        name, axis = op.name, op.statement.case("dimension")
    elif function.name == "gpu.launch" and value.block in function.regions[0].blocks[:1]:
        name, axis = dict(enumerate(configuration(function.statement))).get(value.position, ("", ""))
    else:
        return None
    return (_GPU_REGISTERS[name], _AXES.index(axis)) if name in _GPU_REGISTERS else _REGISTERS.get(name)
