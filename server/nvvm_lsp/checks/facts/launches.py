"""The size of a kernel's blocks, as far as the kernel states it."""

from __future__ import annotations

import math

from nvvm_lsp.checks.functions import is_kernel
from nvvm_lsp.dialects.gpu.ids import known_sizes
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span

MOST_THREADS = 1024
WARP_SIZE = 32


class BlockSize(Record):
    kernel: Operation
    span: Span
    sizes: tuple[int, ...]  # always three
    exact: bool  # else only their product counts, as an upper bound

    @property
    def threads(self) -> int:
        return math.prod(self.sizes)

    @property
    def note(self) -> Related:
        return Related(self.kernel, self.span, f"a block has {'at most ' * (not self.exact)}{self.threads} threads")


def is_entry(op: Operation) -> bool:
    """Whether it becomes a PTX `.entry`. `gpu.kernel` on anything but a `gpu.func` is a mark for some later pass."""
    marked = op.statement.has("nvvm.kernel") or op.statement.case("CConv") == "ptx_kernelcc"
    return is_kernel(op) and (marked or op.name in ("gpu.func", "gpu.launch"))


def block_size(kernel: Operation) -> BlockSize | None:
    statement = kernel.statement
    if not is_kernel(kernel):
        return None
    known = next(filter(statement.has, ("known_block_size", "gpu.known_block_size")), "blockSizeX")
    for name, exact in (("nvvm.reqntid", True), (known, True), ("nvvm.maxntid", False)):
        stated = statement.find(name, DenseArrayAttr)
        sizes = stated.values if stated else known_sizes(kernel, "block") if name == "blockSizeX" else None
        if sizes and all(isinstance(size, int) and size > 0 for size in sizes):
            return BlockSize(kernel, statement.span_of(name), (*sizes, 1, 1)[:3], exact)
    return None
