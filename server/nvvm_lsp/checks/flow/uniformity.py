"""Which values are certainly the same in all threads of a block."""

from __future__ import annotations

from nvvm_lsp.checks.flow.graph import graph_of
from nvvm_lsp.checks.flow.nodes import COUNTED_LOOPS, Merge
from nvvm_lsp.checks.flow.thread_block import effect_behind
from nvvm_lsp.checks.function import Function, query
from nvvm_lsp.dialects.effects import Computes, Overwrites, ReadsRegister
from nvvm_lsp.ir.operations import Operation, Value

_WIDEST_MERGE = 64  # how many nodes are searched for the branches that decide a merge


def deciding_values(branch: Operation) -> list[Value | None]:
    """The operands that pick a branch's way, or a loop's number of passes."""
    operands = branch.statement.operands
    if branch.name == "affine.for":
        operands = (*branch.statement.group("lowerBoundOperands"), *branch.statement.group("upperBoundOperands"))
    elif branch.name != "affine.if":
        operands = operands[: 3 if branch.name == "scf.for" else 1]
    return [branch.value(operand) for operand in operands]


@query
def overwritten(function: Function) -> set[object]:
    """The keys of the values that some op changes in place. Nothing is known about them, not even of a constant."""
    operands = ((op, one) for op, effect in function.declaring(Overwrites) for one in op.statement.group(effect.name))
    return {value.key for op, operand in operands if (value := op.value(operand))}


@query
def _verdicts(_function: Function) -> dict[object, bool]:
    return {}


def is_uniform(function: Function, value: Value | None) -> bool:
    """It is, unless something that may differ feeds into it. A loop's values may feed each other."""
    if value is None:
        return False
    verdicts, users = _verdicts(function), dict[object, list[object]]({value.key: []})
    stack, varying = [value], list[object]()
    while stack:
        key = (current := stack.pop()).key
        sources = ([] if verdicts[key] else [None]) if key in verdicts else _sources(function, current)
        verdicts[key] = True
        varying += [key] if None in sources else []
        for source in () if None in sources else filter(None, sources):
            stack += [source] if source.key not in users else []
            users.setdefault(source.key, []).append(key)
    while varying:
        if verdicts[reached := varying.pop()]:
            verdicts[reached] = False
            varying += users[reached]
    return verdicts[value.key]


def _sources(function: Function, value: Value) -> list[Value | None]:
    """The values that decide this one. None stands for something that may differ between threads."""
    graph, effect, op = graph_of(function), effect_behind(function, value), value.defined_by
    if value.key in overwritten(function):
        return [None]
    if isinstance(effect, ReadsRegister):
        return [] if effect.register in ("block size", "warp size") else [None]
    if merge := graph.merges.get(value.key):
        return _merged(function, merge)
    if value.block in function.op.regions[0].blocks[:1]:
        return [] if function.is_kernel else [None]
    if function.op.name == "gpu.launch" and function.op not in value.owner.ancestors():
        return []  # the host computed it
    return [op.value(operand) for operand in op.statement.operands] if op and isinstance(effect, Computes) else [None]


def _merged(function: Function, merge: Merge) -> list[Value | None]:
    value, sources = merge.value, list(merge.inputs.values())
    if value.owner.name in COUNTED_LOOPS:
        return deciding_values(value.owner) + (sources if value.block is None or value.position else [])
    seen, stack = {merge.node}, merge.node.predecessors[:]
    seen |= {graph_of(function).dominators.immediate(merge.node)} if stack else set()
    if merge.node.loop and merge.node.is_header and len(stack) == 2:  # threads in the same pass came the same way
        return sources + [one for way in merge.node.loop.exits if way.way for one in deciding_values(way.way.branch)]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            sources += (deciding_values(node.way.branch) if node.way.is_followed else [None]) if node.way else []
            stack += node.predecessors
        if len(seen) > _WIDEST_MERGE:
            return [None]
    return sources
