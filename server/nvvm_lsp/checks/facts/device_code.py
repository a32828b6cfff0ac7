"""Whether a function is meant for an NVIDIA device."""

from __future__ import annotations

from nvvm_lsp.checks.function import Function, query, section_query
from nvvm_lsp.dialects.limits import Launch
from nvvm_lsp.ir.attributes import ArrayAttr, DialectAttr
from nvvm_lsp.ir.operations import Operation, Region


@query
def is_device_code(function: Function) -> bool:
    """Returns False for host code, for another vendor's, and where nothing tells."""
    op, dialects = function.op, {name.partition(".")[0] for name in function.ops}
    if function.has(Launch) or dialects & {"rocdl", "amdgpu", "spirv", "xegpu", "xevm"}:
        return False  # a launch's body is analysed by itself
    if module := next((outer for outer in op.ancestors() if outer.name == "gpu.module"), None):
        return is_for_nvptx(module)
    if function.is_kernel or dialects & {"nvvm", "nvgpu"}:
        return True
    if not any(target.chip for target in function.targets):
        return False
    known, table = _holders_of_gpu_modules(function), op.symbol_table()
    if table not in known:
        known[table] = any(symbol.name == "gpu.module" for symbol in table.symbols.values())
    return not known[table]


@section_query
def _holders_of_gpu_modules(_function: Function) -> dict[Region, bool]:
    return {}


def is_for_nvptx(module: Operation) -> bool:
    """Whether a `gpu.module` names no target, or NVIDIA's among its targets."""
    targets = module.statement.find("targets", ArrayAttr)
    return not targets or any(isinstance(one, DialectAttr) and one.name == "nvvm.target" for one in targets.items)
