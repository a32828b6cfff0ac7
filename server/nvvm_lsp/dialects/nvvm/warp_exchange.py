"""Values that the lanes of a warp hand to each other, compare or reduce, without going through memory."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F32, I1, I32, IntegerType, StructType, Type

family = Family(isa=f"{isa.MOVEMENT}-shfl-sync")

SHUFFLE = since(30, ptx=60)
INTEGER_REDUX = since(80, ptx=70)
FLOAT_REDUX = families(100, ptx=86)
REDUX_TYPES: dict[str, Type] = {
    **dict.fromkeys(("add", "min", "max", "umin", "umax", "and", "or", "xor"), I32),
    **dict.fromkeys(("fmin", "fmax"), F32),
}

SHUFFLE_RESULT_TYPE = Rule(
    "mlir/shuffle-result-type",
    "A shuffle returns a value of the type that it was given. With `return_value_and_is_valid`, and only then, it "
    "returns a struct of that value and an i1.",
    given="%mask: i32, %x: f32, %lane: i32, %clamp: i32",
    wrong="%y = nvvm.shfl.sync idx %mask, %x, %lane, %clamp : f32 -> !llvm.struct<(f32, i1)>",
    right="%y = nvvm.shfl.sync idx %mask, %x, %lane, %clamp : f32 -> f32",
    since=22,
)
REDUX_TYPE = Rule(
    "mlir/redux-type",
    "`fmin` and `fmax` reduce f32, and only they have the options `abs` and `nan`. Every other kind reduces i32: a "
    "sum of floats takes shuffles.",
    given="%x: f32, %mask: i32",
    wrong="%top = nvvm.redux.sync max %x, %mask : f32 -> f32",
    right="%top = nvvm.redux.sync fmax %x, %mask : f32 -> f32",
    since=22,
)
MATCH_RESULT_TYPE = Rule(
    "mlir/match-result-type",
    "An `any` match returns an i32 mask of lanes. An `all` match returns a struct of such a mask and an i1.",
    given="%mask: i32, %key: i64",
    wrong="%same = nvvm.match.sync all %mask, %key : i64 -> i32",
    right="%same = nvvm.match.sync all %mask, %key : i64 -> !llvm.struct<(i32, i1)>",
)

family.cases(
    "ShflKind",
    {
        "bfly": "Read from the lane whose number is this one's xor `offset`.",
        "up": "Read from the lane `offset` below this one.",
        "down": "Read from the lane `offset` above this one.",
        "idx": "Read from the lane numbered `offset`.",
    },
)
family.cases(
    "ReduxKind",
    {
        "add": "The sum of i32 values, which wraps around.",
        "min": "The least i32, compared as signed.",
        "max": "The greatest i32, compared as signed.",
        "umin": "The least i32, compared as unsigned.",
        "umax": "The greatest i32, compared as unsigned.",
        "and": "The bits that are set in every lane.",
        "or": "The bits that are set in any lane.",
        "xor": "The bits that are set in an odd number of lanes.",
        "fmin": "The least f32. Only the `a` and `f` targets of the sm_100 family have it.",
        "fmax": "The greatest f32. Only the `a` and `f` targets of the sm_100 family have it.",
    },
)
family.cases(
    "MatchSyncKind",
    {
        "any": "The mask of the lanes that hold the same value as this one.",
        "all": "The whole mask and true if all its lanes hold one value; else 0 and false.",
    },
)

_CONVERGES = "The calling lane must be in the mask, and every lane in it must come with the same mask."

shfl = family.op(
    "nvvm.shfl.sync",
    "Gives each lane in `thread_mask` the `val` of another lane, which the kind and `offset` pick.\n\n"
    "Bits 0-4 of `mask_and_clamp` bound the source lane: for a whole warp use 31, but 0 with `up`. Bits 8-12 split "
    "the warp, and hold 32 minus the width of a segment. A lane whose source is out of bounds keeps its own value, "
    f"and with `return_value_and_is_valid` also gets false. {_CONVERGES}",
    requires=SHUFFLE,
)
redux = family.op(
    "nvvm.redux.sync",
    "Reduces `val` over the lanes in `mask_and_clamp`, which despite its name is a plain mask, and gives each of "
    "them the outcome.\n\nFor f32, `abs` reduces the magnitudes, and `nan` lets a NaN win where it would be ignored. "
    + _CONVERGES,
    requires=INTEGER_REDUX,
)
match = family.op(
    "nvvm.match.sync",
    f"Finds which of the lanes in `thread_mask` hold the same `val`.\n\n{_CONVERGES}",
    requires=since(70, ptx=60),
)
elect = family.op(
    "nvvm.elect.sync",
    "Is true in exactly one lane of `membermask`, by default the whole warp, and always in the same one for a mask."
    f"\n\nEach warp elects its own, so a block of several warps has several leaders. {_CONVERGES}",
    requires=since(90, ptx=80),
)

redux.isa(f"{isa.SYNCHRONIZATION}-redux-sync")
match.isa(f"{isa.SYNCHRONIZATION}-match-sync")
elect.isa(f"{isa.SYNCHRONIZATION}-elect-sync")

(shfl | match).limits(limits.LaneMask("thread_mask"))
redux.limits(limits.LaneMask("mask_and_clamp"))
elect.limits(limits.LaneMask("membermask"))
shfl.limits(
    # Only the low 5 bits count, so compilers write -1 for the last lane.
    limits.Bounds("offset", "a shuffle's lane or distance", -32, 31, advice="only its low 5 bits count"),
    limits.Bounds(
        "mask_and_clamp",
        "a shuffle's last operand",
        0,
        0x1F1F,
        advice="bits 0 to 4 are the clamp and bits 8 to 12 the segment mask; the member mask comes first",
    ),
)

(shfl | redux | match | elect).effects(effects.JoinsLanes())
elect.effects(effects.ReadsRegister("elected"))


def _with_flag(type_: Type) -> StructType:
    return StructType((type_, I1))


def _member_widths(found: Type) -> list[int | None]:
    """MLIR takes any struct with the right members, be it named or packed, and any sign on their integers."""
    fields = found.fields if isinstance(found, StructType) else ()
    return [field.width if isinstance(field, IntegerType) else None for field in fields]


def _holds_flagged(found: Type, value: Type) -> bool:
    return isinstance(found, StructType) and _member_widths(found)[1:] == [1] and found.fields[0] == value


def _define_as_written(emit: Emitter, value: LlvmValue) -> None:
    wanted = emit.result_type
    emit.define(value if value.type == wanted else emit.pack(wanted, emit.unpack(value)))


@shfl.rule
def _check_shfl(op: Statement) -> Findings:
    value, result = op.type_of("val"), op.result
    if op.flag("return_value_and_is_valid"):
        if not _holds_flagged(result.type, value):
            wanted = _with_flag(value)
            message = f"with `return_value_and_is_valid`, a shuffle of {value} returns {wanted}, not {result.type}"
            yield SHUFFLE_RESULT_TYPE.at(result.span, message, fix=str(wanted))
    elif isinstance(result.type, StructType):
        message = f"a shuffle returns a struct only with `{{return_value_and_is_valid}}`; add that, or return {value}"
        yield SHUFFLE_RESULT_TYPE.at(result.span, message)
    elif result.type != value:
        message = f"a shuffle of {value} returns {value}, not {result.type}"
        yield SHUFFLE_RESULT_TYPE.at(result.span, message, fix=str(value))


def shuffle(
    emit: Emitter,
    kind: str,
    mask: LlvmValue,
    value: LlvmValue,
    offset: LlvmValue,
    clamp: LlvmValue,
    *,
    with_validity: bool = False,
) -> LlvmValue:
    """`value` is an i32 or an f32. With the validity, the result is a struct of the value and an i1."""
    name = f"llvm.nvvm.shfl.sync.{kind}.{value.type}{'p' * with_validity}"
    return emit.intrinsic(name, [mask, value, offset, clamp], _with_flag(value.type) if with_validity else value.type)


@shfl.lowering
def _lower_shfl(op: Statement, emit: Emitter) -> None:
    flagged = op.flag("return_value_and_is_valid")
    _define_as_written(emit, shuffle(emit, op.case("kind"), *emit.operands(), with_validity=flagged))


@redux.rule
def _check_redux(op: Statement) -> Findings:
    kind, type_ = op.case("kind"), op.type_of("val")
    for option in ("abs", "nan"):
        if op.flag(option) and type_ != F32:
            yield REDUX_TYPE.at(op.span_of(option), f"`{option}` is for a reduction of f32, and this is of {type_}")
    if type_ != REDUX_TYPES[kind]:
        twin = f"f{kind}" if type_ == F32 else kind.removeprefix("f")
        way_out = f"use `{twin}`" if twin in REDUX_TYPES else "f32 has only `fmin` and `fmax`"
        yield REDUX_TYPE.at(op.span_of("kind"), f"`{kind}` reduces {REDUX_TYPES[kind]}, not {type_}; {way_out}")


@redux.requirement
def _redux_requirement(op: Statement) -> Requirement:
    return FLOAT_REDUX if op.type_of("val") == F32 else ANY_CHIP


def reduce_lanes(
    emit: Emitter, kind: str, value: LlvmValue, mask: LlvmValue, *, magnitudes: bool = False, keep_nan: bool = False
) -> LlvmValue:
    name = f"llvm.nvvm.redux.sync.{kind}{'.abs' * magnitudes}{'.NaN' * keep_nan}"
    return emit.intrinsic(name, [value, mask], value.type)


@redux.lowering
def _lower_redux(op: Statement, emit: Emitter) -> None:
    value, mask = emit.operands()
    emit.define(reduce_lanes(emit, op.case("kind"), value, mask, magnitudes=op.flag("abs"), keep_nan=op.flag("nan")))


def _match_type(op: Statement) -> Type:
    return _with_flag(I32) if op.case("kind") == "all" else I32


@match.rule
def _check_match(op: Statement) -> Findings:
    kind, result, wanted = op.case("kind"), op.result, _match_type(op)
    if not (_member_widths(result.type) == [32, 1] if kind == "all" else result.type == I32):
        yield MATCH_RESULT_TYPE.at(
            result.span, f"an `{kind}` match returns {wanted}, not {result.type}", fix=str(wanted)
        )


@match.lowering
def _lower_match(op: Statement, emit: Emitter) -> None:
    name = f"llvm.nvvm.match.{op.case('kind')}.sync.{op.type_of('val')}{'p' * (op.case('kind') == 'all')}"
    _define_as_written(emit, emit.intrinsic(name, emit.operands(), _match_type(op)))


@elect.lowering
def _lower_elect(op: Statement, emit: Emitter) -> None:
    mask = emit.optional("membermask") or constant(-1)
    emit.define(emit.extract(emit.intrinsic("llvm.nvvm.elect.sync", [mask], _with_flag(I32)), 1))
