"""Whether code is meant for an NVIDIA device, and what is certain about which threads run an op."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.checks.functions import Function, is_kernel
from nvvm_lsp.ir.attributes import ArrayAttr, DialectAttr
from nvvm_lsp.ir.operations import Operation, Region, Value

T = TypeVar("T")
_BRANCHES = ("scf.if", "scf.index_switch", "cf.cond_br", "cf.switch", "llvm.cond_br", "llvm.switch")
_COMPARISONS = ("arith.cmpi", "index.cmp", "llvm.icmp")
_LEAVING = ("nvvm.exit", "nvvm.inline_ptx", "llvm.inline_asm", "llvm.call", "func.call")


def _remembered(function: Function, question: Callable[[Function], T]) -> T:
    if question not in function.shared:
        function.shared[question] = question(function)
    answer: T = function.shared[question]
    return answer


def is_device_code(function: Function) -> bool:
    """False for host code, for another vendor's, and where nothing tells."""
    return _remembered(function, _is_device_code)


def _is_device_code(function: Function) -> bool:
    op = function.op
    if "gpu.launch" in function.ops or "gpu.launch_func" in function.ops:
        return False  # a launch's body is analysed by itself
    if any(name.startswith(("rocdl.", "amdgpu.", "spirv.", "xegpu.", "xevm.")) for name in function.ops):
        return False
    if module := next((outer for outer in op.ancestors() if outer.name == "gpu.module"), None):
        return is_for_nvptx(module)
    if is_kernel(op) or any(name.startswith(("nvvm.", "nvgpu.")) for name in function.ops):
        return True
    has_chip = any(target.chip for target in function.targets)
    return has_chip and not _holds_gpu_module(function, op.symbol_table())


def _holds_gpu_module(function: Function, table: Region) -> bool:
    known: dict[Region, bool] = function.across_section.setdefault(_holds_gpu_module, {})
    if table not in known:
        known[table] = any(symbol.name == "gpu.module" for symbol in table.symbols.values())
    return known[table]


def is_for_nvptx(module: Operation) -> bool:
    """Of a `gpu.module`: it names no target, or NVIDIA's among them."""
    targets = module.statement.find("targets", ArrayAttr)
    return not targets or any(isinstance(one, DialectAttr) and one.name == "nvvm.target" for one in targets.items)


def always_runs(function: Function, op: Operation) -> bool:
    """Whether every thread of the block reaches it."""
    if not is_kernel(function.op) or op.block is not function.op.regions[0].blocks[0] or op.statement.has("predicate"):
        return False
    return op.start < first_way_out(function)


def first_way_out(function: Function) -> int:
    """The offset of the first op that may end a thread, as a call can; without one, the function's end."""
    return _remembered(function, _first_way_out)


def _first_way_out(function: Function) -> int:
    names = (name for name, ops in function.ops.items() if name in _LEAVING or not ops[0].statement.is_valid)
    return min((function.ops[name][0].start for name in names), default=function.op.span.end)


def may_be_dead(function: Function, op: Operation) -> bool:
    """Whether constants may decide that it never runs, as they do in generated code before it is folded."""
    predicate = op.statement.operand_groups.get("predicate", ())
    if any(integers_of(function).constant(op, operand) == 0 for operand in predicate):
        return True
    return op.block is not function.op.regions[0].blocks[0] and _remembered(function, _has_decided_branch)


def _has_decided_branch(function: Function) -> bool:
    integers = integers_of(function)
    for branch in (op for name in _BRANCHES for op in function.ops.get(name, ()) if op.statement.operands):
        condition = branch.value(branch.statement.operands[0])
        source = condition.defined_by if condition else None
        if integers.constant_of(condition) is not None:
            return True
        compared = source.statement.operands if source and source.name in _COMPARISONS else ()
        if source and compared and all(integers.constant(source, operand) is not None for operand in compared):
            return True
    return False


def has_effect(function: Function, value: Value) -> bool:
    """Whether it reaches an op without results, such as a store or a return. LLVM drops a value that does not."""
    return key_of(value) in _remembered(function, _values_with_effect)


def _values_with_effect(function: Function) -> set[object]:
    pending = [op for ops in function.ops.values() for op in ops if _acts(op)]
    seen: set[object] = set()
    while pending:
        op = pending.pop()
        for value in filter(None, map(op.value, op.statement.operands)):
            if key_of(value) not in seen:
                seen.add(key_of(value))
                pending += filter(None, [value.defined_by])
    return seen


def _acts(op: Operation) -> bool:
    return not op.statement.results or op.name in _LEAVING or "atomic" in op.name
