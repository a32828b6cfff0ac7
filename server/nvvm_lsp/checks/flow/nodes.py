"""Turns a function's blocks and regions into one graph of straight runs of ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from nvvm_lsp.checks.function import Function, is_function
from nvvm_lsp.dialects.effects import Stops
from nvvm_lsp.ir.operations import Block, Operation, Region, Value
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.statements import Operand

COUNTED_LOOPS = ("scf.for", "affine.for")
_PASSED = {1: ("destOperands",), 2: ("trueDestOperands", "falseDestOperands")}
_Ends = list[tuple["Node", list[Value | None]]]  # the nodes in which a region ends, with the values that they yield


class Way(Record):
    """One way out of a branch: true or false, or for a switch 0 for the default and then the number of the case."""

    branch: Operation
    outcome: int
    is_followed: bool = True  # else it enters the region of an op whose meaning we do not know


class Loop(Record, frozen=False):
    header: Node
    latches: list[Node]  # they lead back to the header
    parent: Loop | None = None
    height: int = 1  # the deepest nesting of loops that starts with this one
    nodes: list[Node] = field(default_factory=list)  # in the graph's order, with those of inner loops
    exits: list[Node] = field(default_factory=list)  # the first nodes outside it


class Node(Record, frozen=False):
    way: Way | None = None  # each way out of a branch starts with a node of its own
    ops: list[Operation] = field(default_factory=list)
    successors: list[Node] = field(default_factory=list)
    predecessors: list[Node] = field(default_factory=list)
    rank: int = -1  # in the graph's order; negative where nothing leads here
    loop: Loop | None = None  # the innermost

    @property
    def is_header(self) -> bool:
        return self.loop is not None and self.loop.header is self


class Merge(Record):
    """A block's argument or a region op's result, with what each node before it gives it. None is a value unknown."""

    value: Value
    node: Node
    inputs: dict[Node, Value | None]


class UnclearFlowError(Exception):
    """A broken op or a missing brace hides where control goes."""


class Builder:
    """`scf` and `affine` ops get the shape that their lowering to `cf` has, so the analyses see no difference."""

    def __init__(self, function: Function) -> None:
        self.entry, self.exit = Node(), Node()
        self.merges: dict[object, Merge] = {}  # by the value's key
        self.unknown: list[Operation] = []  # the ops whose regions may run in any way
        self._stops = {op for op, _ in function.declaring(Stops)}

    def build(self, body: Region) -> None:
        for end, _ in self._region(body, self.entry):
            _follow(end, self.exit)

    def _pass(self, source: Node, target: Node, values: Iterable[Value | None], receivers: Sequence[Value]) -> None:
        _follow(source, target)
        given = dict(enumerate(values))
        for value in receivers:
            self.merges.setdefault(value.key, Merge(value, target, {})).inputs[source] = given.get(value.position)

    def _region(self, region: Region | None, start: Node) -> _Ends:
        if region is not None and not region.closed:
            raise UnclearFlowError
        if region is None or not region.blocks:
            return [(start, [])]
        starts = {block: Node() for block in region.blocks[1:]} | {region.blocks[0]: start}
        ends: _Ends = []
        for block, node in starts.items():
            for op in block.operations:
                node.ops.append(op)
                if op.regions and not is_function(op):
                    node = self._enter(op, node)
                elif op in self._stops:
                    _follow(node, self.exit)
                    node = Node()
            last = block.operations[-1] if block.operations else None
            if last is None or not (last.statement.is_valid and "terminator" in last.statement.traits):
                if len(region.blocks) > 1:
                    raise UnclearFlowError
                ends.append((node, []))
            elif last.statement.successors:
                self._branch(last, node, starts)
            else:
                ends.append((node, _values(last, last.statement.operands)))
        return ends

    def _enter(self, op: Operation, node: Node) -> Node:
        """Adds the op's regions, and returns the node after them."""
        name, after = op.name if op.statement.is_valid else "", Node()
        ways: list[tuple[Region | None, Node]] = []
        if name in ("scf.if", "affine.if"):
            regions = zip([*op.regions, None], (True, False), strict=False)
            ways = [(region, _way_out(node, op, outcome)) for region, outcome in regions]
        elif name == "scf.index_switch":
            cases = [op.body("defaultRegion"), *op.bodies("caseRegions")]
            ways = [(case, _way_out(node, op, number)) for number, case in enumerate(cases)]
        elif name in ("scf.execute_region", "memref.alloca_scope"):
            ways = [(op.regions[0], _follow(node, Node()))]
        elif name in COUNTED_LOOPS:
            self._counted_loop(op, node, after)
        elif name == "scf.while":
            self._while_loop(op, node, after)
        else:
            self.unknown.append(op)
            for number, region in enumerate([None, *op.regions]):
                for end, _ in self._region(region, _follow(node, Node(Way(op, number, is_followed=False)))):
                    _follow(end, after)
        for region, start in ways:
            for end, values in self._region(region, start):
                self._pass(end, after, values, op.results())
        return after

    def _branch(self, op: Operation, node: Node, starts: dict[Block, Node]) -> None:
        count, groups = len(op.statement.successors), op.statement.operand_groups
        is_plain = count in _PASSED and _PASSED[count][0] in groups
        for position in range(count):
            target = op.successor(position)
            if target is None or target is op.region.blocks[0]:
                raise UnclearFlowError
            values = _values(op, groups[_PASSED[count][position]]) if is_plain else []
            source = node if count == 1 else _way_out(node, op, position == 0 if is_plain else position)
            self._pass(source, starts[target], values, target.arguments)

    def _counted_loop(self, op: Operation, node: Node, after: Node) -> None:
        inits = _values(op, op.statement.group("initArgs" if op.name == "scf.for" else "inits"))
        header, arguments = Node(), _arguments(op.regions[0])
        self._pass(node, header, [None, *inits], arguments)
        for end, values in self._region(op.regions[0], _way_out(header, op, True)):
            self._pass(end, header, [None, *values], arguments)
        self._pass(_way_out(header, op, False), after, arguments[1:], op.results())

    def _while_loop(self, op: Operation, node: Node, after: Node) -> None:
        before, body = op.body("before"), op.body("after")
        ending = before.operations[-1:]
        if not ending or ending[0].name != "scf.condition" or not ending[0].statement.is_valid:
            raise UnclearFlowError
        header, start = Node(), Node()
        self._pass(node, header, _values(op, op.statement.operands), _arguments(before))
        for end, values in self._region(before, header):
            self._pass(_way_out(end, ending[0], True), start, values[1:], _arguments(body))
            self._pass(_way_out(end, ending[0], False), after, values[1:], op.results())
        for end, values in self._region(body, start):
            self._pass(end, header, values, _arguments(before))


def _follow(source: Node, target: Node) -> Node:
    source.successors.append(target)
    return target


def _way_out(node: Node, branch: Operation, outcome: int) -> Node:
    return _follow(node, Node(Way(branch, outcome)))


def _values(op: Operation, operands: Iterable[Operand]) -> list[Value | None]:
    return [op.value(operand) for operand in operands]


def _arguments(region: Region) -> list[Value]:
    return region.blocks[0].arguments if region.blocks else []
