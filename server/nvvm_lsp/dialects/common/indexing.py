"""Index arithmetic in LLVM IR that folds what is constant, and the rule that an access has an index per dimension."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import shape_of
from nvvm_lsp.ir.types import I64
from nvvm_lsp.ir.wording import counted

MEMREF_INDEX_COUNT = Rule(
    "mlir/memref-index-count",
    "An access to a memref takes one index for each of the memref's dimensions.",
    given="%tile: memref<8x8xf32>, %row: index, %column: index",
    wrong="%x = memref.load %tile[%row] : memref<8x8xf32>",
    right="%x = memref.load %tile[%row, %column] : memref<8x8xf32>",
)


def check_index_count(op: Statement, memref: str, indices: str) -> Findings:
    """`memref` and `indices` name the operands."""
    type_, given = op.type_of(memref), len(op.group(indices))
    shape = shape_of(type_)
    if shape is not None and given != len(shape):
        message = f"{type_} takes {counted(len(shape), 'index', 'indices')}, one for each dimension, not {given}"
        yield MEMREF_INDEX_COUNT.at(op.span_of(indices if given else memref), message)


def index(number: int) -> LlvmValue:
    """An i64 constant, wrapped as the hardware would."""
    return constant((number + (1 << 63)) % (1 << 64) - (1 << 63), I64)


def number_in(value: LlvmValue) -> int | None:
    return int(value.text) if value.text.removeprefix("-").isdigit() else None


def plus(emit: Emitter, left: LlvmValue, right: LlvmValue) -> LlvmValue:
    one, other = number_in(left), number_in(right)
    if one is not None and other is not None:
        return index(one + other)
    return right if one == 0 else left if other == 0 else emit.binary("add", left, right)


def times(emit: Emitter, left: LlvmValue, right: LlvmValue) -> LlvmValue:
    one, other = number_in(left), number_in(right)
    if 0 in (one, other) or (one is not None and other is not None):
        return index((one or 0) * (other or 0))
    return right if one == 1 else left if other == 1 else emit.binary("mul", left, right)


def product(emit: Emitter, factors: Iterable[LlvmValue]) -> LlvmValue:
    total = index(1)
    for factor in factors:
        total = times(emit, total, factor)
    return total


def linear_index(emit: Emitter, indices: Iterable[LlvmValue], strides: Iterable[LlvmValue]) -> LlvmValue:
    total = index(0)
    for position, stride in zip(indices, strides, strict=True):
        total = plus(emit, total, times(emit, position, stride))
    return total


def row_major_strides(emit: Emitter, sizes: Sequence[LlvmValue], innermost: LlvmValue | None = None) -> list[LlvmValue]:
    strides = [innermost or index(1)] if sizes else []
    for size in reversed(sizes[1:]):
        strides.insert(0, times(emit, strides[0], size))
    return strides


@contextmanager
def counting_to(emit: Emitter, count: LlvmValue) -> Iterator[LlvmValue]:
    """What is emitted inside runs once for each i64 from 0 up to `count`."""
    head, body, done = emit.new_block("count", [I64]), emit.new_block("each"), emit.new_block("counted")
    emit.branch(head, [index(0)])
    emit.enter(head)
    (counter,) = head.arguments
    emit.effect(f"br {emit.compare('icmp slt', counter, count)}, {emit.edge(body)}, {emit.edge(done)}")
    emit.enter(body)
    yield counter
    emit.branch(head, [emit.binary("add", counter, 1)])
    emit.enter(done)
