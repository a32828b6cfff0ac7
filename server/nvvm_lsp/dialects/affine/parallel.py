"""`affine.parallel`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice

from nvvm_lsp.dialects.affine import maps
from nvvm_lsp.dialects.affine.inputs import check_inputs
from nvvm_lsp.dialects.arith.integers import integer_operation
from nvvm_lsp.dialects.common import indexing, structured, yields
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.affine import linear_form
from nvvm_lsp.ir.attributes import AffineMap, ArrayAttr, Attribute, ElementsAttr, EnumAttr, IntegerAttr
from nvvm_lsp.ir.elements import UndecodableError, decode
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import bit_width, shape_of
from nvvm_lsp.ir.types import I32, INDEX, FloatType, IntegerType, TensorType, Type
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import Argument, OpParser

family = Family(effects=[])

REDUCTION = Rule(
    "mlir/affine-reduction",
    "`affine.parallel` names one kind of reduction for each result, and the kind suits the result's type.",
    given="%x: f32",
    wrong='%sum = affine.parallel (%i) = (0) to (8) reduce ("addi") -> f32 {\n  affine.yield %x : f32\n}',
    right='%sum = affine.parallel (%i) = (0) to (8) reduce ("addf") -> f32 {\n  affine.yield %x : f32\n}',
)

# The prefix of each bound's attributes, by the keyword that picks among a group of results.
_BOUNDS = {"max": "lowerBounds", "min": "upperBounds"}
# In the order of the numbers that stand for them in the generic form.
_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
# The instruction or intrinsic, and the value that it leaves unchanged.
_FLOAT_REDUCTIONS = {
    "addf": ("fadd", 0.0),
    "mulf": ("fmul", 1.0),
    "maximumf": ("llvm.maximum", -math.inf),
    "minimumf": ("llvm.minimum", math.inf),
    "maxnumf": ("llvm.maxnum", math.nan),
    "minnumf": ("llvm.minnum", math.nan),
}

parallel = family.op(
    "affine.parallel",
    "A loop nest with affine bounds whose iterations may run in any order. `reduce` says how the values that they "
    "yield combine into the results. Lowered as it stands, one thread runs every iteration.",
)


def _read_bounds(p: OpParser, keyword: str, counters: list[Argument]) -> None:
    reader, start, map_ = p.reader, p.reader.start, maps.InlineMap(p)

    def group() -> int:
        if not p.accept(keyword):
            map_.read_result()
            return 1
        p.expect("(")
        size = len(reader.separated(map_.read_result))
        p.expect(")")
        return size

    sizes = reader.enclosed("(", group)
    structured.require_one_each(p, counters, len(sizes), start)
    map_.finish(f"{_BOUNDS[keyword]}Map", "mapOperands")
    p.set(f"{_BOUNDS[keyword]}Groups", ElementsAttr("dense", str(sizes), TensorType((len(sizes),), I32)))


def _read_step(p: OpParser) -> Attribute:
    start = p.reader.start
    form = linear_form(p.reader.affine_expression(p.use))
    if form is None or any(form):
        p.reader.reject("a step must be a constant", p.reader.since(start))
    return IntegerAttr(form.get(None, 0))


parallel.form("`(%i) = (0) to (` $mapOperands `)` $region")


@parallel.syntax
def _parse_parallel(p: OpParser) -> None:
    reader = p.reader
    counters = structured.read_counters(p)
    p.expect("=")
    _read_bounds(p, "max", counters)
    p.expect("to")
    _read_bounds(p, "min", counters)
    steps: list[Attribute] = [IntegerAttr(1)] * len(counters)
    if p.accept("step"):
        start, steps = reader.start, reader.enclosed("(", lambda: _read_step(p))
        structured.require_one_each(p, counters, len(steps), start)
    p.set("steps", ArrayAttr(tuple(steps)))
    p.set("reductions", ArrayAttr(()))
    if p.accept("reduce"):
        atomic, start = reader.language.catalog.op("memref.atomic_rmw"), reader.start
        kinds = atomic.attributes["kind"].enum if atomic else None
        assert kinds is not None
        cases = reader.enclosed("(", lambda: EnumAttr(reader.enum_cases(kinds, "quoted")))
        p.set("reductions", ArrayAttr(tuple(cases)), reader.since(start))
    structured.read_optional_results(p)
    p.region("region", counters)
    p.attribute_dictionary()


def _kinds(op: Statement) -> list[str]:
    """It is empty for an entry that is no kind."""
    numbered: dict[Attribute, str] = {IntegerAttr(number): kind for number, kind in enumerate(_KINDS)}
    entries = op.attribute("reductions", ArrayAttr).items
    return [str(entry) if isinstance(entry, EnumAttr) else numbered.get(entry, "") for entry in entries]


def _suits(kind: str, type_: Type, release: int) -> bool:
    if kind in ("maxnumf", "minnumf", "xori") and release < 23:
        return False
    if kind in _FLOAT_REDUCTIONS:
        return isinstance(type_, FloatType)
    if kind in ("maxs", "mins", "maxu", "minu"):
        return isinstance(type_, IntegerType) and (type_.sign == kind[-1] or (not type_.sign and release >= 24))
    return kind == "assign" or (kind in ("addi", "muli", "andi", "ori", "xori") and isinstance(type_, IntegerType))


def _bound_operands(op: Statement) -> dict[str, tuple[Operand, ...]]:
    lower = op.attribute("lowerBoundsMap", AffineMap)
    split = lower.dimensions + lower.symbols
    return {"lowerBounds": op.operands[:split], "upperBounds": op.operands[split:]}


def _group_sizes(op: Statement, bound: str) -> list[int]:
    """How many of the map's results belong to each induction variable."""
    sizes = op.attribute(f"{bound}Groups", ElementsAttr)
    try:
        return list(map(int, decode(sizes).expanded())) if shape_of(sizes.type) == (len(op.integers("steps")),) else []
    except UndecodableError:
        return []


@parallel.rule
def _check_parallel(op: Statement) -> Findings:
    for bound, operands in _bound_operands(op).items():
        map_, sizes, span = op.attribute(f"{bound}Map", AffineMap), _group_sizes(op, bound), op.span_of(f"{bound}Map")
        yield from maps.check_input_count(map_, operands, span)
        if len(sizes) != len(op.integers("steps")) or sum(sizes) != len(map_.results) or min(sizes, default=1) < 1:
            message = f"`{bound}Groups` must share this map's results among the loops, with at least one for each"
            yield structured.LOOP_BOUNDS.at(span, message)
    kinds, span = _kinds(op), op.span_of("reductions")
    if len(kinds) != len(op.results):
        yield REDUCTION.at(
            span, f"this has {counted(len(kinds), 'reduction')} for {counted(len(op.results), 'result')}"
        )
    for kind, result in zip(kinds, op.results, strict=True):
        if not _suits(kind, result.type, op.release):
            yield REDUCTION.at(result.span, f"the reduction `{kind or 'given'}` does not work on {result.type}")


@parallel.context_rule
def _check_parallel_in_context(op: Operation) -> Findings:
    statement, region = op.statement, op.body("region")
    yield from yields.check_arguments(op, region, [INDEX] * len(statement.integers("steps")))
    for bound, operands in _bound_operands(statement).items():
        yield from check_inputs(op, operands, statement.attribute(f"{bound}Map", AffineMap).dimensions, inline=True)
    yield from yields.check_left_out(op, region, "affine.yield")


def _identity(kind: str, type_: Type) -> LlvmValue:
    if kind == "assign":
        raise CannotLowerError("an `assign` reduction has no starting value")
    if kind in _FLOAT_REDUCTIONS:
        return constant(_FLOAT_REDUCTIONS[kind][1], type_)
    lowest = -(1 << (bit_width(type_) or 1) - 1)
    return constant({"muli": 1, "andi": -1, "minu": -1, "maxs": lowest, "mins": ~lowest}.get(kind, 0), type_)


def _combined(emit: Emitter, kind: str, total: LlvmValue, value: LlvmValue) -> LlvmValue:
    if kind not in _FLOAT_REDUCTIONS:
        return integer_operation(f"arith.{kind.removesuffix('i')}i", emit.operation.statement, emit, total, value)
    name, _ = _FLOAT_REDUCTIONS[kind]
    return emit.intrinsic(name, [total, value], total.type) if "." in name else emit.binary(name, total, value)


@parallel.lowering
def _lower_parallel(op: Statement, emit: Emitter) -> None:
    region, kinds = emit.operation.body("region"), _kinds(op)

    def bounds(keyword: str) -> list[LlvmValue]:
        name = _BOUNDS[keyword]
        results = iter(maps.results_of(emit, f"{name}Map", list(map(emit.value, _bound_operands(op)[name]))))
        return [maps.extreme(emit, keyword, list(islice(results, size))) for size in _group_sizes(op, name)]

    def body(counters: Sequence[LlvmValue], totals: Sequence[LlvmValue]) -> list[LlvmValue]:
        return [_combined(emit, *step) for step in zip(kinds, totals, emit.inline(region, counters), strict=True)]

    ranges = list(zip(bounds("max"), bounds("min"), map(indexing.index, op.integers("steps")), strict=True))
    initial = [_identity(kind, emit.convert(type_)) for kind, type_ in zip(kinds, op.result_types, strict=True)]
    emit.define(*structured.loop_nest(emit, ranges, initial, body))
