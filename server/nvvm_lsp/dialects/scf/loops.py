"""`scf.for` and `scf.while`."""

from __future__ import annotations

from nvvm_lsp.dialects.common import structured, yields
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.scf.yields import check_yields
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Result, Statement
from nvvm_lsp.ir.types import INDEX
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser, Typed

family = Family(effects=[])

for_ = family.op(
    "scf.for",
    "Counts from the lower bound up to, but not including, the upper bound. The step must be positive, and the "
    "comparison is signed unless the loop says `unsigned`. `iter_args` carry values from one iteration to the next; "
    "the last ones that `scf.yield` passes are the results.",
)
while_ = family.op(
    "scf.while",
    "Runs its first region, whose `scf.condition` passes values on either to the `do` region or, once the condition "
    "is false, to the results. The `do` region yields the first region's next arguments.",
)
family.op("scf.condition", "Ends the first region of `scf.while`: the loop goes on while the condition is true.")


for_.form("`%i =` $lowerBound `to` $upperBound `step` $step (`iter_args(%a =` $initArgs^ `)`)? $region")


@for_.syntax
def _parse_for(p: OpParser) -> None:
    p.flag("unsigned", "unsignedCmp")
    counter, bounds = p.name(), {"=": "lowerBound", "to": "upperBound", "step": "step"}
    for keyword, group in bounds.items():
        p.expect(keyword)
        p.operand(group)
    carried = structured.read_carried_values(p, "iter_args", "initArgs")
    counter_type = p.type() if p.accept(":") else Typed(INDEX)
    for group in bounds.values():
        p.add_types(group, [counter_type])
    p.region("region", [counter.typed(counter_type.type), *carried])
    p.attribute_dictionary()


@for_.rule
def _check_for(op: Statement) -> Findings:
    yield from yields.check_carried(op, "initArgs")


@for_.context_rule
def _check_for_in_context(op: Operation) -> Findings:
    yield from yields.check_arguments(op, op.body("region"), [op.statement.type_of("step"), *op.statement.result_types])
    yield from check_yields(op)


@for_.lowering
def _lower_for(op: Statement, emit: Emitter) -> None:
    region = emit.operation.body("region")
    results = structured.counted_loop(
        emit,
        emit.operands("lowerBound", "upperBound", "step"),
        emit.operands("initArgs"),
        lambda counter, carried: emit.inline(region, [counter, *carried]),
        unsigned=op.flag("unsignedCmp"),
    )
    emit.define(*results)


while_.form("`(%a =` $inits `)` `:` functional-type($inits, results) $before `do` $after")


@while_.syntax
def _parse_while(p: OpParser) -> None:
    names = structured.read_assignments(p, "inits") if p.at("(") else []
    p.expect(":")
    start = p.reader.start
    inputs, results = p.function_type()
    if len(inputs) != len(names):
        message = f"the loop starts with {counted(len(names), 'value')}, but this type has {len(inputs)}"
        p.reader.reject(message, p.reader.since(start))
    p.add_types("inits", inputs)
    p.add_types("results", results)
    p.region("before", [name.typed(typed.type) for name, typed in zip(names, inputs, strict=True)])
    p.expect("do")
    p.region("after")
    p.attribute_dictionary("attributes")


@while_.context_rule
def _check_while_in_context(op: Operation) -> Findings:
    statement, before, after = op.statement, op.body("before"), op.body("after")
    yield from yields.check_ending(op, before, "scf.condition")
    yield from yields.check_ending(op, after, "scf.yield")
    yield from yields.check_arguments(op, before, statement.operand_types)
    if condition := yields.terminator_of(before, "scf.condition"):
        yield from yields.check_passed(op, condition, condition.statement.group("args"), statement.results)
    yield from yields.check_arguments(op, after, statement.result_types)
    if end := yields.terminator_of(after, "scf.yield"):
        initial = [Result(operand.type, operand.type_span) for operand in statement.operands]
        yield from yields.check_passed(op, end, end.statement.operands, initial)


@while_.lowering
def _lower_while(op: Statement, emit: Emitter) -> None:
    header = emit.new_block("while", map(emit.convert, op.operand_types))
    inside, after = emit.new_block("do"), emit.new_block("endwhile")
    emit.branch(header, emit.operands())
    emit.enter(header)
    unfinished, *passed = emit.inline(emit.operation.body("before"), header.arguments)
    emit.effect(f"br {unfinished}, {emit.edge(inside)}, {emit.edge(after)}")
    emit.enter(inside)
    emit.branch(header, emit.inline(emit.operation.body("after"), passed))
    emit.enter(after)
    emit.define(*passed)
