"""`scf.if`, `scf.index_switch` and `scf.execute_region`: ops that run one region, once."""

from __future__ import annotations

from nvvm_lsp.dialects.common import structured
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I64
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

if_ = family.op("scf.if", "Runs one of two regions. With results, it needs an `else`, and both must yield them.")
switch = family.op("scf.index_switch", "Runs the region whose case equals the index, or else the default region.")
execute = family.op("scf.execute_region", "Runs its region once. It can hold several blocks where only one may stand.")
family.op("scf.yield", "Ends a region of an scf op, and passes values to its next iteration or to its results.")


@if_.syntax
def _(p: OpParser) -> None:
    p.operand("condition")
    structured.read_branches(p)


@if_.lowering
def _(op: Statement, emit: Emitter) -> None:
    structured.lower_branches(emit, emit.operand("condition"))


@family.directive("SwitchCases")
def _(p: OpParser, cases: str, regions: str) -> None:
    values: list[int] = []
    while p.accept("case"):
        start = p.reader.start
        values.append(p.reader.integer())
        p.attribute_spans[f"{cases}.{len(values) - 1}"] = p.reader.since(start)
        p.region(regions)
    p.set(cases, DenseArrayAttr(I64, tuple(values)))


@switch.lowering
def _(op: Statement, emit: Emitter) -> None:
    regions = [emit.operation.body("defaultRegion"), *emit.operation.bodies("caseRegions")]
    blocks = [emit.new_block("default"), *(emit.new_block("case") for _ in regions[1:])]
    join = structured.join_block(emit, "endswitch")
    cases = zip(op.integers("cases"), blocks[1:], strict=True)
    table = " ".join(f"{constant(value, I64)}, {emit.edge(block)}" for value, block in cases)
    emit.effect(f"switch {emit.operand('arg')}, {emit.edge(blocks[0])} [{table}]")
    for block, region in zip(blocks, regions, strict=True):
        emit.enter(block)
        emit.branch(join, emit.inline(region))
    structured.continue_at(emit, join)


@execute.syntax
def _(p: OpParser) -> None:
    structured.read_optional_results(p, "_0")
    p.flag("no_inline")
    p.region("region")
    p.attribute_dictionary()


@execute.lowering
def _(op: Statement, emit: Emitter) -> None:
    join = structured.join_block(emit, "endregion")
    emit.body(emit.operation.body("region"), leave=join)
    structured.continue_at(emit, join)
