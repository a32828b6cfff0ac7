"""Constant indices and offsets that leave their memref, their group of mbarriers or their buffer."""

from __future__ import annotations

from nvvm_lsp.checks.facts.addresses import Address
from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.limits import Access
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import shape_of
from nvvm_lsp.ir.types import DialectType
from nvvm_lsp.ir.wording import counted

_LOAD = (
    "%m = nvgpu.ldmatrix %tile[{}] {{numTiles = 1 : i32, transpose = false}} : memref<8x8xf16, 3> -> vector<1x2xf16>"
)
OUT_OF_BOUNDS = Rule(
    "ptx/out-of-bounds",
    "In device code, an index that follows from constants is outside its memref or its group of mbarriers, or an "
    "access at a constant offset leaves its global or allocation.",
    severity="warning",
    given="%tile: memref<8x8xf16, 3>, %i: index",
    wrong="%row = arith.constant 8 : index\n" + _LOAD.format("%row, %i"),
    right="%row = arith.constant 7 : index\n" + _LOAD.format("%row, %i"),
)
INDEX_COUNT = Rule(
    "ptx/index-count",
    "`nvgpu.ldmatrix` takes one index for each dimension of its memref. MLIR does not count them, and takes a missing "
    "one as 0.",
    severity="warning",
    given="%tile: memref<8x8xf16, 3>, %i: index",
    wrong=_LOAD.format("%i"),
    right=_LOAD.format("%i, %i"),
)


def check_indices(function: Function, op: Operation, access: Access) -> Findings:
    if not access.indices:
        return
    statement = op.statement
    type_, indices = statement.type_of(access.name), statement.group(access.indices)
    shape = (type_["num_barriers"],) if isinstance(type_, DialectType) else shape_of(type_)
    if shape is None:
        return
    if len(indices) != len(shape):
        message = f"{type_} takes {counted(len(shape), 'index', 'indices')}, one for each dimension, not {len(indices)}"
        yield INDEX_COUNT.at(statement.span_of(access.indices if indices else access.name), message)
    # A size of 0 stands for dynamic shared memory, whose length the launch gives.
    for dimension, (index, size) in enumerate(zip(indices, shape, strict=False)):
        number = integers_of(function).constant(op, index) if size else None
        if size and number is not None and not 0 <= number < size:
            whole = "this group of mbarriers" if isinstance(type_, DialectType) else f"dimension {dimension} of {type_}"
            yield OUT_OF_BOUNDS.at(
                index.span, f"the index {number} is outside {whole}, which runs from 0 to {size - 1}"
            )


def check_extent(function: Function, op: Operation, access: Access, address: Address) -> Findings:
    buffer, start = address.buffer, address.exact_offset
    if start is None or not buffer.size:
        return
    size = integers_of(function).constant(op, access.size) if isinstance(access.size, str) else access.size
    if size and size > 0 and (start < 0 or start + size > buffer.size):
        reach = f"covers bytes {start} to {start + size - 1}" if size > 1 else f"starts at byte {start}"
        message = f"{access.subject} {reach} of `{buffer.name}`, which has {counted(buffer.size, 'byte')}"
        yield OUT_OF_BOUNDS.at(op.statement.span_of(access.name), message, related=[buffer.note()])
