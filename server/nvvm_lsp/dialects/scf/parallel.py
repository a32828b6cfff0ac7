"""`scf.parallel` and its reductions."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.common import structured, yields
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Related
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[])

_BOUNDS = {"=": "lowerBound", "to": "upperBound", "step": "step"}

parallel = family.op(
    "scf.parallel",
    "A loop nest whose iterations may run in any order. Its `scf.reduce` folds one value from each iteration into "
    "each `init` value. Lowered as it stands, one thread runs every iteration.",
)
reduce = family.op(
    "scf.reduce",
    "Ends the body of `scf.parallel`. Each operand has a region that combines two such values into one.",
)
reduce_return = family.op("scf.reduce.return", "Ends a region of `scf.reduce` with the combined value.")


parallel.form("`(%i) = (` $lowerBound `)` `to` `(` $upperBound `)` `step` `(` $step `)` $region")


@parallel.syntax
def _parse_parallel(p: OpParser) -> None:
    if p.release >= 24:
        p.flag("unsigned", "unsignedCmp")
    counters = structured.read_counters(p)
    for keyword, group in _BOUNDS.items():
        p.expect(keyword)
        start = p.reader.start
        structured.require_one_each(p, counters, len(p.operands(group, "(")), start)
    initial = p.operands("initVals", "(") if p.accept("init") else []
    results = structured.read_optional_results(p)
    p.add_types("initVals", results if initial else [])
    p.region("region", counters)
    p.attribute_dictionary()


@parallel.rule
def _check_parallel(op: Statement) -> Findings:
    counts = {len(op.group(group)) for group in _BOUNDS.values()}
    if len(counts) > 1 or 0 in counts:
        message = "the loop needs one or more induction variables, each with a lower bound, an upper bound and a step"
        yield structured.LOOP_BOUNDS.at(op.name_span, message)
    yield from yields.check_carried(op, "initVals")


@parallel.context_rule
def _check_parallel_in_context(op: Operation) -> Findings:
    statement, region = op.statement, op.body("region")
    for step in statement.group("step"):
        if (number := known_integer(op, step)) is not None and number <= 0:
            yield structured.LOOP_BOUNDS.at(step.span, f"a step must be positive, and this one is {number}")
    yield from yields.check_arguments(op, region, statement.types_of("step"))
    yield from yields.check_left_out(op, region, "scf.reduce")
    end = yields.terminator_of(region, "scf.reduce")
    if end and len(end.statement.operands) != len(statement.results):
        yield from yields.check_passed(op, end, end.statement.operands, statement.results)


@reduce.context_rule
def _check_reduce_in_context(op: Operation) -> Findings:
    operands, loop = op.statement.operands, op.parent
    if len(operands) != len(op.regions):
        message = f"`scf.reduce` has {counted(len(op.regions), 'region')} for {counted(len(operands), 'operand')}"
        yield yields.YIELD_TYPES.at(op.statement.name_span, f"{message}; it needs one for each")
    if (
        loop
        and loop.name == "scf.parallel"
        and loop.statement.is_valid
        and len(loop.statement.results) == len(operands)
    ):
        for operand, result in zip(operands, loop.statement.results, strict=True):
            if not same_type(operand.type, result.type):
                message = f"this reduces {operand.type}, but the loop's result is {result.type}"
                yield yields.YIELD_TYPES.at(
                    operand.type_span, message, related=[Related(loop, result.span, "declared")]
                )
    for operand, region in zip(operands, op.regions, strict=True):
        yield from yields.check_arguments(op, region, [operand.type] * 2)
        yield from yields.check_ending(op, region, "scf.reduce.return")


@reduce_return.context_rule
def _check_reduce_return_in_context(op: Operation) -> Findings:
    combined, arguments = op.statement.operand("result"), op.block.argument_types
    if len(arguments) == 2 and same_type(*arguments) and not same_type(combined.type, arguments[0]):
        message = f"this gives {combined.type}, but the region combines two values of {arguments[0]}"
        yield yields.YIELD_TYPES.at(combined.type_span, message)


@parallel.lowering
def _lower_parallel(op: Statement, emit: Emitter) -> None:
    region = emit.operation.body("region")
    end = yields.terminator_of(region, "scf.reduce")

    def body(counters: Sequence[LlvmValue], carried: Sequence[LlvmValue]) -> list[LlvmValue]:
        pairs = zip(carried, emit.inline(region, counters), strict=True)
        return [emit.inline(combine, pair)[0] for combine, pair in zip(end.regions if end else (), pairs, strict=True)]

    bounds = list(zip(*map(emit.operands, _BOUNDS.values()), strict=True))
    emit.define(*structured.loop_nest(emit, bounds, emit.operands("initVals"), body))
