"""Which values are certainly the same in all threads of a block."""

from __future__ import annotations

from nvvm_lsp.checks.facts.integers import MEANINGS
from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.checks.flow.graph import Graph
from nvvm_lsp.checks.flow.nodes import Merge
from nvvm_lsp.checks.flow.thread_block import register_of
from nvvm_lsp.checks.functions import Function, is_kernel
from nvvm_lsp.ir.operations import Operation, Value

_PURE_DIALECTS = ("arith.", "index.", "math.")
_PURE = {"llvm.icmp", "llvm.select", "llvm.mlir.constant", "affine.apply", "affine.min", "affine.max", "memref.dim"}
_WIDEST_MERGE = 64  # how many nodes are searched for the branches that decide a merge


def deciding_values(branch: Operation) -> list[Value | None]:
    """The operands that pick a branch's way, or a loop's number of passes."""
    operands = branch.statement.operands
    if branch.name == "affine.for":
        operands = (*branch.statement.group("lowerBoundOperands"), *branch.statement.group("upperBoundOperands"))
    elif branch.name != "affine.if":
        operands = operands[: 3 if branch.name == "scf.for" else 1]
    return [branch.value(operand) for operand in operands]


class Uniformity:
    def __init__(self, function: Function, graph: Graph) -> None:
        self._function, self._graph = function.op, graph
        self._verdicts: dict[object, bool] = {}

    def is_uniform(self, value: Value | None) -> bool:
        """It is, unless something that may differ feeds into it. A loop's values may feed each other."""
        if value is None:
            return False
        users: dict[object, list[object]] = {key_of(value): []}
        stack, varying = [value], []
        while stack:
            key = key_of(current := stack.pop())
            sources = ([] if self._verdicts[key] else [None]) if key in self._verdicts else self._sources(current)
            self._verdicts[key] = True
            varying += [key] if None in sources else []
            for source in () if None in sources else filter(None, sources):
                stack += [source] if key_of(source) not in users else []
                users.setdefault(key_of(source), []).append(key)
        spreading: list[object] = [*varying]
        while spreading:
            if self._verdicts[reached := spreading.pop()]:
                self._verdicts[reached] = False
                spreading += users[reached]
        return self._verdicts[key_of(value)]

    def _sources(self, value: Value) -> list[Value | None]:
        """None stands for something that may differ."""
        if register := register_of(value, self._function):
            return [] if register[0] in ("size", "block") else [None]
        if merge := self._graph.merges.get(key_of(value)):
            return self._merged(merge)
        if value.block in self._function.regions[0].blocks[:1]:
            return [] if is_kernel(self._function) else [None]
        if self._function.name == "gpu.launch" and value.owner not in self._graph.positions:
            return []  # the host computed it
        op = value.defined_by
        if op and (op.name in MEANINGS or op.name in _PURE or op.name.startswith(_PURE_DIALECTS)):
            return [op.value(operand) for operand in op.statement.operands]
        return [None]

    def _merged(self, merge: Merge) -> list[Value | None]:
        if loop := self._graph.counted_loops.get(merge.node):
            carried = [given for given, _ in merge.inputs] if merge.value.position else []
            return deciding_values(loop) + carried
        if merge.value.block is None and merge.value.owner.name.endswith(".for"):
            return deciding_values(merge.value.owner) + [given for given, _ in merge.inputs]
        sources = [given for given, _ in merge.inputs]
        seen, stack = {merge.node, self._graph.dominators.parents.get(merge.node)}, merge.node.predecessors[:]
        while stack:
            if (node := stack.pop()) not in seen:
                seen.add(node)
                sources += deciding_values(node.test.branch) if node.test else []
                stack += node.predecessors
            if len(seen) > _WIDEST_MERGE:
                return [None]
        return sources
