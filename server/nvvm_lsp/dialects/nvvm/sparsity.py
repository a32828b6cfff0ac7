"""Between a thread's dense vector and its structured sparse form: the kept elements, and an index for each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count

from nvvm_lsp.catalog.chips import only
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of
from nvvm_lsp.ir.types import I32, IntegerType, StructType, Type, VectorType
from nvvm_lsp.ir.wording import counted, one_of

family = Family(isa=f"{isa.MOVEMENT}-spcompress")

INDEX_BITS = (2, 4)
GROUP_SIZES = (2, 4, 8, 16)
REPEATS = (1, 2, 4, 8, 16, 32, 64)
_WORD = 32

SPARSE_LAYOUT = Rule(
    "mlir/sparse-layout",
    "The dense and the compressed data are fixed 1-D vectors of one element type, and the metadata has just the i32 "
    "that it takes to hold an index of 2 or 4 bits for each kept element. `nvvm.sparse.compress` keeps half of 64 to "
    "4096 bits. `nvvm.sparse.decompress` fills 1 to 64 groups of `num_tgt` elements, 32 to 4096 bits in all, from 1, 2 "
    "or 4 elements each, of at most 32 bits. Every count is a power of two.",
    given="%rule: i32, %dense: vector<8xi8>",
    wrong="%indices, %kept = nvvm.sparse.compress %rule, %dense idx_size = 2 : i32, vector<8xi8> -> i32, vector<2xi8>",
    right="%indices, %kept = nvvm.sparse.compress %rule, %dense idx_size = 2 : i32, vector<8xi8> -> i32, vector<4xi8>",
    release=24,
)

compress = family.op(
    "nvvm.sparse.compress",
    "Keeps two of every four elements of `data`. It gives their positions in their groups, `idx_size` bits each from "
    "the lowest bit on, and the kept elements.\n\n"
    "Bits 0 and 1 of `spDesc` say which two: 0 the largest, 1 the largest in size, 2 the smallest, 3 the smallest in "
    "size. Bits 2 to 4 say what kind of number an element is. Each thread works on its own vector.",
    requires=only("sm_107a", ptx=94),
)
decompress = family.op(
    "nvvm.sparse.decompress",
    "Spreads `compressed_data` over groups of `num_tgt` elements, and makes the others zero. `metadata` has each "
    "element's position in its group, `idx_size` bits each from the lowest bit on.\n\n"
    "The lengths of the vectors say how many elements a group gets. Each thread works on its own vector.",
    requires=only("sm_107a", ptx=94),
)

decompress.isa(f"{isa.MOVEMENT}-spdecompress")

(compress | decompress).effects(effects.Computes())


class _Layout(Record):
    element_bits: int
    index_bits: int
    dense: int  # elements in all
    kept: int
    group: int

    @staticmethod
    def of(op: Statement) -> _Layout:
        group = op.integer("numTgt") if op.has("numTgt") else 4
        dense, kept = (_length(op.type_of(name)) for name in ("data", "compressed_data"))
        return _Layout(bit_width(element_of(op.type_of("data"))) or 0, op.integer("idxSize"), dense, kept, group)

    @property
    def groups(self) -> int:
        return self.dense // self.group

    @property
    def dense_bits(self) -> int:
        return self.dense * self.element_bits

    def qualifiers(self, repeats: int) -> str:
        return f"b{self.element_bits}.b{self.index_bits}.sp::{self.kept // self.groups}:{self.group}.x{repeats}"


def _length(type_: Type) -> int:
    return type_.count if isinstance(type_, VectorType) else 1


def _words(bits: int) -> int:
    return -(-bits // _WORD)


def _type_span(op: Statement, name: str) -> Span:
    return op.operand(name).type_span if name in op.operand_groups else op.span_of(name)


@(compress | decompress).rule
def _check_parts(op: Statement) -> Findings:
    for name in ("metadata", "compressed_data", "data"):
        if isinstance(vector := op.type_of(name), VectorType) and (vector.scalable or len(vector.shape) != 1):
            message = f"`{name}` must have one dimension of fixed length, unlike {vector}"
            yield SPARSE_LAYOUT.at(_type_span(op, name), message)
    if (kept := element_of(op.type_of("compressed_data"))) != (dense := element_of(op.type_of("data"))):
        message = f"the compressed data must have the elements of the dense data, {dense}, not {kept}"
        yield SPARSE_LAYOUT.at(_type_span(op, "compressed_data"), message)
    if op.integer("idxSize") not in INDEX_BITS:
        message = f"an index has {one_of(INDEX_BITS)} bits, not {op.integer('idxSize')}"
        yield SPARSE_LAYOUT.at(op.span_of("idxSize"), message)


@compress.rule
def _check_compress(op: Statement) -> Findings:
    layout = _Layout.of(op)
    if layout.dense not in (lengths := [2 * _WORD * repeats // layout.element_bits for repeats in REPEATS]):
        message = f"the dense data must have {one_of(lengths)} elements of this type, not {layout.dense}"
        yield SPARSE_LAYOUT.at(_type_span(op, "data"), message)
    if 2 * layout.kept != layout.dense:
        message = f"half of the {layout.dense} elements are kept, which is {layout.dense // 2}, not {layout.kept}"
        yield SPARSE_LAYOUT.at(_type_span(op, "compressed_data"), message)


@decompress.rule
def _check_decompress(op: Statement) -> Findings:
    layout = _Layout.of(op)
    if layout.group not in GROUP_SIZES:
        yield SPARSE_LAYOUT.at(op.span_of("numTgt"), f"a group has {one_of(GROUP_SIZES)} elements, not {layout.group}")
    if layout.group > 1 << layout.index_bits:
        message = f"an index of {layout.index_bits} bits cannot name each of {layout.group} positions; it needs 4"
        yield SPARSE_LAYOUT.at(op.span_of("idxSize"), message)
    lengths = [layout.group * groups for groups in REPEATS]
    if layout.dense not in (lengths := [n for n in lengths if _WORD <= n * layout.element_bits <= 128 * _WORD]):
        message = f"in groups of {layout.group}, the dense data must have {one_of(lengths)} elements of this type"
        yield SPARSE_LAYOUT.at(_type_span(op, "data"), f"{message}, not {layout.dense}")
    shares = [share for share in (1, 2, 4) if share < layout.group and share * layout.element_bits <= _WORD]
    if layout.kept not in (lengths := [share * layout.groups for share in shares]):
        message = f"for {counted(layout.groups, 'group')} of {layout.group}, the length of the compressed data must be"
        yield SPARSE_LAYOUT.at(_type_span(op, "compressed_data"), f"{message} {one_of(lengths)}, not {layout.kept}")


@(compress | decompress).rule
def _check_metadata(op: Statement) -> Findings:
    layout, given = _Layout.of(op), op.type_of("metadata")
    if _length(given) != (words := _words(layout.kept * layout.index_bits)):
        wanted = VectorType((words,), I32) if words > 1 else I32
        indices = counted(layout.kept, "index", "indices")
        message = f"the metadata for {indices} of {layout.index_bits} bits is {wanted}, not {given}"
        yield SPARSE_LAYOUT.at(_type_span(op, "metadata"), message)


def _bits(type_: Type) -> int:
    return _length(type_) * (bit_width(element_of(type_)) or 0)


def _to_words(emit: Emitter, value: LlvmValue) -> list[LlvmValue]:
    """The first element takes the lowest bits."""
    if (bits := _bits(value.type)) <= _WORD:
        return [emit.resize(emit.cast("bitcast", value, IntegerType(bits)), I32)]
    return emit.unpack(emit.cast("bitcast", value, VectorType((bits // _WORD,), I32)))


def _from_words(emit: Emitter, type_: Type, words: Sequence[LlvmValue]) -> LlvmValue:
    return emit.cast("bitcast", emit.pack(VectorType((len(words),), I32), words), type_)


def _register_lists(sizes: Iterable[int]) -> str:
    numbers = count()
    return ", ".join("{" + ", ".join(f"${next(numbers)}" for _ in range(size)) + "}" for size in sizes)


def _emit(op: Statement, emit: Emitter, opcode: str, lists: list[list[LlvmValue]], last: LlvmValue | None) -> None:
    """The instruction takes a list of registers for each result, then `lists`, then perhaps one register more."""
    sizes = [_words(_bits(type_)) for type_ in op.result_types]
    read, written = [*(word for words in lists for word in words), *filter(None, [last])], sum(sizes)
    code = f"{opcode} {_register_lists([*sizes, *map(len, lists)])}{f', ${written + len(read) - 1}' if last else ''};"
    constraints = ",".join(["=r"] * written + ["r"] * len(read))
    returned = StructType((I32,) * written) if written > 1 else I32
    words = iter(emit.unpack(emit.inline_ptx(code, constraints, read, returned, pure=True)))
    results = zip(op.result_types, sizes, strict=True)
    emit.define(*[_from_words(emit, type_, [next(words) for _ in range(size)]) for type_, size in results])


@compress.lowering
def _lower_compress(op: Statement, emit: Emitter) -> None:
    layout = _Layout.of(op)
    opcode = f"spcompress.{layout.qualifiers(layout.dense_bits // (2 * _WORD))}"
    _emit(op, emit, opcode, [_to_words(emit, emit.operand("data"))], emit.operand("spDesc"))


@decompress.lowering
def _lower_decompress(op: Statement, emit: Emitter) -> None:
    layout = _Layout.of(op)
    lists = [_to_words(emit, value) for value in emit.operands("metadata", "compressed_data")]
    _emit(op, emit, f"spdecompress.{layout.qualifiers(layout.groups)}", lists, None)
