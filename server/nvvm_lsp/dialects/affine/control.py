"""`affine.for`, `affine.if` and `affine.yield`."""

from __future__ import annotations

from functools import partial, reduce

from nvvm_lsp.dialects.affine import maps
from nvvm_lsp.dialects.affine.inputs import check_inputs
from nvvm_lsp.dialects.common import indexing, structured, yields
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.affine import AffineInput
from nvvm_lsp.ir.attributes import AffineMap, IntegerAttr, IntegerSet, UnknownAttr
from nvvm_lsp.ir.findings import Findings, Related
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.types import I1, INDEX
from nvvm_lsp.ir.wording import code_list, counted
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.tokens import HASH

family = Family(effects=[])

# The attribute and the operands of each bound, by the keyword that picks among its map's results.
_BOUNDS = {"max": ("lowerBoundMap", "lowerBoundOperands"), "min": ("upperBoundMap", "upperBoundOperands")}
_YIELD_PARENTS = ("affine.for", "affine.if", "affine.parallel")

for_ = family.op(
    "affine.for",
    "Counts by a constant step from the lower bound up to, but not including, the upper bound. A bound is a number, "
    "a symbol, or an affine map: of several results, the lower takes the `max` and the upper the `min`.",
)
if_ = family.op("affine.if", "Runs its first region where the operands meet every constraint of the affine set.")
yield_ = family.op("affine.yield", "Ends a region of an affine op, and passes values to the next iteration or out.")


def _read_bound(p: OpParser, keyword: str) -> None:
    reader, (attribute, group) = p.reader, _BOUNDS[keyword]
    picks, start = p.accept(keyword), reader.start
    if p.at_value:
        p.operand(group)
        p.set(attribute, AffineMap(0, 1, (AffineInput("s", 0),)), reader.since(start))
        return
    bound = reader.attribute() if reader.kind == HASH or p.at("affine_map") else reader.number(INDEX)
    span = reader.since(start)
    p.set(attribute, AffineMap(0, 0, (bound.value,)) if isinstance(bound, IntegerAttr) else bound, span)
    if isinstance(bound, AffineMap) or (isinstance(bound, UnknownAttr) and p.at("(")):
        maps.read_inputs(p, attribute, group)
    if isinstance(bound, AffineMap) and len(bound.results) > 1 and not picks:
        reader.reject(f"this bound has {len(bound.results)} results, so it needs `{keyword}` before it", span)


for_.form("`%i = 0 to` $upperBoundOperands (`step` $step^)? $region")


@for_.syntax
def _parse_for(p: OpParser) -> None:
    counter = structured.read_counter(p)
    p.expect("=")
    _read_bound(p, "max")
    p.expect("to")
    _read_bound(p, "min")
    p.set("step", IntegerAttr(1, INDEX))
    if p.accept("step"):
        step = p.attribute("step")
        if isinstance(step, IntegerAttr) and step.value < 0:
            p.reader.reject(
                "the step cannot be negative; count upward and reverse the index", p.attribute_spans["step"]
            )
    carried = structured.read_carried_values(p, "iter_args", "inits")
    p.region("region", [counter, *carried])
    p.attribute_dictionary()


@for_.rule
def _check_for(op: Statement) -> Findings:
    for attribute, group in _BOUNDS.values():
        bound = op.attribute(attribute, AffineMap)
        yield from maps.check_input_count(bound, op.group(group), op.span_of(attribute))
        if not bound.results:
            yield maps.MAP_SHAPE.at(op.span_of(attribute), "a bound's map needs at least one result")
    if op.release >= 23 and op.integer("step") <= 0:
        yield structured.LOOP_BOUNDS.at(op.span_of("step"), f"a step must be positive, not {op.integer('step')}")
    yield from yields.check_carried(op, "inits")


@for_.context_rule
def _check_for_in_context(op: Operation) -> Findings:
    statement, region = op.statement, op.body("region")
    yield from yields.check_arguments(op, region, [INDEX, *statement.result_types])
    for attribute, group in _BOUNDS.values():
        yield from check_inputs(op, statement.group(group), statement.attribute(attribute, AffineMap).dimensions)
    yield from yields.check_left_out(op, region, "affine.yield")


@for_.lowering
def _lower_for(op: Statement, emit: Emitter) -> None:
    region = emit.operation.body("region")
    bounds = [
        maps.extreme(emit, keyword, maps.results_of(emit, attribute, emit.operands(group)))
        for keyword, (attribute, group) in _BOUNDS.items()
    ]
    results = structured.counted_loop(
        emit,
        [*bounds, indexing.index(op.integer("step"))],
        emit.operands("inits"),
        lambda counter, carried: emit.inline(region, [counter, *carried]),
    )
    emit.define(*results)


if_.form("$condition `(` operands `)` $thenRegion (`else` $elseRegion^)?")


@if_.syntax
def _parse_if(p: OpParser) -> None:
    p.attribute("condition")
    maps.read_inputs(p, "condition", "_0")
    p.add_types("_0", [INDEX] * len(p.uses["_0"]))
    structured.read_branches(p)


@if_.rule
def _check_if(op: Statement) -> Findings:
    yield from maps.check_input_count(op.attribute("condition", IntegerSet), op.operands, op.span_of("condition"))


@if_.context_rule
def _check_if_in_context(op: Operation) -> Findings:
    yield from check_inputs(op, op.statement.operands, op.statement.attribute("condition", IntegerSet).dimensions)
    yield from yields.check_else(op)
    for region in op.regions:
        yield from yields.check_left_out(op, region, "affine.yield")


@if_.lowering
def _lower_if(op: Statement, emit: Emitter) -> None:
    condition, inputs = op.attribute("condition", IntegerSet), emit.operands()
    tests = [
        emit.compare(
            "icmp eq" if relation == "==" else "icmp sge", maps.evaluate(emit, side, condition.dimensions, inputs), 0
        )
        for side, relation in condition.constraints
    ]
    structured.lower_branches(emit, reduce(partial(emit.binary, "and"), tests or [constant(1, I1)]))


@yield_.context_rule
def _check_yield_in_context(op: Operation) -> Findings:
    parent, statement = op.parent, op.statement
    if parent is None or parent.name not in _YIELD_PARENTS:
        if not op.in_unknown_surroundings:
            yield yields.YIELD_TYPES.at(statement.name_span, f"`{op.name}` belongs in {code_list(_YIELD_PARENTS)}")
        return
    if not parent.statement.is_valid or not op.region.closed:
        return
    results = parent.statement.results
    if len(results) != len(statement.operands):
        message = f"this passes {counted(len(statement.operands), 'value')}, but `{parent.name}` has"
        yield yields.YIELD_TYPES.at(statement.name_span, f"{message} {counted(len(results), 'result')}")
    for operand, result in zip(statement.operands, results, strict=True):
        if not same_type(operand.type, result.type):
            message = f"this passes {operand.type} where `{parent.name}` needs {result.type}"
            yield yields.YIELD_TYPES.at(operand.type_span, message, related=[Related(parent, result.span, "declared")])
