"""`gpu.warp_execute_on_lane_0`, which marks code that is yet to be spread over the lanes of a warp."""

from __future__ import annotations

import math

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import is_vague, same_type
from nvvm_lsp.ir.types import Type, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Unknown()])

WARP_DISTRIBUTION = Rule(
    "mlir/gpu-warp-distribution",
    "Each value that enters or leaves a `gpu.warp_execute_on_lane_0` has the same type on both sides, or is a vector "
    "whose parts, one for each lane, make up the vector inside.",
    given="%lane: index, %all: vector<64xf32>",
    wrong="%mine = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<4xf32>) {\n  gpu.yield %all : vector<64xf32>\n}",
    right="%mine = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<2xf32>) {\n  gpu.yield %all : vector<64xf32>\n}",
)

warp_execute = family.op(
    "gpu.warp_execute_on_lane_0",
    "Runs its region on lane 0 only. Vectors that cross the boundary are spread over the lanes outside it.",
)


warp_execute.form("`(` $laneid `)` `[` $warp_size `]` $warpRegion")


@warp_execute.syntax
def _parse_warp_execute(p: OpParser) -> None:
    reader = p.reader
    p.expect("(")
    p.operand("laneid")
    p.expect(")", "[")
    start = reader.start
    p.set("warp_size", IntegerAttr(reader.integer()), reader.since(start))
    p.expect("]")
    if p.accept("args"):
        p.expect("(")
        p.operands("args")
        p.expect(":")
        p.add_types("args", p.type_list())
        p.expect(")")
    p.add_types("results", p.result_types() if p.accept("->") else [])
    p.region("warpRegion")
    p.attribute_dictionary()


@warp_execute.context_rule
def _check_warp_execute_in_context(op: Operation) -> Findings:
    statement, region = op.statement, op.regions[0]
    block = region.blocks[0] if region.blocks else None
    last = block.operations[-1].statement if block and block.operations else None
    if region.lenient or (last and not last.is_valid) or (block and block.label and not block.label.statement.is_valid):
        return
    arguments, given = block.argument_types if block else (), statement.group("args")
    yielded = last.operand_types if last and last.name == "gpu.yield" else ()
    if len(arguments) != len(given):
        message = f"this passes {counted(len(given), 'value')}, but the region takes {len(arguments)}"
        yield WARP_DISTRIBUTION.at(statement.span_of("args"), message)
    if len(yielded) != len(statement.results):
        message = f"this has {counted(len(statement.results), 'result')}, but the region yields {len(yielded)}"
        yield WARP_DISTRIBUTION.at(statement.span_of("results"), message)
    outside = [(operand.type, operand.type_span) for operand in given] + list(statement.results)
    for whole, (part, span) in zip(arguments + yielded, outside, strict=True):
        yield from _check_distribution(whole, part, statement.integer("warp_size"), span)


def _check_distribution(whole: Type, part: Type, lanes: int, span: Span) -> Findings:
    if same_type(whole, part) or is_vague(whole) or is_vague(part):
        return
    if isinstance(whole, VectorType) and isinstance(part, VectorType):
        pairs = list(zip(whole.shape, part.shape, strict=False))
        alike = len(whole.shape) == len(part.shape) and whole.element == part.element
        if alike and not any(a % b for a, b in pairs) and math.prod(a // b for a, b in pairs) == lanes:
            return
    yield WARP_DISTRIBUTION.at(span, f"{counted(lanes, 'lane')} with {part} each do not make up the {whole} inside")
