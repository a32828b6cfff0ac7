"""How a branch or a predicate narrows down the threads that get somewhere."""

from __future__ import annotations

from nvvm_lsp.checks.flow.nodes import COUNTED_LOOPS, Node, Way
from nvvm_lsp.checks.flow.passes import Pass, Reach
from nvvm_lsp.checks.flow.sums import Sum, by_thread, unknown
from nvvm_lsp.checks.flow.uniformity import deciding_values, is_uniform
from nvvm_lsp.checks.flow.values import Values, width_of
from nvvm_lsp.dialects.effects import Computes, Stops
from nvvm_lsp.ir.attributes import ElementsAttr, IntegerSet
from nvvm_lsp.ir.elements import decode
from nvvm_lsp.ir.operations import Operation, Value

_MOST_CONDITIONS = 32
_MOST_PARTS = 8  # of one condition, joined by `and` or `or`
_LONGEST_EXIT = 8


def after_branch(values: Values, reach: Reach, node: Node, way: Way, pass_: Pass) -> Reach | None:
    """The reach at the start of one way out of a branch; None where no thread of any block goes there."""
    branch, source = way.branch, node.predecessors[0]
    if not way.is_followed:
        return opened(reach, node, uniform=False)
    if branch.name in COUNTED_LOOPS:
        sides, width = loop_test(values, branch, pass_)
        counter = branch.regions[0].blocks[0].arguments[0]
        truth = values.compare("ult" if branch.statement.has("unsignedCmp") else "slt", sides, width, counter)
        found = _narrowed(values, reach, branch, truth, bool(way.outcome), [counter])
    elif branch.name == "affine.if" or not isinstance(way.outcome, bool):
        truth = _holds(values, branch, pass_) if branch.name == "affine.if" else _is_picked(values, way, pass_)
        outcome = branch.name != "affine.if" or bool(way.outcome)
        found = _narrowed(values, reach, branch, truth, outcome, deciding_values(branch))
        found = found._replace(doubt=pass_) if found and truth.unknown and pass_.loop else found
    else:
        found = under_condition(values, reach, branch, deciding_values(branch)[0], way.outcome, pass_)
    if found is None:
        return None
    is_loop_test = source.loop is not None and any(one in source.loop.exits for one in source.successors)
    found = found._replace(doubt=reach.doubt) if is_loop_test else found
    left = reach.threads & ~found.threads
    others = [one for one in source.successors if one is not node] if left else []
    if others and all(_only_returns(values, one) for one in others):
        found = found._replace(finished=reach.finished | left)
        # The same branch is what an `if` or a loop at a kernel's end becomes: true enters it, and false joins its end.
        skips = way.outcome is True and (is_loop_test or len(others[0].successors[0].predecessors) > 1)
        return found if skips else found._replace(returned=reach.returned | left, split=reach.split)
    return found


def under_condition(
    values: Values, reach: Reach, op: Operation, condition: Value | None, outcome: bool, pass_: Pass
) -> Reach | None:
    """The reach where an i1 is `outcome`. A true `and`, or a false `or`, narrows it by each of its sides."""
    parts, found = [condition], reach
    for done, part in enumerate(parts):
        truth, source = values.of(part, pass_), part.defined_by if part else None
        is_joint = values.function.find(source, Computes) == Computes("and" if outcome else "or")
        if source and is_joint and truth.unknown and done < _MOST_PARTS:
            parts += map(source.value, source.statement.operands)
        elif (narrowed := _narrowed(values, found, op, truth, outcome, [part])) is None:
            return None
        else:
            varies = truth.unknown and part and values.graph.loop_of(part)
            found = narrowed._replace(doubt=pass_) if varies else narrowed
    return found


def loop_test(values: Values, loop: Operation, pass_: Pass) -> tuple[list[Sum], int]:
    """A counted loop's counter and its end, with their width."""
    counter = loop.regions[0].blocks[0].arguments[0]
    return [values.of(counter, pass_), values.bounds(loop, pass_)[1]], width_of(counter.type) or 64


def opened(reach: Reach, condition: object, *, uniform: bool) -> Reach:
    if len(reach.conditions) >= _MOST_CONDITIONS:  # one condition stands for them all
        return reach._replace(conditions=frozenset([object()]), uniform=False)
    return reach._replace(conditions=reach.conditions | {condition}, uniform=reach.uniform and uniform)


def _narrowed(
    values: Values, reach: Reach, op: Operation, truth: Sum, outcome: bool, deciding: list[Value | None]
) -> Reach | None:
    if truth.exact is not None:
        return reach if bool(truth.exact) == outcome else None
    if (truths := truth.numbers) is None:
        return opened(reach, (truth, outcome), uniform=all(is_uniform(values.function, one) for one in deciding))
    threads = reach.threads & (values.block.where(truths) if outcome else ~values.block.where(truths))
    if not threads and values.block.is_exact:
        return None
    return reach if threads == reach.threads else reach._replace(threads=threads, split=op)


def _holds(values: Values, branch: Operation, pass_: Pass) -> Sum:
    """The condition of an `affine.if`."""
    condition, truth = branch.statement.attribute("condition", IntegerSet), Sum(1)
    inputs = [values.of(value, pass_) for value in deciding_values(branch)]
    for expression, relation in condition.constraints:
        sides = [values.affine(expression, inputs, condition.dimensions), Sum(0)]
        holds = values.compare("eq" if relation == "==" else "sge", sides, 64, None)
        truth = holds if truth.exact == 1 else values.compute("and", [truth, holds], 1, 1) or unknown(None)
    return truth


def _is_picked(values: Values, way: Way, pass_: Pass) -> Sum:
    """Whether a switch goes that way."""
    statement, selector = way.branch.statement, values.of(next(iter(deciding_values(way.branch)), None), pass_).numbers
    literal = statement.find("case_values", ElementsAttr)
    if selector is None or not (literal or way.branch.name == "scf.index_switch"):
        return unknown(None)
    cases = list(decode(literal).expanded()) if literal else statement.integers("cases")
    picked = (number == cases[way.outcome - 1] if way.outcome else number not in cases for number in selector)
    return by_thread(tuple(map(int, picked)))


def _only_returns(values: Values, node: Node) -> bool:
    for _ in range(_LONGEST_EXIT):
        is_idle = all("terminator" in op.statement.traits or values.function.find(op, Stops) for op in node.ops)
        if len(node.successors) != 1 or not is_idle:
            break
        node = node.successors[0]
    return node is values.graph.exit
