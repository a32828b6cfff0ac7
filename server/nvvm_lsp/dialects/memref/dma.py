"""Transfers by a DMA engine, which a GPU does not offer in this form."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.indexing import check_index_count
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import INDEX, MemRefType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Unknown()])

DMA_OPERANDS = Rule(
    "mlir/memref-dma-operands",
    "`memref.dma_start` takes a source and a destination with their indices, the number of elements, a tag with its "
    "indices, and then either both a stride and the elements per stride, or neither.",
    given="%a: memref<8xf32>, %b: memref<8xf32, 1>, %tag: memref<i32>, %i: index",
    wrong="memref.dma_start %a[%i], %b[], %i, %tag[] : memref<8xf32>, memref<8xf32, 1>, memref<i32>",
    right="memref.dma_start %a[%i], %b[%i], %i, %tag[] : memref<8xf32>, memref<8xf32, 1>, memref<i32>",
)

start = family.op("memref.dma_start", "Starts a copy by a DMA engine. On a GPU, use `nvgpu.device_async_copy` or TMA.")
wait = family.op("memref.dma_wait", "Waits for the `memref.dma_start` that has this tag.")


start.form("$source `[` $from `]` `,` $target `[` $to `]` `,` $count `,` $tag `[` $at `]` `:` type(operands)")


@start.syntax
def _parse_start(p: OpParser) -> None:
    def place() -> int:
        p.operand("operands")
        return len(p.operands("operands", "["))

    indices = [place()]
    p.expect(",")
    indices.append(place() + 1)  # the number of elements follows them
    p.expect(",")
    p.operand("operands")
    p.expect(",")
    indices.append(place())
    if p.accept(","):
        p.operand("operands")
        p.expect(",")
        p.operand("operands")
        indices[-1] += 2
    p.attribute_dictionary()
    for separator, count in zip(":,,", indices, strict=True):
        p.expect(separator)
        p.add_types("operands", [p.type(), *[INDEX] * count])


@start.rule
def _check_start(op: Statement) -> Findings:
    rest = list(op.operands)
    for role, extras in (("source", (0,)), ("destination", (1,)), ("tag", (0, 2))):
        memref = rest[0].type if rest else None
        if not isinstance(memref, MemRefType) or memref.shape is None:
            yield DMA_OPERANDS.at(rest[0].type_span if rest else op.name_span, f"the {role} must be a ranked memref")
            return
        span, count = rest.pop(0).span, 0
        while rest and rest[0].type == INDEX:
            count += bool(rest.pop(0))
        if count - len(memref.shape) not in extras:
            yield DMA_OPERANDS.at(span, f"the {role}, {memref}, takes {counted(len(memref.shape), 'index', 'indices')}")
    if rest:
        yield DMA_OPERANDS.at(rest[0].span, f"only indices can follow the tag, not {rest[0].type}")


@wait.rule
def _check_wait(op: Statement) -> Findings:
    return check_index_count(op, "tagMemRef", "tagIndices")


@(start | wait).lowering
def _lower_start_or_wait(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError(f"`{op.name}` has no meaning on a GPU; use `nvgpu.device_async_copy` or a TMA copy")
