"""Where a thread is in its block, its cluster and the grid, and how large those are."""

from __future__ import annotations

import math
from typing import NamedTuple

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.effects import ReadsRegister
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.special_registers import read_register, register_effect
from nvvm_lsp.ir.attributes import DenseArrayAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32, I64

family = Family(effects=[])

KNOWN_SIZE = Rule(
    "mlir/gpu-known-size",
    "`gpu.known_block_size`, `gpu.known_grid_size` and `gpu.known_cluster_size` are arrays of exactly three i32. "
    "From MLIR 23 on, a size that a `gpu.func` states without the prefix is at least 1.",
    wrong="func.func private @step() attributes {gpu.known_block_size = array<i32: 128>}",
    right="func.func private @step() attributes {gpu.known_block_size = array<i32: 128, 1, 1>}",
)

AXES = "xyz"
WARP_SIZE = 32
CLUSTERS = since(90, ptx=78)
_LARGEST_I32 = (1 << 31) - 1


class Register(NamedTuple):
    name: str
    level: str  # the launch size that bounds it, if one does
    is_size: bool  # a size runs from 1 to its bound, an id from 0 to just below it
    doc: str


REGISTERS = {
    "gpu.thread_id": Register("tid", "block", False, "The thread's index in its block"),
    "gpu.block_dim": Register("ntid", "block", True, "The number of threads in a block"),
    "gpu.block_id": Register("ctaid", "grid", False, "The block's index in the grid"),
    "gpu.grid_dim": Register("nctaid", "grid", True, "The number of blocks in the grid"),
    "gpu.cluster_id": Register("clusterid", "", False, "The cluster's index in the grid"),
    "gpu.cluster_dim": Register("nclusterid", "", True, "The number of clusters in the grid"),
    "gpu.cluster_block_id": Register("cluster.ctaid", "cluster", False, "The block's index in its cluster"),
    "gpu.cluster_dim_blocks": Register("cluster.nctaid", "cluster", True, "The number of blocks in a cluster"),
}


@family.attribute_rule("gpu.known_block_size", "gpu.known_grid_size", "gpu.known_cluster_size")
def _check_known_size(op: Statement, name: str) -> Findings:
    sizes = op.find(name, DenseArrayAttr)
    if sizes is None or sizes.element != I32 or len(sizes.values) != len(AXES):
        message = f"`{name}` must be three sizes, as in `array<i32: 128, 1, 1>`, not `{op.attributes[name]}`"
        yield KNOWN_SIZE.at(op.span_of(name), message)


def known_sizes(op: Operation, level: str) -> tuple[int, ...] | None:
    """What the kernel that is or holds this op says of its "block", "grid" or "cluster"."""
    for outer in (op, *op.ancestors()):
        statement = outer.statement
        if outer.name == "gpu.launch":
            operands = [operand for axis in "XYZ" for operand in statement.operand_groups.get(f"{level}Size{axis}", ())]
            sizes = tuple(known_integer(outer, operand) or 0 for operand in operands)
            return sizes if sizes and all(0 < size < _LARGEST_I32 for size in sizes) else None
        if "function" in statement.traits:
            names = [f"known_{level}_size"] * (outer.name == "gpu.func") + [f"gpu.known_{level}_size"]
            return next((found.values for name in names if (found := statement.find(name, DenseArrayAttr))), None)
    return None


def known_thread_count(op: Operation) -> int | None:
    """How many threads a block has, where the function or launch around the op says so exactly."""
    function = next((outer for outer in op.ancestors() if "function" in outer.statement.traits), None)
    required = function.statement.find("nvvm.reqntid", DenseArrayAttr) if function else None
    sizes = known_sizes(op, "block") or (required.values if required else None)
    return math.prod(sizes) if sizes else None


def _read(emit: Emitter, register: str, low: int, bound: int | None) -> LlvmValue:
    return read_register(emit, register, (low, low + bound) if bound and 0 < bound < _LARGEST_I32 else None)


def read_id(emit: Emitter, op_name: str, axis: str, bound: int | None = None) -> LlvmValue:
    """Reads an id or a size as an i32. Without a bound, it has the one that the kernel states."""
    register = REGISTERS[op_name]
    if bound is None and register.level and (sizes := known_sizes(emit.operation, register.level)):
        bound = sizes[AXES.index(axis)]
    return _read(emit, f"{register.name}.{axis}", int(register.is_size), bound)


def lane_id(emit: Emitter) -> LlvmValue:
    return _read(emit, "laneid", 0, WARP_SIZE)


def linear_thread_id(emit: Emitter) -> LlvmValue:
    """The order in which a block's threads fill its warps."""
    linear = read_id(emit, "gpu.thread_id", "z")
    for axis in "yx":
        scaled = emit.binary("mul", linear, read_id(emit, "gpu.block_dim", axis))
        linear = emit.binary("add", scaled, read_id(emit, "gpu.thread_id", axis))
    return linear


def threads_in_block(emit: Emitter) -> LlvmValue:
    x, y, z = (read_id(emit, "gpu.block_dim", axis) for axis in AXES)
    return emit.binary("mul", emit.binary("mul", x, y), z)


def warps_for(emit: Emitter, threads: LlvmValue) -> LlvmValue:
    return emit.binary("udiv", emit.binary("add", threads, WARP_SIZE - 1), WARP_SIZE)


def as_index(emit: Emitter, value: LlvmValue) -> LlvmValue:
    return emit.resize(value, I64, signed=True)


def _upper_bound(op: Statement) -> int | None:
    return op.integer("upper_bound") if op.find("upper_bound", IntegerAttr) else None


def _lower_id(op: Statement, emit: Emitter) -> None:
    emit.define(as_index(emit, read_id(emit, op.name, op.case("dimension"), _upper_bound(op))))


for _name, _register in REGISTERS.items():
    _doc = f"{_register.doc}, along one axis. It reads `%{_register.name}`."
    _reader = family.op(_name, _doc, requires=CLUSTERS if "cluster" in _name else None)
    _reader.variant_effects(lambda op: [register_effect(f"{REGISTERS[op.name].name}.{op.case('dimension')}")])
    _reader.lowering(_lower_id)


@family.op("gpu.global_id", "The thread's index in the whole grid, along one axis.").lowering
def _lower_global_id(op: Statement, emit: Emitter) -> None:
    names = ("gpu.block_id", "gpu.block_dim", "gpu.thread_id")
    block, size, thread = (as_index(emit, read_id(emit, name, op.case("dimension"))) for name in names)
    emit.define(emit.binary("add", thread, emit.binary("mul", block, size)))


@(
    family.op("gpu.lane_id", "The thread's index in its warp. It reads `%laneid`.")
    .effects(register_effect("laneid"))
    .lowering
)
def _lower_lane_id(op: Statement, emit: Emitter) -> None:
    emit.define(as_index(emit, _read(emit, "laneid", 0, _upper_bound(op) or WARP_SIZE)))


@(
    family.op("gpu.subgroup_size", "The number of threads in a warp, which is 32.")
    .effects(register_effect("warpsize"))
    .lowering
)
def _lower_subgroup_size(op: Statement, emit: Emitter) -> None:
    emit.define(constant(WARP_SIZE, I64))


@family.op("gpu.subgroup_id", "The warp's index in its block.").effects(ReadsRegister("warp")).lowering
def _lower_subgroup_id(op: Statement, emit: Emitter) -> None:
    # `%warpid` names a hardware slot, which can change while the warp runs.
    emit.define(as_index(emit, emit.binary("udiv", linear_thread_id(emit), WARP_SIZE)))


@family.op("gpu.num_subgroups", "The number of warps in a block.").lowering
def _lower_num_subgroups(op: Statement, emit: Emitter) -> None:
    emit.define(as_index(emit, warps_for(emit, threads_in_block(emit))))
