"""Turns a function's blocks and regions into one graph of straight runs of ops."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from typing import TypeVar

from nvvm_lsp.checks.facts.integers import Integers
from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.ir.attributes import AffineMap
from nvvm_lsp.ir.operations import Block, Operation, Region, Value
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.statements import Kind, Operand

Result = TypeVar("Result")
Work = Generator[None, None, Result]  # yields wherever the editor may pause it

_UNSEEN_CODE = frozenset(
    {"func.call", "func.call_indirect", "llvm.call", "llvm.call_intrinsic", "llvm.invoke"}
    | {"llvm.inline_asm", "nvvm.inline_ptx"}
)
_STOPS = frozenset({"nvvm.exit", "llvm.intr.trap"})
_NOTABLE = _UNSEEN_CODE | _STOPS
RETURNS = frozenset({"llvm.return", "func.return", "gpu.return", "gpu.terminator"})
_PASSED = {1: ("destOperands",), 2: ("trueDestOperands", "falseDestOperands")}
_OPS_A_STEP = 2000


class Test(Record):
    """One way out of a branch. For a `for` loop, true enters the body; a switch numbers its ways."""

    branch: Operation
    outcome: int


class Loop(Record, frozen=False):
    header: Node
    latches: list[Node]
    parent: Loop | None = None
    height: int = 1  # the deepest nesting of loops that starts with this one

    def contains(self, node: Node) -> bool:
        loop = node.loop
        while loop is not None and loop is not self:
            loop = loop.parent
        return loop is self


class Node(Record, frozen=False):
    test: Test | None = None  # each way out of a branch starts with a node of its own
    ops: list[Operation] = field(default_factory=list)
    successors: list[Node] = field(default_factory=list)
    predecessors: list[Node] = field(default_factory=list)
    rank: int = -1  # in the graph's order; negative where nothing leads here
    loop: Loop | None = None  # the innermost


class Merge(Record):
    """A block's argument or a region op's result: what it is given, and by which node. None is a value unknown."""

    value: Value
    node: Node
    inputs: list[tuple[Value | None, Node]]


class UnclearFlowError(Exception):
    """A broken op or a missing brace hides where control goes."""


class Builder:
    def __init__(self, integers: Integers) -> None:
        self.entry, self.exit = Node(), Node()
        self.unknown: list[Operation] = []  # ops that may do anything
        self.merges: dict[object, Merge] = {}
        self.counted_loops: dict[Node, Operation] = {}  # by header
        self._integers = integers
        self._work = 0

    def build(self, body: Region) -> Work[None]:
        for end, _ in (yield from self._region(body, self.entry)):
            _follow(end, self.exit)

    def _pass(self, source: Node, target: Node, values: Iterable[Value | None], receivers: Sequence[Value]) -> None:
        _follow(source, target)
        given = dict(enumerate(values))
        for value in receivers:
            merge = self.merges.setdefault(key_of(value), Merge(value, target, []))
            merge.inputs.append((given.get(value.position), source))

    def _region(self, region: Region, start: Node) -> Work[list[tuple[Node, list[Value | None]]]]:
        """The nodes in which it ends, each with its terminator's operands."""
        if not region.closed:
            raise UnclearFlowError
        if not region.blocks:
            return [(start, [])]
        starts = {block: Node() for block in region.blocks[1:]} | {region.blocks[0]: start}
        ends: list[tuple[Node, list[Value | None]]] = []
        for block in region.blocks:
            node = yield from self._block(block, starts[block])
            last = block.operations[-1] if block.operations else None
            ended = last is not None and last.statement.is_valid and "terminator" in last.statement.traits
            if last is None or not ended:
                if len(region.blocks) > 1:
                    raise UnclearFlowError
                ends.append((node, []))
            elif last.statement.successors:
                self._branch(last, node, starts)
            else:
                ends.append((node, _values(last, last.statement.operands)))
        return ends

    def _block(self, block: Block, node: Node) -> Work[Node]:
        self._work += 20
        for op in block.operations:
            statement = op.statement
            node.ops.append(op)
            self._work += 1
            if op.regions or not statement.is_valid or statement.name in _NOTABLE:
                node = yield from self._notable(op, node)
            if self._work > _OPS_A_STEP:
                self._work = 0
                yield None
        return node

    def _notable(self, op: Operation, node: Node) -> Work[Node]:
        name = op.name if op.statement.is_valid and op.statement.kind is Kind.KNOWN else ""
        if name in _STOPS:
            _follow(node, self.exit)
            return Node()
        after = Node()
        if name in ("scf.if", "affine.if"):
            ways = [*op.regions, None][:2]
            for outcome, region in zip((True, False), ways, strict=False):
                yield from self._way(op, region, _way_out(node, op, outcome), after)
        elif name == "scf.index_switch":
            for number, case in enumerate(op.regions):
                yield from self._way(op, case, _way_out(node, op, number), after)
        elif name in ("scf.execute_region", "memref.alloca_scope"):
            yield from self._way(op, op.regions[0], _follow(node, Node()), after)
        elif name in ("scf.for", "affine.for"):
            yield from self._counted_loop(op, node, after)
        elif name == "scf.while":
            yield from self._while_loop(op, node, after)
        else:
            self.unknown.append(op)
            return node
        return after

    def _way(self, op: Operation, region: Region | None, start: Node, after: Node) -> Work[None]:
        for end, values in (yield from self._region(region, start)) if region else [(start, [])]:
            self._pass(end, after, values, op.results())

    def _branch(self, op: Operation, node: Node, starts: dict[Block, Node]) -> None:
        count = len(op.statement.successors)
        for position in range(count):
            target = op.successor(position)
            if target is None or target is op.region.blocks[0]:
                raise UnclearFlowError
            simple = op.name.endswith((".br", ".cond_br"))
            values = _values(op, op.statement.group(_PASSED[count][position])) if simple else []
            source = node if count == 1 else _way_out(node, op, position == 0 if simple else position)
            self._pass(source, starts[target], values, target.arguments)

    def _counted_loop(self, op: Operation, node: Node, after: Node) -> Work[None]:
        """The body is the header, so that a loop which certainly runs has no way around it."""
        inits = _values(op, op.statement.group("initArgs" if op.name == "scf.for" else "inits"))
        first = op.value(op.statement.operand("lowerBound")) if op.name == "scf.for" else None
        header, arguments = Node(), _arguments(op.regions[0])
        self.counted_loops[header] = op
        if not self._certainly_runs(op):
            self._pass(_way_out(node, op, False), after, inits, op.results())
            node = _way_out(node, op, True)
        self._pass(node, header, [first, *inits], arguments)
        for end, values in (yield from self._region(op.regions[0], header)):
            self._pass(end, header, [None, *values], arguments)
            self._pass(_follow(end, Node()), after, values, op.results())

    def _certainly_runs(self, op: Operation) -> bool:
        if op.name == "scf.for":
            bounds: list[object] = [self._integers.constant(op, name) for name in ("lowerBound", "upperBound")]
        else:
            maps = [op.statement.find(name, AffineMap) for name in ("lowerBoundMap", "upperBoundMap")]
            bounds = [one.results[0] if one and len(one.results) == 1 else None for one in maps]
        low, high = bounds
        return isinstance(low, int) and isinstance(high, int) and 0 <= low < high

    def _while_loop(self, op: Operation, node: Node, after: Node) -> Work[None]:
        before, body = op.body("before"), op.body("after")
        ending = before.operations[-1:]
        if not ending or ending[0].name != "scf.condition" or not ending[0].statement.is_valid:
            raise UnclearFlowError
        header, start = Node(), Node()
        self._pass(node, header, _values(op, op.statement.operands), _arguments(before))
        for end, values in (yield from self._region(before, header)):
            self._pass(_way_out(end, ending[0], True), start, values[1:], _arguments(body))
            self._pass(_way_out(end, ending[0], False), after, values[1:], op.results())
        for end, values in (yield from self._region(body, start)):
            self._pass(end, header, values, _arguments(before))


def _follow(source: Node, target: Node) -> Node:
    source.successors.append(target)
    return target


def _way_out(node: Node, branch: Operation, outcome: int) -> Node:
    return _follow(node, Node(Test(branch, outcome)))


def _values(op: Operation, operands: Iterable[Operand]) -> list[Value | None]:
    return [op.value(operand) for operand in operands]


def _arguments(region: Region) -> list[Value]:
    return region.blocks[0].arguments if region.blocks else []
