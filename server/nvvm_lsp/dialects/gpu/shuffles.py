"""Values that move between the lanes of a warp."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant, poison
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE, lane_id
from nvvm_lsp.dialects.nvvm.matrix.fragments import register_bits
from nvvm_lsp.dialects.nvvm.warp_exchange import SHUFFLE, shuffle
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import F32, I1, I32, I64, IntegerType, PointerType, VectorType

family = Family(effects=[effects.JoinsLanes()])

SOURCE_LANE = Rule(
    "mlir/gpu-source-lane",
    "A `gpu.rotate`'s offset is less than its width. A `gpu.subgroup_broadcast` names a lane with `specific_lane`, "
    "and only then.",
    given="%x: f32",
    wrong="%y, %valid = gpu.rotate %x, 16, 16 : f32",
    right="%y, %valid = gpu.rotate %x, 15, 16 : f32",
)

ACTIVE_MASK = SHUFFLE & since(30, ptx=62)
LAST_LANE = constant(WARP_SIZE - 1)

family.cases(
    "ShuffleMode",
    {
        "xor": "Reads the lane whose index is this lane's, xor the offset.",
        "up": "Reads the lane that is `offset` below this one.",
        "down": "Reads the lane that is `offset` above this one.",
        "idx": "Reads the lane whose index is the offset.",
    },
)


def active_lanes(emit: Emitter) -> LlvmValue:
    return emit.intrinsic("llvm.nvvm.activemask", (), I32)


def first_lanes(emit: Emitter, count: LlvmValue) -> LlvmValue:
    """The mask of lanes 0 up to `count`, which is from 1 to 32."""
    return emit.binary("lshr", constant(-1), emit.binary("sub", constant(WARP_SIZE), count))


def _to_words(emit: Emitter, value: LlvmValue) -> list[LlvmValue]:
    if value.type in (I32, F32):
        return [value]
    value = emit.cast("ptrtoint", value, I64) if isinstance(value.type, PointerType) else value
    if (bits := register_bits(value.type)) is None:
        raise CannotLowerError("only numbers, pointers and 1-D vectors can move between lanes")
    count = -(-bits // 32)
    padded = emit.resize(emit.cast("bitcast", value, IntegerType(bits)), IntegerType(32 * count))
    return emit.unpack(emit.cast("bitcast", padded, VectorType((count,), I32)))


def _from_words(emit: Emitter, words: list[LlvmValue], like: LlvmValue) -> LlvmValue:
    if like.type in (I32, F32):
        return words[0]
    padded = emit.cast("bitcast", emit.pack(VectorType((len(words),), I32), words), IntegerType(32 * len(words)))
    if isinstance(like.type, PointerType):
        return emit.cast("inttoptr", padded, like.type)
    return emit.cast("bitcast", emit.resize(padded, IntegerType(register_bits(like.type) or 0)), like.type)


def exchange(
    emit: Emitter, kind: str, mask: LlvmValue, value: LlvmValue, offset: LlvmValue, clamp: LlvmValue = LAST_LANE
) -> LlvmValue:
    """`shfl.sync` moves 32 bits, so a value of any other size goes in several words, or in a part of one."""
    return _from_words(emit, [shuffle(emit, kind, mask, word, offset, clamp) for word in _to_words(emit, value)], value)


def _is_used(emit: Emitter, position: int) -> bool:
    return any(emit.users(result) for result in emit.operation.results() if result.position == position)


@family.op(
    "gpu.shuffle",
    "Gives each of the first `width` lanes the value of another of them, and whether that lane is in range. Exactly "
    "those lanes must run the op.",
    requires=SHUFFLE,
).lowering
def _lower_shuffle(op: Statement, emit: Emitter) -> None:
    value, offset, width = emit.operands()
    kind, mask = op.case("mode").replace("xor", "bfly"), first_lanes(emit, width)
    # `up` has a lowest source lane, and the other kinds a highest.
    clamp = constant(0) if kind == "up" else emit.binary("sub", width, 1)
    if not _is_used(emit, 1):
        emit.define(exchange(emit, kind, mask, value, offset, clamp), poison(I1))
        return
    first, *others = _to_words(emit, value)
    first, valid = emit.unpack(shuffle(emit, kind, mask, first, offset, clamp, with_validity=True))
    words = [first, *(shuffle(emit, kind, mask, word, offset, clamp) for word in others)]
    emit.define(_from_words(emit, words, value), valid)


@family.op(
    "gpu.ballot",
    "An integer whose bit N is lane N's predicate. All lanes of the warp that have not exited must run the op.",
    requires=SHUFFLE,
).lowering
def _lower_ballot(op: Statement, emit: Emitter) -> None:
    if (bit_width(op.result.type) or 0) < WARP_SIZE:
        raise CannotLowerError(f"{op.result.type} cannot hold a bit for each of a warp's {WARP_SIZE} lanes; use i32")
    bits = emit.intrinsic("llvm.nvvm.vote.ballot.sync", [constant(-1), emit.operand("predicate")], I32)
    emit.define(emit.resize(bits, op.result.type))


rotate = family.op(
    "gpu.rotate",
    "Gives lane N the value of lane `(N + offset) mod width`. The second result says whether N is below `width`.",
    requires=SHUFFLE,
)


@rotate.rule
def _check_rotate(op: Statement) -> Findings:
    if (offset := op.integer("offset")) >= (width := op.integer("width")):
        yield SOURCE_LANE.at(op.span_of("offset"), f"the offset must be less than the width, {width}, not {offset}")


@rotate.lowering
def _lower_rotate(op: Statement, emit: Emitter) -> None:
    if (width := op.integer("width")) > WARP_SIZE:
        raise CannotLowerError(f"a warp has {WARP_SIZE} lanes, so it cannot rotate over {width}")
    lane = lane_id(emit)
    takes_part = emit.compare("icmp ult", lane, width)
    source = emit.binary("and", emit.binary("add", lane, op.integer("offset")), width - 1)
    # A lane must be in its own mask, so one that takes no part reads from itself.
    mask = emit.select(takes_part, first_lanes(emit, constant(width)), emit.binary("shl", constant(1), lane))
    emit.define(exchange(emit, "idx", mask, emit.operand("value"), emit.select(takes_part, source, lane)), takes_part)


broadcast = family.op(
    "gpu.subgroup_broadcast", "Gives every active lane of the warp the value of one of them.", requires=ACTIVE_MASK
)


@broadcast.rule
def _check_broadcast(op: Statement) -> Findings:
    if op.has("lane") and op.case("broadcast_type") != "specific_lane":
        yield SOURCE_LANE.at(op.span_of("lane"), "only a `specific_lane` broadcast names a lane")
    if not op.has("lane") and op.case("broadcast_type") == "specific_lane":
        yield SOURCE_LANE.at(op.span_of("broadcast_type"), "`specific_lane` needs the lane after it, as an i32")


@broadcast.lowering
def _lower_broadcast(op: Statement, emit: Emitter) -> None:
    mask = active_lanes(emit)
    lane = emit.optional("lane") or emit.intrinsic("llvm.cttz", [mask, constant(1, I1)], I32)
    emit.define(exchange(emit, "idx", mask, emit.operand("src"), lane))
