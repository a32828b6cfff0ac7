"""A document's kernels, and what each needs of a chip."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.catalog.chips import NO_CHIP, Requirement
from nvvm_lsp.checks.functions import functions_in, is_kernel
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.lowering import device_code
from nvvm_lsp.lowering.target_inference import NoCommonChipError, requirement_of

__all__ = ["is_kernel", "kernels", "needs_of"]


def kernels(document: Document) -> Iterator[Operation]:
    return filter(is_kernel, (op for section in document.sections for op in functions_in(section.items)))


def needs_of(document: Document, kernel: Operation) -> Requirement:
    """Those of the functions that it calls count too."""
    symbols = device_code.around(device_code.device_symbols(document.section_at(kernel.start)), kernel)
    try:
        return requirement_of(symbols, document.toolchain.registry)
    except NoCommonChipError:
        return NO_CHIP
