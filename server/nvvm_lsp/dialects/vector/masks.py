"""Making masks, and applying one to another op."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.indexing import index
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, zero
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector import values
from nvvm_lsp.dialects.vector.contractions import iteration_space
from nvvm_lsp.dialects.vector.rules import Extent, extents, type_span, vector_of
from nvvm_lsp.dialects.vector.transfer_maps import mask_extents
from nvvm_lsp.dialects.vector.values import vector_type
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import is_vague, same_type, same_types
from nvvm_lsp.ir.types import I1, UNKNOWN, listed
from nvvm_lsp.ir.wording import code_list, counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

MASK_BOUNDS = Rule(
    "mlir/vector-mask-bounds",
    "A mask is made from one bound for each dimension. A constant bound is at most the dimension's size, and if one "
    "is 0, all are.",
    given="",
    wrong="%first = vector.constant_mask [3] : vector<2x4xi1>",
    right="%first = vector.constant_mask [1, 3] : vector<2x4xi1>",
)
MASKED_OP = Rule(
    "mlir/vector-masked-op",
    "`vector.mask` holds at most one op, of a kind that can be masked, and has that op's results. The mask has one "
    "bit for each element that the op works on.",
    given="%row: vector<8xf32>, %four: vector<4xi1>, %eight: vector<8xi1>",
    wrong="%sum = vector.mask %four { vector.reduction <add>, %row : vector<8xf32> into f32 } : vector<4xi1> -> f32",
    right="%sum = vector.mask %eight { vector.reduction <add>, %row : vector<8xf32> into f32 } : vector<8xi1> -> f32",
)
# The ops that can be masked, each with the shape of its mask.
_MASKABLE: dict[str, Callable[[Statement], list[Extent]]] = {
    "vector.transfer_read": mask_extents,
    "vector.transfer_write": mask_extents,
    "vector.gather": lambda op: extents(op.type_of("indices")),
    "vector.reduction": lambda op: extents(op.type_of("vector")),
    "vector.multi_reduction": lambda op: extents(op.type_of("source")),
    "vector.outerproduct": lambda op: extents(op.result.type),
    "vector.contract": iteration_space,
}

constant_mask = family.op("vector.constant_mask", "A mask that is set where every index is below its constant bound.")
create_mask = family.op("vector.create_mask", "A mask that is set where every index is below its bound.")
mask = family.op("vector.mask", "Runs the one op in its region only on the elements whose mask bit is set.")
yield_ = family.op("vector.yield", "Gives the results of a `vector.mask`.")

(constant_mask | create_mask).effects(effects.Computes())
(mask | yield_).effects()


def _check_count(op: Statement, name: str, given: int) -> Findings:
    if given != (wanted := len(vector_type(op).shape) or 1):
        yield MASK_BOUNDS.at(op.span_of(name), f"{op.result.type} takes {counted(wanted, 'bound')}, not {given}")


@constant_mask.rule
def _check_constant_mask(op: Statement) -> Findings:
    bounds, span = op.integers("mask_dim_sizes"), op.span_of("mask_dim_sizes")
    yield from _check_count(op, "mask_dim_sizes", len(bounds))
    for bound, (size, scalable) in zip(bounds, extents(op.result.type) or [(1, False)], strict=True):
        if not 0 <= bound <= size or (scalable and 0 < bound < size):
            yield MASK_BOUNDS.at(span, f"this dimension's bound is 0 {'or' if scalable else 'to'} {size}, not {bound}")
    if any(bounds) and not all(bounds):
        yield MASK_BOUNDS.at(span, "one bound of 0 clears the whole mask, so all bounds must then be 0")


@create_mask.rule
def _check_create_mask(op: Statement) -> Findings:
    return _check_count(op, "operands", len(op.operands))


def _below(emit: Emitter, bounds: Sequence[LlvmValue]) -> LlvmValue:
    paths, row_type = values.layout_of(emit.result_type)
    lanes = values.counting(row_type.count)
    inner, rows = emit.compare("icmp slt", lanes, values.splat(emit, lanes.type, bounds[-1])), []
    for path in paths:
        row = inner
        for at, bound in zip(path, bounds, strict=False):
            row = emit.select(emit.compare("icmp sgt", bound, at), row, zero(row_type))
        rows.append(row)
    return values.from_rows(emit, emit.result_type, rows)


@constant_mask.lowering
def _lower_constant_mask(op: Statement, emit: Emitter) -> None:
    emit.define(_below(emit, [index(bound) for bound in op.integers("mask_dim_sizes")]))


@create_mask.lowering
def _lower_create_mask(op: Statement, emit: Emitter) -> None:
    emit.define(_below(emit, emit.operands()))


mask.form("$mask $maskRegion `:` type($mask) (`->` type($results)^)?")


@mask.syntax
def _parse_mask(p: OpParser) -> None:
    p.operand("mask")
    passes_through = p.accept(",") and p.operand("passthru")
    p.region("maskRegion")
    p.attribute_dictionary()
    p.expect(":")
    p.type_for("mask")
    results = p.result_types() if p.accept("->") else []
    p.add_types("results", results)
    p.add_types("passthru", (results[:1] or [UNKNOWN]) if passes_through else [])


def _contents(op: Operation) -> tuple[list[Operation], Operation | None]:
    """The masked ops, and the terminator where it is written."""
    inside = op.regions[0].operations
    return (inside[:-1], inside[-1]) if inside and inside[-1].name == "vector.yield" else (inside, None)


@mask.context_rule
def _check_mask_in_context(op: Operation) -> Findings:
    if not op.regions[0].closed or not all(inner.statement.is_valid for inner in op.regions[0].operations):
        return
    statement, (masked, ending) = op.statement, _contents(op)
    if len(masked) > 1:
        yield MASKED_OP.at(statement.name_span, f"a `vector.mask` holds one op, not {len(masked)}")
    given = [inner.statement.result_types for inner in masked] + ([ending.statement.operand_types] if ending else [])
    for types in given or [()]:
        # With no op to mask, MLIR only counts the values.
        if not same_types(types, statement.result_types) if masked else len(types) != len(statement.results):
            message = f"the region gives ({listed(types)}), but the results are ({listed(statement.result_types)})"
            yield MASKED_OP.at(statement.span_of("results"), message)
    for inner in masked:
        yield from _check_masked(statement, inner)
        yielded = [ending.value(operand) for operand in ending.statement.operands] if ending else []
        if any(value and value.owner is not inner for value in yielded):
            yield MASKED_OP.at(statement.name_span, f"the region must yield the result of `{inner.name}`")


def _check_masked(op: Statement, inner: Operation) -> Findings:
    related = [Related(inner, inner.statement.name_span, "the masked op")]
    maskable = [name for name in _MASKABLE if name != "vector.gather" or op.release < 24]
    if inner.name not in maskable:
        message = f"`{inner.name}` cannot be masked; {code_list(maskable, 'and')} can"
        yield MASKED_OP.at(op.name_span, message, related=related)
    if any(map(is_vague, inner.statement.operand_types + inner.statement.result_types)):
        return
    wanted = vector_of(_MASKABLE[inner.name](inner.statement), I1)
    if not same_type(wanted, op.type_of("mask")):
        message = f"this `{inner.name}` needs a mask of {wanted}, not {op.type_of('mask')}"
        yield MASKED_OP.at(type_span(op, "mask"), message, related=related)
    if op.has("passthru") and inner.name != "vector.transfer_read":
        yield MASKED_OP.at(op.span_of("passthru"), f"`{inner.name}` takes no value to pass through", related=related)


@mask.lowering
def _lower_mask(op: Statement, emit: Emitter) -> None:
    results = emit.inline(emit.operation.regions[0])
    if _contents(emit.operation)[0]:  # the masked op has defined the results
        return
    if [result.type for result in results] != list(map(emit.convert, op.result_types)):
        raise CannotLowerError("the region does not yield the types of the results")
    if other := emit.optional("passthru"):
        if extents(op.type_of("passthru")) != extents(op.type_of("mask")):
            raise CannotLowerError("a mask can only choose between vectors of its own shape")
        results[0] = values.row_by_row(emit, emit.select, other.type, emit.operand("mask"), results[0], other)
    emit.define(*results)
