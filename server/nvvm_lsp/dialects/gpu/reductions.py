"""Reductions over the lanes of a warp, and over the threads of a block."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.structured import counted_loop
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu import ids
from nvvm_lsp.dialects.gpu.attributions import shared_buffer
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE
from nvvm_lsp.dialects.gpu.shuffles import ACTIVE_MASK, active_lanes, exchange, first_lanes
from nvvm_lsp.dialects.nvvm.barriers import synchronize_block
from nvvm_lsp.dialects.nvvm.warp_exchange import INTEGER_REDUX, SHUFFLE, reduce_lanes
from nvvm_lsp.dialects.vector.combining import combined, combiner, kinds_for
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import same_types
from nvvm_lsp.ir.types import I1, I32, ArrayType, listed
from nvvm_lsp.ir.wording import code_list
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.tokens import WORD

family = Family()

REDUCTION = Rule(
    "mlir/gpu-reduction",
    "A reduction's kind suits its type. `gpu.all_reduce` has either a kind, or a body that takes two values and yields "
    "one. The size and the stride of a cluster of lanes are powers of two.",
    given="%x: f32",
    wrong="%largest = gpu.subgroup_reduce maxsi %x : (f32) -> f32",
    right="%largest = gpu.subgroup_reduce maxnumf %x : (f32) -> f32",
)

Combine = Callable[[LlvmValue, LlvmValue], LlvmValue]
_ALL_LANES = constant(-1)
_REDUX_KINDS = {
    **{kind: kind for kind in ("add", "and", "or", "xor")},
    **{"minui": "umin", "minsi": "min", "maxui": "umax", "maxsi": "max"},
}

subgroup_reduce = family.op(
    "gpu.subgroup_reduce",
    "Combines the value of each active lane of a warp, or of each cluster of its lanes, and gives all of them the "
    "result. `uniform` promises that all lanes run the op, or none.",
    requires=ACTIVE_MASK,
)
all_reduce = family.op(
    "gpu.all_reduce",
    "Combines the value of each thread of a block, and gives all of them the result. Every thread must run the op.",
    requires=SHUFFLE,
)

subgroup_reduce.effects(effects.JoinsLanes())
all_reduce.effects(effects.Barrier("block", aligned=False), effects.JoinsLanes())


@family.directive("AllReduceOperation")
def _parse_all_reduce_operation(p: OpParser, name: str) -> None:
    spec, span = p.spec.attributes[name], p.reader.span
    assert spec.enum is not None
    if p.reader.at_case(spec.enum) or p.reader.kind == WORD:
        p.set(name, EnumAttr(p.reader.enum_cases(spec.enum), spec.definition), span)


@(subgroup_reduce | all_reduce).rule
def _check_reduction(op: Statement) -> Findings:
    kinds = kinds_for(op)
    if op.has("op") and op.case("op") not in kinds:
        message = f"`{op.case('op')}` cannot reduce {op.result.type}; use {code_list(kinds)}"
        yield REDUCTION.at(op.span_of("op"), message)


@subgroup_reduce.rule
def _check_subgroup_reduce(op: Statement) -> Findings:
    for name in filter(op.has, ("cluster_size", "cluster_stride")):
        if (op.integer(name) % (1 << 32)).bit_count() != 1:
            message = f"a cluster's {name.removeprefix('cluster_')} is a power of two, not {op.integer(name)}"
            yield REDUCTION.at(op.span_of(name), message)
    if op.integer("cluster_stride") != 1 and not op.has("cluster_size"):
        yield REDUCTION.at(op.span_of("cluster_stride"), "a cluster's stride needs its size too")


@all_reduce.context_rule
def _check_all_reduce_in_context(op: Operation) -> Findings:
    statement, body = op.statement, op.body("body")
    span, type_ = statement.name_span, statement.result.type
    if body.lenient:
        return
    if bool(body.blocks) == statement.has("op"):
        found = "both" if body.blocks else "neither"
        yield REDUCTION.at(span, f"`gpu.all_reduce` takes a kind, such as `add`, or a body, and this has {found}")
    if not body.blocks or not all(item.statement.is_valid or not item.statement.findings for item in body.items):
        return
    if not same_types(found_types := body.blocks[0].argument_types, [type_, type_]):
        yield REDUCTION.at(span, f"the body takes two values of {type_}, not ({listed(found_types)})")
    yields = [inner.statement for inner in body.operations if inner.name == "gpu.yield"]
    if not yields:
        yield REDUCTION.at(span, "the body needs a `gpu.yield` of the combined value")
    for yielded in (inner.operand_types for inner in yields if inner.is_valid):
        if not same_types(yielded, [type_]):
            yield REDUCTION.at(span, f"the body yields one {type_}, not ({listed(yielded)})")


def _combiner(op: Statement, emit: Emitter) -> Combine:
    def by_kind(left: LlvmValue, right: LlvmValue) -> LlvmValue:
        return combined(emit, combiner(op.case("op"), op.result.type), left, right)

    def by_body(left: LlvmValue, right: LlvmValue) -> LlvmValue:
        after = emit.new_block("combined", [left.type])
        emit.body(emit.operation.body("body"), [left, right], leave=after)
        emit.enter(after)
        return after.arguments[0]

    return by_kind if op.has("op") else by_body


def _existing_lanes(emit: Emitter) -> LlvmValue:
    """The last warp of a block may not be full."""
    if (threads := ids.known_thread_count(emit.operation)) and threads % WARP_SIZE == 0:
        return _ALL_LANES
    first_thread = emit.binary("and", ids.linear_thread_id(emit), -WARP_SIZE)
    remaining = emit.binary("sub", ids.threads_in_block(emit), first_thread)
    return first_lanes(emit, emit.intrinsic("llvm.umin", [remaining, constant(WARP_SIZE)], I32))


def _reduce_warp(emit: Emitter, value: LlvmValue, mask: LlvmValue, combine: Combine, varying: int) -> LlvmValue:
    """The indices of a cluster's lanes differ only in the bits of `varying`."""
    op = emit.operation.statement
    kind = _REDUX_KINDS.get(op.case("op")) if op.result.type == I32 and varying == WARP_SIZE - 1 else None
    if kind and emit.chip in INTEGER_REDUX.chips:
        return reduce_lanes(emit, kind, value, mask)
    if mask == _ALL_LANES:
        return _butterfly(emit, value, combine, varying)
    full, partial = emit.new_block("full_warp"), emit.new_block("partial_warp")
    done = emit.new_block("reduced", [value.type])
    emit.effect(f"br {emit.compare('icmp eq', mask, -1)}, {emit.edge(full)}, {emit.edge(partial)}")
    emit.enter(full)
    emit.branch(done, [_butterfly(emit, value, combine, varying)])
    emit.enter(partial)
    emit.branch(done, [_reduce_one_by_one(emit, value, mask, combine, varying)])
    emit.enter(done)
    return done.arguments[0]


def _butterfly(emit: Emitter, value: LlvmValue, combine: Combine, varying: int) -> LlvmValue:
    for distance in (1 << bit for bit in range(varying.bit_length()) if varying >> bit & 1):
        value = combine(value, exchange(emit, "bfly", _ALL_LANES, value, constant(distance)))
    return value


def _reduce_one_by_one(emit: Emitter, value: LlvmValue, mask: LlvmValue, combine: Combine, varying: int) -> LlvmValue:
    """A butterfly would lose what passes through an absent lane."""
    own_lane = ids.lane_id(emit)

    def take(lane: LlvmValue, carried: Sequence[LlvmValue]) -> list[LlvmValue]:
        total, started = carried
        other = exchange(emit, "idx", mask, value, lane)
        is_present = emit.cast("trunc", emit.binary("lshr", mask, lane), I1)
        in_cluster = emit.compare("icmp eq", emit.binary("and", emit.binary("xor", lane, own_lane), ~varying), 0)
        counts = emit.binary("and", is_present, in_cluster)
        # An absent lane's value is arbitrary, and a body may divide by it.
        other = emit.select(counts, other, value)
        updated = emit.select(started, combine(total, other), other)
        return [emit.select(counts, updated, total), emit.binary("or", started, counts)]

    # Counting to the highest lane that is present also keeps LLVM from unrolling this rare path 32 times.
    absent_above = emit.intrinsic("llvm.ctlz", [mask, constant(0, I1)], I32)
    bounds = [constant(0), emit.binary("sub", constant(WARP_SIZE), absent_above), constant(1)]
    return counted_loop(emit, bounds, [value, constant(0, I1)], take)[0]


@subgroup_reduce.lowering
def _lower_subgroup_reduce(op: Statement, emit: Emitter) -> None:
    size, stride = op.integer("cluster_size") if op.has("cluster_size") else WARP_SIZE, op.integer("cluster_stride")
    if min(size, stride) < 0 or size * stride > WARP_SIZE:
        raise CannotLowerError(f"a cluster of {size} lanes, {stride} apart, does not fit in a warp of {WARP_SIZE}")
    mask = _existing_lanes(emit) if op.flag("uniform") or emit.runs_in_every_thread() else active_lanes(emit)
    emit.define(_reduce_warp(emit, emit.operand("value"), mask, _combiner(op, emit), (size - 1) * stride))


@all_reduce.lowering
def _lower_all_reduce(op: Statement, emit: Emitter) -> None:
    value, combine = emit.operand("value"), _combiner(op, emit)
    partial_results = shared_buffer(emit, "__all_reduce", ArrayType(WARP_SIZE, value.type))

    def slot(warp: LlvmValue) -> LlvmValue:
        return emit.element_address(partial_results, value.type, warp)

    of_warp = _reduce_warp(emit, value, _existing_lanes(emit), combine, WARP_SIZE - 1)
    write, written = emit.new_block("first_lane"), emit.new_block("written")
    emit.effect(f"br {emit.compare('icmp eq', ids.lane_id(emit), 0)}, {emit.edge(write)}, {emit.edge(written)}")
    emit.enter(write)
    emit.store(of_warp, slot(emit.binary("udiv", ids.linear_thread_id(emit), WARP_SIZE)))
    emit.branch(written)
    emit.enter(written)
    synchronize_block(emit)
    (total,) = counted_loop(
        emit,
        [constant(1), ids.warps_for(emit, ids.threads_in_block(emit)), constant(1)],
        [emit.load(value.type, slot(constant(0)))],
        lambda warp, carried: [combine(carried[0], emit.load(value.type, slot(warp)))],
    )
    synchronize_block(emit)  # in a loop, the next round writes to the same slots
    emit.define(total)
