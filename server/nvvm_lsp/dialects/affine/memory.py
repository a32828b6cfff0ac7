"""Accesses to a memref whose subscripts are affine expressions."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.affine import maps
from nvvm_lsp.dialects.affine.inputs import check_inputs
from nvvm_lsp.dialects.common.indexing import MEMREF_INDEX_COUNT
from nvvm_lsp.dialects.common.memrefs import Descriptor, natural_alignment
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import AffineMap, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, same_type, shape_of
from nvvm_lsp.ir.types import I1, UNKNOWN, MemRefType, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser, Typed

family = Family()

ELEMENT_TYPE = Rule(
    "mlir/affine-element-type",
    "The value of an affine load or store, or each element of its vector, has the memref's element type.",
    given="%m: memref<8xf32>",
    wrong="%v = affine.vector_load %m[0] : memref<8xf32>, vector<4xf16>",
    right="%v = affine.vector_load %m[0] : memref<8xf32>, vector<4xf32>",
)

load = family.ops(
    {
        "affine.load": "Reads one element, at subscripts that are affine in loop variables and symbols.",
        "affine.vector_load": "Reads a vector of neighbouring elements, which starts at affine subscripts.",
    }
)
store = family.ops(
    {
        "affine.store": "Writes one element, at subscripts that are affine in loop variables and symbols.",
        "affine.vector_store": "Writes a vector to neighbouring elements, which start at affine subscripts.",
    }
)
prefetch = family.op("affine.prefetch", "A hint that an element is needed soon. NVPTX makes no instruction of it.")

# Upstream defines these two in C++ alone, so the catalog has no signature for them and they are not checked.
family.ops(
    {
        "affine.dma_start": "Starts a copy between two memory spaces, which signals a tag when it is done.",
        "affine.dma_wait": "Waits for the copy that signals this tag.",
    }
).without_signature().effects(effects.Unknown())

prefetch.effects()
load.limits(limits.element("memref"))
store.limits(limits.element("memref", writes=True))


def _read_element(p: OpParser) -> None:
    p.operand("memref")
    subscripts = maps.InlineMap(p)
    p.reader.enclosed("[", subscripts.read_result)
    subscripts.finish("map", "indices")


def _read_memref_type(p: OpParser) -> Typed:
    p.attribute_dictionary()
    p.expect(":")
    return p.type_for("memref")


def _read_types(p: OpParser, value: str) -> None:
    memref = _read_memref_type(p)
    if "vector" in p.spec.name:
        p.expect(",")
        p.type_for(value)
    else:
        p.add_types(
            value, [Typed(memref.type.element if isinstance(memref.type, MemRefType) else UNKNOWN, memref.span)]
        )


load.form("$memref `[` $indices `]` attr-dict `:` type($memref)")


@load.syntax
def _parse_load(p: OpParser) -> None:
    _read_element(p)
    _read_types(p, "result")


store.form("$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)")


@store.syntax
def _parse_store(p: OpParser) -> None:
    p.operand("value")
    p.expect(",")
    _read_element(p)
    _read_types(p, "value")


def _read_choice(p: OpParser, attribute: str, true: str, false: str) -> None:
    p.expect(",")
    span, chosen = p.reader.span, p.accept(true)
    if not chosen:
        p.expect(false)
    p.set(attribute, IntegerAttr(int(chosen), I1), span)


prefetch.form("$memref `[` $indices `]` `, read, locality<3>, data` `:` type($memref)")


@prefetch.syntax
def _parse_prefetch(p: OpParser) -> None:
    _read_element(p)
    _read_choice(p, "isWrite", "write", "read")
    p.expect(",", "locality", "<")
    p.attribute("localityHint")
    p.expect(">")
    _read_choice(p, "isDataCache", "data", "instr")
    _read_memref_type(p)


@(load | store | prefetch).rule
def _check_memref_index_count(op: Statement) -> Findings:
    map_, memref, span = op.attribute("map", AffineMap), op.type_of("memref"), op.span_of("map")
    if (rank := len(shape_of(memref) or ())) != len(map_.results):
        message = f"{memref} takes {counted(rank, 'subscript')}, one for each dimension, not {len(map_.results)}"
        yield MEMREF_INDEX_COUNT.at(span, message)
    yield from maps.check_input_count(map_, op.group("indices"), span)


@(load | store).rule
def _check_element_type(op: Statement) -> Findings:
    type_, span = op.result if op.results else (op.operand("value").type, op.operand("value").type_span)
    wanted, found = element_of(op.type_of("memref")), element_of(type_) if "vector" in op.name else type_
    if not same_type(wanted, found):
        yield ELEMENT_TYPE.at(span, f"the memref holds {wanted}, not {found}")


@(load | store | prefetch).context_rule
def _check_indices_in_context(op: Operation) -> Findings:
    indices, map_ = op.statement.group("indices"), op.statement.attribute("map", AffineMap)
    dimensions = len(indices) if op.name == "affine.prefetch" else map_.dimensions  # it takes either for a symbol
    yield from check_inputs(op, indices, dimensions, inline=True)


def _address(emit: Emitter) -> LlvmValue:
    return Descriptor.of(emit, "memref").address(maps.results_of(emit, "map", emit.operands("indices")))


def _alignment(op: Statement, emit: Emitter) -> int:
    """Unless the op says more, a vector is aligned only as its elements are. 0 stands for the natural alignment."""
    stated = op.integer("alignment") if op.release >= 24 and op.has("alignment") else 0
    if "vector" not in op.name:
        return stated
    vector, memref = op.result.type if op.results else op.type_of("value"), Descriptor.of(emit, "memref")
    assert isinstance(vector, VectorType)
    if len(vector.shape) > 1 or memref.layout.strides[-1:] not in ((), (1,)):
        raise CannotLowerError(f"`{op.name}` can be lowered only for a 1-D vector along a stride of 1")
    return stated or natural_alignment(memref.element)


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    emit.define(emit.load(emit.result_type, _address(emit), _alignment(op, emit)))


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    emit.store(emit.operand("value"), _address(emit), _alignment(op, emit))


@prefetch.lowering
def _lower_prefetch(op: Statement, emit: Emitter) -> None:
    hints = [constant(op.integer(name)) for name in ("isWrite", "localityHint", "isDataCache")]
    emit.intrinsic("llvm.prefetch", [_address(emit), *hints])


@(load | store).variant_effects
def _access_effects(op: Statement) -> Iterator[effects.Effect]:
    if op.results:
        yield effects.Reads("memref", "indices", effects.bytes_in_a_row(op.result.type))
    else:
        yield effects.Writes("memref", "indices", effects.bytes_in_a_row(op.type_of("value")), value="value")
