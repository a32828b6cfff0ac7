"""What the loops and conditionals of scf and affine share: pieces of their syntax, and their lowering."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nvvm_lsp.dialects.common.branch_hints import branch_hints
from nvvm_lsp.dialects.emitter import Emitter, LlvmBlock, LlvmValue
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.types import INDEX
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.op_parser import Argument, OpParser, Typed

# Takes the induction variable and the loop-carried values, and gives those for the next iteration.
LoopBody = Callable[[LlvmValue, Sequence[LlvmValue]], Sequence[LlvmValue]]
# The same for a nest of loops, with an induction variable for each.
NestBody = Callable[[Sequence[LlvmValue], Sequence[LlvmValue]], Sequence[LlvmValue]]

LOOP_BOUNDS = Rule(
    "mlir/loop-bounds",
    "A loop has one lower bound, one upper bound and one positive step for each induction variable.",
    given="",
    wrong="affine.parallel (%i, %j) = (0, 0) to (8) {\n}",
    right="affine.parallel (%i, %j) = (0, 0) to (8, 8) {\n}",
)


def read_counter(p: OpParser) -> Argument:
    """The name of an induction variable, which is an index and may have a location."""
    counter = p.name().typed(INDEX)
    p.optional_location()
    return counter


def read_counters(p: OpParser) -> list[Argument]:
    return p.reader.enclosed("(", lambda: read_counter(p))


def require_one_each(p: OpParser, counters: Sequence[Argument], count: int, start: int) -> None:
    """Requires one bound or step for each counter, in the list that has just been read from `start`."""
    if count != len(counters):
        message = f"this lists {counted(count, 'value')} for {counted(len(counters), 'induction variable')}"
        raise SyntaxFault(LOOP_BOUNDS.at(p.reader.since(start), message))


def read_optional_results(p: OpParser, group: str = "results") -> list[Typed]:
    types = p.result_types() if p.accept("->") else []
    p.add_types(group, types)
    return types


def read_assignments(p: OpParser, group: str) -> list[Argument]:
    """`(%inside = %initial, ...)`. The initial values go to the group; the names come back without types."""

    def assignment() -> Argument:
        name = p.name()
        p.optional_location()
        p.expect("=")
        p.operand(group)
        return name

    return p.reader.enclosed("(", assignment)


def read_carried_values(p: OpParser, keyword: str, group: str) -> list[Argument]:
    """An optional `keyword(%inside = %initial, ...) -> (types)`, which also gives the op's results."""
    start = p.reader.start
    if not p.accept(keyword):
        p.add_types("results", [])
        return []
    names = read_assignments(p, group)
    types = read_optional_results(p)
    if len(names) != len(types):
        message = f"`{keyword}` names {counted(len(names), 'value')}, but lists {counted(len(types), 'type')}"
        p.reader.reject(message, p.reader.since(start))
    p.add_types(group, types)
    return [name.typed(typed.type) for name, typed in zip(names, types, strict=True)]


def read_branches(p: OpParser) -> None:
    """`-> types { ... } else { ... } {attributes}`, of which only the first region must be there."""
    read_optional_results(p)
    p.region("thenRegion")
    if p.accept("else"):
        p.region("elseRegion")
    p.attribute_dictionary()


def join_block(emit: Emitter, name: str) -> LlvmBlock:
    """The block in which the current op's paths meet, with an argument for each of its results."""
    return emit.new_block(name, map(emit.convert, emit.operation.statement.result_types))


def continue_at(emit: Emitter, join: LlvmBlock) -> None:
    emit.enter(join)
    emit.define(*join.arguments)


def lower_branches(emit: Emitter, condition: LlvmValue) -> None:
    """The current op's `thenRegion` and `elseRegion`."""
    join = join_block(emit, "endif")
    arms = {
        name: (emit.new_block(name), region)
        for name in ("then", "else")
        for region in emit.operation.bodies(f"{name}Region")
        if region.blocks
    }
    taken, other = (emit.edge(arms[name][0] if name in arms else join) for name in ("then", "else"))
    emit.effect(f"br {condition}, {taken}, {other}")
    for block, region in arms.values():
        emit.enter(block)
        emit.branch(join, emit.inline(region))
    continue_at(emit, join)


def counted_loop(
    emit: Emitter,
    bounds: Sequence[LlvmValue],
    initial: Sequence[LlvmValue],
    body: LoopBody,
    *,
    unsigned: bool = False,
) -> Sequence[LlvmValue]:
    """`bounds` are the start, the exclusive end and the step. Returns the carried values after the last iteration."""
    start, end, step = bounds
    header = emit.new_block("for", (value.type for value in (start, *initial)))
    inside, after = emit.new_block("body"), emit.new_block("endfor")
    emit.branch(header, [start, *initial])
    emit.enter(header)
    counter, *carried = header.arguments
    unfinished = emit.compare("icmp ult" if unsigned else "icmp slt", counter, end)
    emit.effect(f"br {unfinished}, {emit.edge(inside)}, {emit.edge(after)}")
    emit.enter(inside)
    following = body(counter, carried)
    back = emit.edge(header, [emit.binary("add", counter, step), *following])
    emit.effect(f"br {back}{branch_hints(emit)}")
    emit.enter(after)
    return carried


def loop_nest(
    emit: Emitter,
    bounds: Sequence[Sequence[LlvmValue]],
    initial: Sequence[LlvmValue],
    body: NestBody,
    *,
    unsigned: bool = False,
) -> Sequence[LlvmValue]:
    """Emits one counted loop inside the other, outermost first."""

    def nest(counters: list[LlvmValue], carried: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        if len(counters) == len(bounds):
            return body(counters, carried)
        return counted_loop(
            emit, bounds[len(counters)], carried, lambda new, values: nest([*counters, new], values), unsigned=unsigned
        )

    return nest([], initial)
