"""Indices and offsets that leave their memref, their group of mbarriers or their buffer."""

from __future__ import annotations

from nvvm_lsp.checks.flow import Address, Flow, Step, Sum, members
from nvvm_lsp.checks.function import note
from nvvm_lsp.dialects.compilers import dynamic_shared_bytes
from nvvm_lsp.dialects.limits import Access
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.type_facts import shape_of
from nvvm_lsp.ir.types import DialectType
from nvvm_lsp.ir.wording import counted

_LOAD = (
    "%m = nvgpu.ldmatrix %tile[{}] {{numTiles = 1 : i32, transpose = false}} : memref<8x8xf16, 3> -> vector<1x2xf16>"
)
OUT_OF_BOUNDS = Rule(
    "ptx/out-of-bounds",
    "In device code, an index is outside its memref or its group of mbarriers, or an access leaves its global or "
    "allocation. It is reported where constants, loop bounds, or thread ids in a block of known size decide it. "
    "Passes count from 0.",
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


def check_indices(flow: Flow, step: Step[Access], threads: int) -> Findings:
    """`threads` are those whose addresses certainly count."""
    statement, access = step.op.statement, step.effect
    type_ = statement.type_of(access.name)
    shape = (type_["num_barriers"],) if access.indices and isinstance(type_, DialectType) else shape_of(type_)
    if not access.indices or shape is None:
        return
    operands, indices = statement.group(access.indices), flow.values.indices(step.op, access.indices, step.visit.pass_)
    if len(indices) != len(shape):
        message = f"{type_} takes {counted(len(shape), 'index', 'indices')}, one for each dimension, not {len(indices)}"
        yield INDEX_COUNT.at(statement.span_of(access.indices if indices else access.name), message)
    for dimension, (index, size) in enumerate(zip(indices, shape, strict=False)):
        # A size of 0 stands for dynamic shared memory, whose length the launch gives.
        if size and (outside := _outside(step, index, threads, size - 1)):
            whole = "this group of mbarriers" if isinstance(type_, DialectType) else f"dimension {dimension} of {type_}"
            message = f"{outside[1]}the index {outside[0]} is outside {whole}, which runs from 0 to {size - 1}"
            span = statement.span_of(access.name) if statement.has("map") else operands[dimension].span
            yield OUT_OF_BOUNDS.at(span, message)


def check_extent(flow: Flow, step: Step[Access], address: Address, threads: int) -> Findings:
    access, buffer = step.effect, address.buffer
    given = dynamic_shared_bytes(flow.function.op) if buffer.kind == "dynamic shared" else None
    whole = given.value if given else buffer.size
    size = flow.constant(step, access.size) if whole else None
    if whole and size and size > 0 and (outside := _outside(step, address.offset, threads, whole - size)):
        start, when = outside
        reach = f"covers bytes {start} to {start + size - 1}" if size > 1 else f"starts at byte {start}"
        message = f"{when}{access.subject} {reach} of `{buffer.name}`, which has {counted(whole, 'byte')}"
        notes = [buffer.note(), *([note(given.op, "its size is given here", given.name)] if given else [])]
        yield OUT_OF_BOUNDS.at(step.op.statement.span_of(access.name), message, related=notes)


def _outside(step: Step[Access], number: Sum, threads: int, last: int) -> tuple[int, str] | None:
    """A value of the number that is not from 0 to `last`, and the words that say in which thread and pass it has it."""
    numbers = number.numbers
    if numbers is None or (min(numbers) >= 0 and max(numbers) <= last):
        return None
    thread = next((one for one in members(threads if number.terms else 1) if not 0 <= numbers[one] <= last), None)
    pass_ = step.visit.pass_.number
    places = [f"in thread {thread}"] * bool(number.terms) + [f"in pass {pass_} of the loop"] * bool(pass_)
    return None if thread is None else (numbers[thread], "".join(f"{place}, " for place in places))
