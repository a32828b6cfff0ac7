"""The dynamic shared memory that each kernel must be launched with, where the file says so. PTX does not hold it."""

from __future__ import annotations

from nvvm_lsp.checks.function import is_entry
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.compilers import dynamic_shared_bytes
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.lowering.outlining import LAUNCH


def bytes_at_launch(symbol: Operation) -> int | None:
    if symbol.name == LAUNCH:
        size = symbol.statement.optional("dynamicSharedMemorySize")
        return known_integer(symbol, size) if size else None
    stated = dynamic_shared_bytes(symbol) if is_entry(symbol) else None
    return stated.value if stated else None
