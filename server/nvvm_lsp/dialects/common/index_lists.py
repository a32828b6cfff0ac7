"""Lists such as `[%i, 4]`: an attribute holds the numbers, with a mark wherever an operand gives the entry."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.attributes import DYNAMIC, DenseArrayAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I64, Shape
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

INDEX_LIST = Rule(
    "mlir/index-list",
    "A list of offsets, sizes or strides has the wrong number of entries, or an entry that it cannot have.",
    given="%tile: memref<8x8xf32>",
    wrong="%top = memref.subview %tile[0] [4, 8] [1, 1] : memref<8x8xf32> to memref<4x8xf32>",
    right="%top = memref.subview %tile[0, 0] [4, 8] [1, 1] : memref<8x8xf32> to memref<4x8xf32>",
)


def read_index_list(p: OpParser, operands: str, numbers: str, opener: str = "[") -> None:
    """The `DynamicIndexList` directive, for the operand group and the attribute of these names."""
    reader, start = p.reader, p.reader.start
    entries: list[int] = []

    def entry() -> None:
        begin = reader.start
        if p.at_value:
            p.operand(operands)
            entries.append(DYNAMIC)
        else:
            entries.append(reader.integer())
            if not DYNAMIC <= entries[-1] < -DYNAMIC:
                reader.reject("this number does not fit in 64 bits", reader.since(begin))
        p.attribute_spans[f"{numbers}.{len(entries) - 1}"] = reader.since(begin)

    p.add_uses(operands, [])
    reader.enclosed(opener, entry)
    p.set(numbers, DenseArrayAttr(I64, tuple(entries)), reader.since(start))


def static_entries(op: Statement, numbers: str) -> Shape:
    """The entries of a list of indices, with None for each one that an operand gives."""
    return tuple(None if number == DYNAMIC else number for number in op.integers(numbers))


def check_index_list(op: Statement, operands: str, numbers: str) -> Findings:
    """Only the generic form can have marks and operands that do not pair up."""
    marked, given = static_entries(op, numbers).count(None), len(op.group(operands))
    if marked != given:
        message = f"`{numbers}` leaves {counted(marked, 'entry', 'entries')} to operands, but `{operands}` has {given}"
        yield INDEX_LIST.at(op.span_of(numbers), message)


def index_values(emit: Emitter, operands: str, numbers: str) -> list[LlvmValue]:
    """The current op's list, as i64 values."""
    given = iter(emit.operands(operands))
    entries = static_entries(emit.operation.statement, numbers)
    return [next(given) if number is None else constant(number, I64) for number in entries]
