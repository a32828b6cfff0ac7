"""A document's kernels, and what each needs of a chip."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.catalog.chips import NO_CHIP, Requirement
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.lowering import device_code
from nvvm_lsp.lowering.target_inference import NoCommonChipError, requirement_of


def is_kernel(op: Operation) -> bool:
    marked = (
        op.statement.has("nvvm.kernel")
        or op.statement.has("gpu.kernel")
        or op.statement.case("CConv") == "ptx_kernelcc"
    )
    return bool(op.regions) and (marked or op.name == "gpu.launch")


def kernels(document: Document) -> Iterator[Operation]:
    def within(region: Region) -> Iterator[Operation]:
        for op in (item for item in region.items if item.regions):
            if is_kernel(op):
                yield op
            else:
                for inner in op.regions:
                    yield from within(inner)

    for section in document.sections:
        yield from within(section)


def needs_of(document: Document, kernel: Operation) -> Requirement:
    """Those of the functions that it calls count too."""
    symbols = device_code.around(device_code.device_symbols(document.section_at(kernel.start)), kernel)
    try:
        return requirement_of(symbols, document.toolchain.registry)
    except NoCommonChipError:
        return NO_CHIP
