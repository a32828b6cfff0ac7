"""Products of vectors: element by element, outer, and contracted."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.permutations import picked_dimensions
from nvvm_lsp.dialects.common.widths import check_has_bits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector import values
from nvvm_lsp.dialects.vector.combining import check_kind, combined, combiner, folded, own_combiner, require_arithmetic
from nvvm_lsp.dialects.vector.masking import define_through_mask, enclosing_mask
from nvvm_lsp.dialects.vector.rules import ELEMENT, SHAPE, Extent, check_result, extents, type_span, vector_of
from nvvm_lsp.dialects.vector.values import Position, vector_type
from nvvm_lsp.ir.attributes import AffineMap, ArrayAttr, Attribute, DictionaryAttr, EnumAttr, StringAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, is_vague
from nvvm_lsp.ir.types import UNKNOWN, FloatType, IntegerType, Type, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

_DOT = """
    %dot = vector.contract {{
      indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
      iterator_types = ["reduction"]
    }} %a, {} into f32
"""
CONTRACTION = Rule(
    "mlir/vector-contraction",
    "A contraction has three maps, from its iterators to the dimensions of the two factors and of the accumulator. "
    "All dimensions that one iterator runs over have one size, and at least one reduction runs over both factors.",
    given="%a: vector<4xf32>, %b: vector<4xf32>, %long: vector<8xf32>, %sum: f32",
    wrong=_DOT.format("%long, %sum : vector<4xf32>, vector<8xf32>"),
    right=_DOT.format("%b, %sum : vector<4xf32>, vector<4xf32>"),
)
_OPERANDS = ("lhs", "rhs", "acc")
_ITERATORS = ("parallel", "reduction")

fma = family.op("vector.fma", "`lhs * rhs + acc` for each element, which the GPU rounds only once.")
outer_product = family.op(
    "vector.outerproduct",
    "Each element of `lhs` times each of `rhs`, combined with the accumulator. `rhs` can also be a scalar.",
)
contract = family.op(
    "vector.contract",
    "Multiplies two vectors and sums over the `reduction` iterators, as a matrix product does. It lowers to one "
    "thread's scalar arithmetic: for the tensor cores, use `nvgpu.mma.sync`.",
)

contract.rule(check_has_bits)


def _multiply_add(emit: Emitter, *rows: LlvmValue) -> LlvmValue:
    return emit.intrinsic("llvm.fmuladd", rows, rows[0].type)


@fma.lowering
def _lower_fma(op: Statement, emit: Emitter) -> None:
    require_arithmetic(op.result.type)
    emit.define(values.row_by_row(emit, lambda *rows: _multiply_add(emit, *rows), emit.result_type, *emit.operands()))


def _outer_type(lhs: Type, rhs: Type) -> Type:
    return vector_of(extents(lhs)[:1] + extents(rhs)[:1], element_of(lhs)) if extents(lhs) else UNKNOWN


outer_product.form("$lhs `,` $rhs (`,` $acc^)? attr-dict `:` type($lhs) `,` type($rhs)")


@outer_product.syntax
def _parse_outer_product(p: OpParser) -> None:
    p.operand("lhs")
    p.expect(",")
    p.operand("rhs")
    accumulates = p.accept(",") and p.operand("acc")
    while p.reader.token == ",":  # MLIR reads further operands, and ignores them
        p.expect(",")
        p.use()
    p.attribute_dictionary()
    p.expect(":")
    lhs = p.type_for("lhs")
    p.expect(",")
    result = _outer_type(lhs.type, p.type_for("rhs").type)
    p.add_types("acc", [result] if accumulates else [])
    p.add_types("_0", [result])


@outer_product.rule
def _check_outer_product(op: Statement) -> Findings:
    lhs, rhs = vector_type(op, "lhs"), op.type_of("rhs")
    for name, factor in (("lhs", lhs), ("rhs", rhs)):
        if isinstance(factor, VectorType) and len(factor.shape) != 1:
            yield SHAPE.at(type_span(op, name), f"a factor of an outer product is 1-D, which {factor} is not")
    if isinstance(rhs, VectorType) and lhs.scalable and not rhs.scalable:
        yield SHAPE.at(type_span(op, "rhs"), "where the first factor is scalable, the second must be too")
    if vector_type(op).shape != tuple(size for size, _ in extents(lhs) + extents(rhs)):
        yield from check_result(op, _outer_type(lhs, rhs))
    if op.has("acc") and op.type_of("acc") != op.result.type:
        yield SHAPE.at(type_span(op, "acc"), f"the accumulator must be {op.result.type}, not {op.type_of('acc')}")
    yield from check_kind(op)


@outer_product.lowering
def _lower_outer_product(op: Statement, emit: Emitter) -> None:
    lhs, rhs, acc, result = emit.operand("lhs"), emit.operand("rhs"), emit.optional("acc"), emit.result_type
    how, multiply = combiner(op.case("kind"), op.result.type), combiner("mul", op.result.type)
    row, scalars = (rhs, emit.unpack(lhs)) if isinstance(rhs.type, VectorType) else (lhs, [rhs])
    factors = [values.splat(emit, row.type, scalar) for scalar in scalars]
    if acc is None:
        rows = [combined(emit, multiply, factor, row) for factor in factors]
    else:
        rows = [
            _multiply_add(emit, factor, row, old)
            if how.operation == "fadd"
            else combined(emit, how, combined(emit, multiply, factor, row), old)
            for factor, old in zip(factors, values.rows_of(emit, acc), strict=True)
        ]
    product = values.from_rows(emit, result, rows)
    if acc and (mask := enclosing_mask(emit)):
        product = values.row_by_row(emit, emit.select, result, mask, product, acc)
    define_through_mask(emit, product)


def _as_iterator(item: Attribute) -> Attribute:
    named = isinstance(item, StringAttr) and item.value in _ITERATORS
    return EnumAttr((item.value,), "vector.iterator_type") if named and isinstance(item, StringAttr) else item


contract.form("`#traits` $lhs `,` $rhs `,` $acc `:` type($lhs) `,` type($rhs) `into` type($acc)")


@contract.syntax
def _parse_contract(p: OpParser) -> None:
    if p.at("{"):
        p.attribute_dictionary()
    else:
        start, traits = p.reader.start, p.reader.attribute()
        if not isinstance(traits, DictionaryAttr) and not is_vague(traits):
            p.reader.reject("expected a dictionary with `indexing_maps` and `iterator_types`", p.reader.since(start))
        unknown = (("indexing_maps", traits), ("iterator_types", traits))
        for name, value in traits.entries if isinstance(traits, DictionaryAttr) else unknown:
            p.set(name, value, p.reader.since(start))
    if isinstance(iterators := p.attributes.get("iterator_types"), ArrayAttr):
        p.set("iterator_types", ArrayAttr(tuple(map(_as_iterator, iterators.items))))
    for name in _OPERANDS:
        p.expect(*[","] * (name != "lhs"))
        p.operand(name)
    p.attribute_dictionary()
    for separator, name in ((":", "lhs"), (",", "rhs")):
        p.expect(separator)
        p.type_for(name)
    if p.reader.token == ",":  # MLIR reads further types, and ignores them
        p.expect(",")
        p.type_list()
    p.expect("into")
    p.type_for("acc")
    p.add_types("_0", p.types["acc"])


def _maps(op: Statement) -> list[list[int]]:
    """For each operand, the iterator that runs over each of its dimensions."""
    maps = [item for item in op.attribute("indexing_maps", ArrayAttr).items if isinstance(item, AffineMap)]
    return [[picked for picked in picked_dimensions(map_) if picked is not None] for map_ in maps]


def _iterators(op: Statement) -> list[str]:
    return [item.cases[0] for item in op.attribute("iterator_types", ArrayAttr).items if isinstance(item, EnumAttr)]


def iteration_space(op: Statement) -> list[Extent]:
    """How far each iterator of a valid contraction runs."""
    found: dict[int, Extent] = {}
    for name, iterators in zip(_OPERANDS[:2], _maps(op), strict=False):
        found |= zip(iterators, extents(op.type_of(name)), strict=False)
    return [found[iterator] for iterator in sorted(found)]


def _check_maps(op: Statement, maps: tuple[Attribute, ...]) -> Findings:
    span, count = op.span_of("indexing_maps"), len(_iterators(op))
    if len(maps) != len(_OPERANDS) or len(_maps(op)) != len(maps):
        yield CONTRACTION.at(span, "`indexing_maps` needs three affine maps: for `lhs`, `rhs` and the accumulator")
    for name, map_, picked in zip(_OPERANDS, maps, _maps(op), strict=True):
        assert isinstance(map_, AffineMap)
        if map_.symbols or map_.dimensions != count:
            yield CONTRACTION.at(span, f"the map of `{name}` must take the {counted(count, 'iterator')}, and no symbol")
        if len(map_.results) != (rank := len(extents(op.type_of(name)))):
            yield CONTRACTION.at(span, f"the map of `{name}` needs {counted(rank, 'result')} for {op.type_of(name)}")
        if len(set(picked)) != len(map_.results):
            yield CONTRACTION.at(span, f"each result of the map of `{name}` must be an iterator, and no two the same")


@contract.rule
def _check_contract(op: Statement) -> Findings:
    element = vector_type(op, "lhs").element
    if isinstance(element, IntegerType) and element.sign:
        yield ELEMENT.at(type_span(op, "lhs"), f"a contraction takes signless integers, not {element}")
    maps, iterators = (op.attribute(name, ArrayAttr).items for name in ("indexing_maps", "iterator_types"))
    if any(map(is_vague, maps + iterators)):
        return
    yield from _check_maps(op, maps)
    kinds, (left, right, _), span = _iterators(op), _maps(op), op.span_of("indexing_maps")
    if not any(kinds[iterator] == "reduction" for iterator in set(left) & set(right)):
        yield CONTRACTION.at(span, "no `reduction` iterator runs over both factors; that is a `vector.outerproduct`")
    if unused := set(range(len(kinds))) - {*left, *right}:
        yield CONTRACTION.at(span, f"iterator {min(unused)} runs over neither factor, so it has no size")
    one_sided = [iterator for iterator in sorted(set(left) ^ set(right)) if kinds[iterator] == "reduction"]
    if one_sided and op.release >= 24:
        yield CONTRACTION.at(span, f"iterator {one_sided[0]} is a `reduction`, so it must run over both factors")
    sizes: dict[int, tuple[int, str]] = {}
    for name, picked in zip(_OPERANDS, _maps(op), strict=True):
        for iterator, (size, _scalable) in zip(picked, extents(op.type_of(name)), strict=True):
            known, source = sizes.setdefault(iterator, (size, name))
            if known != size:
                message = f"iterator {iterator} runs over {known} elements of `{source}`, but over {size} of `{name}`"
                yield CONTRACTION.at(type_span(op, name), message)
    if op.result.type != op.type_of("acc"):
        yield from check_result(op, op.type_of("acc"))
    yield from check_kind(op)


def _widened(emit: Emitter, op: Statement, name: str) -> dict[Position, LlvmValue]:
    """A factor's elements, in the accumulator's type."""
    vector, wanted = vector_type(op, name), element_of(op.result.type)
    require_arithmetic(vector)
    narrower = (bit_width(vector.element) or 64) < (bit_width(wanted) or 64)
    floats = isinstance(wanted, FloatType)
    if vector.element != wanted and (not narrower or isinstance(vector.element, FloatType) != floats):
        raise CannotLowerError(f"products of {vector.element} cannot be accumulated as {wanted}")
    elements = values.elements_at(emit, emit.operand(name), vector.shape)
    return {at: emit.cast("fpext" if floats else "sext", one, emit.convert(wanted)) for at, one in elements.items()}


@contract.lowering
def _lower_contract(op: Statement, emit: Emitter) -> None:
    how, multiply = own_combiner(emit, op.case("kind")), own_combiner(emit, "mul")
    space, maps, mask = [size for size, _ in iteration_space(op)], _maps(op), enclosing_mask(emit)
    lhs, rhs = _widened(emit, op, "lhs"), _widened(emit, op, "rhs")
    totals = values.elements_at(emit, emit.operand("acc"), [space[iterator] for iterator in maps[2]])
    enabled = values.elements_at(emit, mask, space) if mask else {}
    # For the same rounding as upstream's, a vector's products are summed before its accumulator is added.
    sums = totals if mask or not maps[2] else {}
    for point in values.positions(space):
        left, right, place = (tuple(point[iterator] for iterator in map_) for map_ in maps)
        term = combined(emit, multiply, lhs[left], rhs[right])
        sums[place] = folded(emit, how, sums[place], term, enabled.get(point)) if place in sums else term
    results = [total if sums is totals else combined(emit, how, sums[place], total) for place, total in totals.items()]
    define_through_mask(emit, values.from_elements(emit, emit.result_type, results))
