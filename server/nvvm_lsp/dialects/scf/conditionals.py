"""`scf.if`, `scf.index_switch` and `scf.execute_region`: ops that run one region, once."""

from __future__ import annotations

from nvvm_lsp.dialects.common import structured, yields
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.scf.yields import check_yields
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I64
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[])

SWITCH_CASES = Rule(
    "mlir/scf-switch-cases",
    "Each case of an `scf.index_switch` has a value that no other has, and one region.",
    given="%i: index",
    wrong="scf.index_switch %i\ncase 1 {\n  scf.yield\n}\ncase 1 {\n  scf.yield\n}\ndefault {\n}",
    right="scf.index_switch %i\ncase 1 {\n  scf.yield\n}\ncase 2 {\n  scf.yield\n}\ndefault {\n}",
)

if_ = family.op("scf.if", "Runs one of two regions. With results, it needs an `else`, and both must yield them.")
switch = family.op("scf.index_switch", "Runs the region whose case equals the index, or else the default region.")
execute = family.op("scf.execute_region", "Runs its region once. It can hold several blocks where only one may stand.")
if_.context_rule(yields.check_else)
if_.context_rule(check_yields)


if_.form("$condition (`->` type($results)^)? $thenRegion (`else` $elseRegion^)?")


@if_.syntax
def _parse_if(p: OpParser) -> None:
    p.operand("condition")
    structured.read_branches(p)


@if_.lowering
def _lower_if(op: Statement, emit: Emitter) -> None:
    structured.lower_branches(emit, emit.operand("condition"))


@family.directive("SwitchCases")
def _parse_switch_cases(p: OpParser, cases: str, regions: str) -> None:
    values: list[int] = []
    while p.accept("case"):
        start = p.reader.start
        values.append(p.reader.integer())
        p.attribute_spans[f"{cases}.{len(values) - 1}"] = p.reader.since(start)
        p.region(regions)
    p.set(cases, DenseArrayAttr(I64, tuple(values)))


@switch.rule
def _check_switch(op: Statement) -> Findings:
    values, regions = op.integers("cases"), op.region_groups["caseRegions"]
    if len(values) != len(regions):
        message = f"the switch has {counted(len(regions), 'case region')} for {counted(len(values), 'value')}"
        yield SWITCH_CASES.at(op.span_of("cases"), message)
    first_places: dict[int, int] = {}
    for position, value in enumerate(values):
        if first_places.setdefault(value, position) != position:
            yield SWITCH_CASES.at(op.span_of(f"cases.{position}"), f"the switch has a case for {value} already")


@switch.context_rule
def _check_switch_in_context(op: Operation) -> Findings:
    for region in op.bodies("caseRegions"):
        # The syntax completes only the default region.
        if yields.ends_implicitly(region):
            yield yields.YIELD_TYPES.at(op.statement.name_span, "each `case` region must end with `scf.yield`")
    yield from check_yields(op)


@switch.lowering
def _lower_switch(op: Statement, emit: Emitter) -> None:
    regions = [emit.operation.body("defaultRegion"), *emit.operation.bodies("caseRegions")]
    if any(block.arguments for region in regions for block in region.blocks):
        raise CannotLowerError("a region of this switch has arguments, which nothing gives a value")
    blocks = [emit.new_block("default"), *(emit.new_block("case") for _ in regions[1:])]
    join = structured.join_block(emit, "endswitch")
    cases = zip(op.integers("cases"), blocks[1:], strict=True)
    table = " ".join(f"{constant(value, I64)}, {emit.edge(block)}" for value, block in cases)
    emit.effect(f"switch {emit.operand('arg')}, {emit.edge(blocks[0])} [{table}]")
    for block, region in zip(blocks, regions, strict=True):
        emit.enter(block)
        emit.branch(join, emit.inline(region))
    structured.continue_at(emit, join)


execute.form("(`->` type(results)^)? $region")


@execute.syntax
def _parse_execute(p: OpParser) -> None:
    structured.read_optional_results(p, "_0")
    p.flag("no_inline")
    p.region("region")
    p.attribute_dictionary()


@execute.context_rule
def _check_execute_in_context(op: Operation) -> Findings:
    region = op.body("region")
    if not region.blocks:
        yield from yields.check_ending(op, region, "scf.yield")
    yield from yields.check_arguments(op, region, [])
    for end in (block.operations[-1] for block in region.blocks if block.operations and region.closed):
        if end.name == "scf.yield" and end.statement.is_valid:
            yield from yields.check_passed(op, end, end.statement.operands, op.statement.results)


@execute.lowering
def _lower_execute(op: Statement, emit: Emitter) -> None:
    join = structured.join_block(emit, "endregion")
    emit.body(emit.operation.body("region"), leave=join)
    structured.continue_at(emit, join)
