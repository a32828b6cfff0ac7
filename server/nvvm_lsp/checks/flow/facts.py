"""All that the `sync/` rules know about one function. Each part is worked out when a rule first needs it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from nvvm_lsp.checks.flow.graph import Graph, graph_of
from nvvm_lsp.checks.flow.memory import Footprint, Memory
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.flow.reach import Reaches
from nvvm_lsp.checks.flow.thread_block import ThreadBlock, block_of
from nvvm_lsp.checks.flow.threads import ThreadValues
from nvvm_lsp.checks.flow.uniformity import Uniformity
from nvvm_lsp.checks.functions import Function, is_kernel
from nvvm_lsp.ir.findings import Related
from nvvm_lsp.ir.operations import Operation


class Flow:
    def __init__(self, function: Function, graph: Graph) -> None:
        self.function, self.graph = function, graph
        self.is_kernel = is_kernel(function.op)
        self._named: dict[tuple[str, ...], list[Operation]] = {}
        self._reaches: dict[bool, Reaches] = {}

    @cached_property
    def block(self) -> ThreadBlock:
        return block_of(self.function)

    @cached_property
    def values(self) -> ThreadValues:
        return ThreadValues(self.function, self.graph, self.block)

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.function, self.graph)

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.function, self.graph, self.values, self.uniformity)

    def reaches(self, *, first_pass: bool = False) -> Work[Reaches]:
        if first_pass not in self._reaches:
            reaches = Reaches(self.graph, self.values, self.uniformity, first_pass=first_pass)
            yield from reaches.compute()
            self._reaches[first_pass] = reaches
        return self._reaches[first_pass]

    def footprint(self, op: Operation) -> Work[Footprint | None]:
        reaches = yield from self.reaches(first_pass=True)
        yield None
        return self.memory.footprint(op, reaches.of(op).threads)

    def all_threads_agree(self, ops: Iterable[Operation]) -> Work[bool]:
        """Whether each of the ops runs in all threads of the block or in none."""
        reaches = yield from self.reaches()
        everyone = self.block.everyone
        return all(reach.uniform and reach.threads == everyone for reach in map(reaches.of, ops))

    def named(self, names: Iterable[str]) -> list[Operation]:
        """The valid ops of these names that can run, in the graph's order."""
        by_name = self.function.ops
        present = tuple(name for name in names if name in by_name)
        if present not in self._named:
            ops = [op for name in present for op in by_name[name] if op.statement.is_valid]
            self._named[present] = self.graph.in_order(ops)
        return self._named[present][:]

    def between(self, ops: list[Operation], first: Operation, last: Operation) -> list[Operation]:
        """The first and the last of the ordered `ops` that lie between two others."""
        position = self.graph.positions.__getitem__
        low, high = (bisect_left(ops, position(end), key=position) for end in (first, last))
        return [ops[low], ops[high - 1]] if low < high else []


def has_any(function: Function, names: Iterable[str]) -> bool:
    return not function.ops.keys().isdisjoint(names)


def flow_of(function: Function) -> Work[Flow | None]:
    """None where the control flow cannot be followed."""
    if Flow not in function.shared:
        graph = yield from graph_of(function)
        function.shared[Flow] = graph and Flow(function, graph)
    flow: Flow | None = function.shared[Flow]
    return flow


def note(op: Operation, message: str) -> Related:
    return Related(op, op.statement.name_span, message)
