"""What an integer is in each thread and each pass, as far as constants, thread ids and loop counters decide it."""

from __future__ import annotations

from functools import cached_property

from nvvm_lsp.checks.flow.graph import graph_of
from nvvm_lsp.checks.flow.nodes import COUNTED_LOOPS, Loop, Merge
from nvvm_lsp.checks.flow.passes import Instance, Pass, Tracer
from nvvm_lsp.checks.flow.sums import FOLDED, Numbers, Sum, by_thread, folded, linear, unknown
from nvvm_lsp.checks.flow.thread_block import ThreadBlock, block_of, effect_behind
from nvvm_lsp.checks.flow.uniformity import overwritten
from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.dialects.effects import Computes, ReadsRegister
from nvvm_lsp.ir.affine import AffineBinary, AffineExpr, AffineInput
from nvvm_lsp.ir.attributes import AffineMap, IntegerAttr
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.types import INDEX, IntegerType, Type

_NARROWEST_SUM = 32  # narrower arithmetic wraps on purpose too often for a sum to describe it
_WIDEST_MERGE = 8
_FOLLOWED = FOLDED | {"icmp", "affine"}


def width_of(type_: Type) -> int | None:
    """The number of bits of an integer type that is followed."""
    if isinstance(type_, IntegerType):
        return type_.width if 0 < type_.width <= 128 else None
    return 64 if type_ == INDEX else None


class Values:
    def __init__(self, function: Function) -> None:
        self.function, self.graph, self.whole = function, graph_of(function), Pass()
        self._overwritten = overwritten(function)
        self._tracer: Tracer[Sum] = Tracer(self._inputs, self._derive)
        self._comparisons: dict[object, Sum] = {}
        self._registers: dict[ReadsRegister, Sum | None] = {}

    @cached_property
    def block(self) -> ThreadBlock:
        return block_of(self.function, lambda op, name: self.operand(op, name, self.whole).exact)

    def of(self, value: Value | None, pass_: Pass) -> Sum:
        instance = self.instance(value, pass_)
        return self._tracer.trace(instance) if instance else unknown(None)

    def operand(self, op: Operation, operand: Operand | str, pass_: Pass) -> Sum:
        return self.of(op.value(op.statement.operand(operand) if isinstance(operand, str) else operand), pass_)

    def indices(self, op: Operation, group: str, pass_: Pass, map_name: str = "map") -> list[Sum]:
        """A group of operands, put through the op's affine map if it has one."""
        given = [self.operand(op, operand, pass_) for operand in op.statement.group(group)]
        map_ = op.statement.find(map_name, AffineMap)
        return [self.affine(result, given, map_.dimensions) for result in map_.results] if map_ else given

    def affine(self, expression: AffineExpr, inputs: list[Sum], dimensions: int) -> Sum:
        if isinstance(expression, AffineBinary):
            sides = [self.affine(side, inputs, dimensions) for side in (expression.left, expression.right)]
            operation = {"+": "add", "*": "mul"}.get(expression.operator, expression.operator)
            return self.compute(operation, sides, 64, 64) or unknown(None)
        if isinstance(expression, AffineInput):
            position = expression.position + dimensions * (expression.kind == "s")
            return inputs[position] if position < len(inputs) else unknown(None)
        return Sum(expression)

    def bounds(self, loop: Operation, pass_: Pass) -> list[Sum]:
        """The start, the end and the step of a counted loop."""
        if loop.name == "scf.for":
            return [self.operand(loop, operand, pass_) for operand in loop.statement.operands[:3]]
        ends = [self.indices(loop, f"{end}BoundOperands", pass_, f"{end}BoundMap") for end in ("lower", "upper")]
        return [*(end[0] if len(end) == 1 else unknown(None) for end in ends), Sum(loop.statement.integer("step"))]

    def compare(self, predicate: str, sides: list[Sum], width: int, value: Value | None) -> Sum:
        """The truth of a comparison. If it is open, equal comparisons share a symbol, as uniform as `value` is."""
        key = (predicate, *sides, width)
        if key not in self._comparisons:
            self._comparisons[key] = self.compute(predicate, sides, width, 1) or unknown(value)
        return self._comparisons[key]

    def compute(self, operation: str, operands: list[Sum], width: int, result_width: int) -> Sum | None:
        if len(operands) == 2 and (found := linear(operation, operands[0], operands[1], width)) is not None:
            if not found.terms:
                return Sum(wrapped(found.constant, width))
            if width >= _NARROWEST_SUM and found.is_small:
                return found
        if operation == "select" and operands[0].exact is not None:
            return operands[1 if operands[0].exact else 2]
        if any(operand.unknown for operand in operands):
            keeps_value = operation in ("sext", "zext", "copy") and min(width, result_width) >= _NARROWEST_SUM
            return operands[0] if keeps_value else None
        return self._as_sum(folded(operation, tuple(operand.known for operand in operands), width, result_width))

    def instance(self, value: Value | None, pass_: Pass) -> Instance | None:
        if value is None or (self._overwritten and value.key in self._overwritten):
            return None
        return value, pass_.current(self.graph.loop_of(value)) if self.graph.has_loops else pass_

    def merged(self, merge: Merge, pass_: Pass) -> list[Instance | None]:
        """What the paths that really lead there give a merge; nothing where those are not known."""
        visit = pass_.visits.get(merge.node)
        if visit is None or len(visit.sources) > _WIDEST_MERGE or (merge.node.is_header and not pass_.follows_last):
            return []
        return [self.instance(merge.inputs.get(source.node), source.pass_) for source in visit.sources]

    def _as_sum(self, numbers: Numbers | None) -> Sum | None:
        """What the one warp that is followed agrees on need not hold for the rest of a block of unknown size."""
        is_constant = numbers and len(numbers) > 1 and self.block.is_exact and len(set(numbers)) == 1
        return by_thread(numbers[:1] if is_constant else numbers) if numbers else None

    def _inputs(self, instance: Instance) -> list[Instance | None]:
        value, pass_ = instance
        if merge := self.graph.merges.get(value.key):
            return self.merged(merge, pass_)
        op = value.defined_by
        if op and (computes := self.function.find(op, Computes)) and computes.operation in _FOLLOWED:
            is_integer = all(width_of(operand.type) for operand in op.statement.operands)
            return [self.instance(op.value(operand), pass_) for operand in op.statement.operands if is_integer]
        return []

    def _derive(self, instance: Instance, inputs: list[Sum]) -> Sum:
        value, pass_ = instance
        width, op = width_of(value.type), value.defined_by
        if width is None:
            return unknown(value)
        if op and "constant" in op.statement.traits and (number := op.statement.find("value", IntegerAttr)):
            return Sum(wrapped(number.value, width))
        if merge := self.graph.merges.get(value.key):
            return inputs[0] if len(set(inputs)) == 1 else self._counter(merge, pass_) or unknown(value)
        effect = effect_behind(self.function, value)
        if isinstance(effect, ReadsRegister) and (op is None or op in self.graph.node_of):
            among_some = op and op.statement.has("membermask") and self.operand(op, "membermask", pass_).exact != -1
            if effect not in self._registers:
                self._registers[effect] = self._as_sum(self.block.read(effect))
            return (None if among_some else self._registers[effect]) or unknown(value)
        if not (op and inputs and isinstance(effect, Computes)):
            return unknown(value)
        if effect.operation == "affine":
            return next(iter(self.indices(op, "mapOperands", pass_)))
        operand_width = width_of(op.statement.operands[-1].type) or width
        if effect.operation == "icmp":
            return self.compare(
                op.statement.case("predicate") or op.statement.case("pred"), inputs, operand_width, value
            )
        return self.compute(effect.operation, inputs, operand_width, width) or unknown(value)

    def _counter(self, merge: Merge, pass_: Pass) -> Sum | None:
        """The value of a loop's counter, or of any other argument of its header that grows by a fixed step."""
        value, loop = merge.value, pass_.loop
        if not (merge.node.is_header and loop and pass_.outer and merge.node in pass_.visits):
            return None
        if value.owner.name in COUNTED_LOOPS and value.position == 0:
            start, _, step = self.bounds(value.owner, pass_.outer)
        elif len(merge.inputs) == 2 and len(loop.latches) == 1 and (addend := self._addend(merge, loop)):
            first = next(given for source, given in merge.inputs.items() if source is not loop.latches[0])
            start, step = self.of(first, pass_.outer), self.of(addend, pass_)
        else:
            return None
        if pass_.number is not None:
            return start + step * pass_.number
        return None if step.exact is None else start + pass_.counter * step.exact

    def _addend(self, merge: Merge, loop: Loop) -> Value | None:
        """What each pass adds to an argument of the header, if that is a constant or comes from outside the loop."""
        following = merge.inputs.get(loop.latches[0])
        op = following.defined_by if following else None
        if op is None or self.function.find(op, Computes) != Computes("add"):
            return None
        others = [one for one in map(op.value, op.statement.operands) if one is None or one.key != merge.value.key]
        if len(others) != 1 or (addend := others[0]) is None:
            return None
        is_constant = addend.defined_by and "constant" in addend.owner.statement.traits
        return addend if is_constant or self.graph.loop_of(addend) in (None, loop.parent) else None


values_of = query(Values)
