"""What an integer is in each thread of a block, where only constants and the thread's ids decide it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from itertools import cycle, islice

from nvvm_lsp.checks.facts.integers import MEANINGS, folded, integers_of, width_of
from nvvm_lsp.checks.facts.tracing import Tracer, key_of
from nvvm_lsp.checks.flow.graph import Graph
from nvvm_lsp.checks.flow.nodes import Loop, Node
from nvvm_lsp.checks.flow.thread_block import WARP, ThreadBlock, register_of
from nvvm_lsp.checks.functions import Function
from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.records import Record

Numbers = tuple[int, ...]  # one for each thread, or a single one for all
_COMPARISONS = ("llvm.icmp", "arith.cmpi", "index.cmp")
_SELECTS = ("llvm.select", "arith.select")
_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_COPIES = ("builtin.unrealized_conversion_cast", "llvm.freeze")
_LONGEST_CHAIN = 48  # each link costs a step for every thread


class _Known(Record):
    numbers: Numbers
    loop: Loop | None = None  # they hold only in the first pass of this loop and of those around it
    chain: int = 0


class ThreadValues:
    def __init__(self, function: Function, graph: Graph, block: ThreadBlock) -> None:
        self._function, self._graph, self._block = function, graph, block
        self._integers = integers_of(function)
        self._tracer: Tracer[_Known | None] = Tracer(self._inputs, self._derive)

    def of(self, value: Value | None, node: Node, *, first_pass: bool = False) -> Numbers | None:
        """As seen from the node. With `first_pass`, the loops around it are taken to have just begun."""
        known = self._tracer.trace(value) if value else None
        if known is None or (known.loop and not (first_pass and known.loop.contains(node))):
            return None
        return known.numbers

    def operand(self, op: Operation, name: str, *, first_pass: bool = False) -> Numbers | None:
        return self.of(op.value(op.statement.operand(name)), self._graph.node_of(op), first_pass=first_pass)

    def each(self, numbers: Numbers) -> Iterable[int]:
        return islice(cycle(numbers), self._block.size)

    def threads_where(self, truths: Numbers) -> int:
        """A set of threads, as bits."""
        if len(truths) == 1:
            return self._block.everyone if truths[0] else 0
        return int("".join(["1" if truth else "0" for truth in reversed(truths)]), 2)

    def _inputs(self, value: Value) -> list[Value | None]:
        if merge := self._graph.merges.get(key_of(value)):
            entering = [given for given, source in merge.inputs if 0 <= source.rank < merge.node.rank]
            return entering if len(entering) == 1 else []
        op = value.defined_by
        if op is None or not (op.name in MEANINGS or op.name in (*_COMPARISONS, *_SELECTS, *_COPIES)):
            return []
        return [op.value(operand) for operand in op.statement.operands]

    def _derive(self, value: Value) -> _Known | None:
        width, op = width_of(value.type), value.defined_by
        if width is None:
            return None
        if register := register_of(value, self._function.op):
            among_some = op and op.statement.has("membermask") and self._integers.constant(op, "membermask") != -1
            numbers = None if among_some else self._register(*register)
            return _Known(numbers) if numbers else None
        if op and "constant" in op.statement.traits and (number := op.statement.find("value", IntegerAttr)):
            return _Known((wrapped(number.value, width),))
        inputs = self._inputs(value)
        sources = [known for source in inputs if (known := self._tracer.known(source))]
        if not sources or len(sources) < len(inputs):
            return None
        merge = self._graph.merges.get(key_of(value))
        node = merge.node if merge else self._graph.node_of(op) if op in self._graph.positions and op else None
        loops = [source.loop for source in sources if source.loop]
        if not all(node and loop.contains(node) for loop in loops):
            return None
        if merge and merge.node.loop and merge.node.loop.header is merge.node:
            loops = [merge.node.loop]
        numbers = sources[0].numbers if merge or op is None else _computed(op, [s.numbers for s in sources], width)
        chain = max(source.chain for source in sources) + 1
        if numbers is None or chain > _LONGEST_CHAIN:
            return None
        return _Known(numbers, max(loops, key=lambda loop: loop.header.rank, default=None), chain)

    def _register(self, name: str, axis: int) -> Numbers | None:
        shape, threads = self._block.shape, range(self._block.size)
        if name == "size":
            return (shape[axis],) if self._block.is_exact else None
        if name == "thread":
            stride = math.prod(shape[:axis])
            known = self._block.is_exact or (axis == 0 and self._block.is_flat)
            return tuple(thread // stride % shape[axis] for thread in threads) if known else None
        if name == "elected":  # which lane it is does not matter, as long as it is always the same
            return tuple(int(thread % WARP == 0) for thread in threads)
        return tuple(thread % WARP for thread in threads) if name == "lane" else None


def _computed(op: Operation, sources: list[Numbers], width: int) -> Numbers | None:
    source_width = width_of(op.statement.operands[0].type) or width
    rows = list(islice(zip(*map(cycle, sources), strict=False), max(map(len, sources))))
    if op.name in _SELECTS:
        return tuple(chosen if condition else other for condition, chosen, other in rows)
    if op.name in _COPIES:
        return sources[0] if len(sources) == 1 and source_width == width else None
    if op.name in _COMPARISONS:
        predicate = op.statement.case("pred" if op.name == "index.cmp" else "predicate")
        relation, modulus = _RELATIONS.get(predicate[-2:]), 1 << source_width
        if relation is None or (source_width == 1 and predicate.startswith("s")):
            return None
        if predicate.startswith("u"):
            return tuple(relation(left % modulus, right % modulus) for left, right in rows)
        return tuple(relation(left, right) for left, right in rows)
    results: dict[Numbers, int] = {}
    for row in set(rows):
        if (number := folded(MEANINGS[op.name], row, source_width)) is None:
            return None
        results[row] = wrapped(number, width)
    return tuple(map(results.__getitem__, rows))
