"""The mbarrier instructions, for the nvvm and nvgpu ops that lower to them.

`barrier` is a generic, shared or cluster pointer. Counts, parities and time limits are i32, and a state is i64.
"""

from __future__ import annotations

from nvvm_lsp.catalog.chips import chip_number
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.type_facts import SHARED, SHARED_CLUSTER
from nvvm_lsp.ir.types import I1, I32, I64, VOID, PointerType, Type

_SHARED, _REMOTE = PointerType(SHARED), PointerType(SHARED_CLUSTER)


def init(
    emit: Emitter, barrier: LlvmValue, count: LlvmValue, predicate: LlvmValue | None = None, *, layout: int = 0
) -> None:
    code = f"mbarrier.init{f'.layout::v{layout}' if layout else ''}{_space(barrier)}.b64 [$0], $1;"
    if predicate:
        _inline(emit, f"@$2 {code}", barrier, count, predicate)
    elif layout:
        _inline(emit, code, barrier, count)
    else:
        emit.intrinsic(f"llvm.nvvm.mbarrier.init{_space(barrier)}", [barrier, count])


def has_layout(emit: Emitter, barrier: LlvmValue, layout: int) -> LlvmValue:
    return _inline(emit, f"mbarrier.check_layout.layout::v{layout}{_space(barrier)}.b64 $0, [$1];", barrier, result=I1)


def invalidate(emit: Emitter, barrier: LlvmValue) -> None:
    emit.intrinsic(f"llvm.nvvm.mbarrier.inval{_space(barrier)}", [barrier])


def arrive(
    emit: Emitter,
    barrier: LlvmValue,
    count: LlvmValue | None = None,
    *,
    drop: bool = False,
    scope: str = "cta",
    relaxed: bool = False,
) -> LlvmValue:
    """Returns the state, which is void for another block's barrier."""
    stem = "arrive.drop" if drop else "arrive"
    plain = count is None and scope == "cta" and not relaxed and barrier.type != _REMOTE
    # LLVM selects the scoped intrinsics only from sm_90 on; a plain arrival has an older one.
    if plain and (not drop or chip_number(emit.chip) < 90 or emit.ptx < 80):
        return emit.intrinsic(f"llvm.nvvm.mbarrier.{stem}.shared", [emit.cast("addrspacecast", barrier, _SHARED)], I64)
    return _scoped(emit, stem, barrier, [count or constant(1)], _state_type(barrier), scope, relaxed)


def arrive_nocomplete(emit: Emitter, barrier: LlvmValue, count: LlvmValue, *, drop: bool = False) -> LlvmValue:
    name = f"llvm.nvvm.mbarrier.arrive{'.drop' * drop}.noComplete{_space(barrier)}"
    return emit.intrinsic(name, [barrier, count], I64)


def arrive_expect_tx(
    emit: Emitter,
    barrier: LlvmValue,
    size: LlvmValue,
    predicate: LlvmValue | None = None,
    *,
    drop: bool = False,
    scope: str = "cta",
    relaxed: bool = False,
) -> LlvmValue:
    """A predicate goes with none of the keywords, and leaves the state void."""
    if predicate:
        code = f"@$2 mbarrier.arrive.expect_tx{_space(barrier)}.b64 _, [$0], $1;"
        return _inline(emit, code, barrier, size, predicate)
    return _scoped(emit, f"arrive{'.drop' * drop}.expect.tx", barrier, [size], _state_type(barrier), scope, relaxed)


def count_bytes(emit: Emitter, barrier: LlvmValue, size: LlvmValue, *, completed: bool, scope: str = "cta") -> None:
    _scoped(emit, "complete.tx" if completed else "expect.tx", barrier, [size], VOID, scope, relaxed=False)


def test_wait(
    emit: Emitter, barrier: LlvmValue, phase: LlvmValue, *, scope: str = "cta", relaxed: bool = False
) -> LlvmValue:
    """`phase` is a state or a parity."""
    return _scoped(emit, f"test.wait{'.parity' * (phase.type == I32)}", barrier, [phase], I1, scope, relaxed)


def try_wait(
    emit: Emitter,
    barrier: LlvmValue,
    phase: LlvmValue,
    ticks: LlvmValue | None = None,
    *,
    scope: str = "cta",
    relaxed: bool = False,
) -> LlvmValue:
    stem = f"try.wait{'.parity' * (phase.type == I32)}{'.tl' if ticks else ''}"
    return _scoped(emit, stem, barrier, [phase, ticks] if ticks else [phase], I1, scope, relaxed)


def wait_for_parity(emit: Emitter, barrier: LlvmValue, parity: LlvmValue, ticks: LlvmValue) -> None:
    """Tries until the phase is over. The braces keep the names local, so the loop can be inlined many times."""
    lines = (
        "{",
        ".reg .pred phase_over;",
        "TRY_AGAIN:",
        f"mbarrier.try_wait.parity{_space(barrier)}.b64 phase_over, [$0], $1, $2;",
        "@!phase_over bra TRY_AGAIN;",
        "}",
    )
    _inline(emit, "\n\t".join(lines), barrier, parity, ticks)


def _space(barrier: LlvmValue) -> str:
    return ".shared" if barrier.type == _SHARED else ""


def _state_type(barrier: LlvmValue) -> Type:
    return VOID if barrier.type == _REMOTE else I64


def _scoped(
    emit: Emitter, stem: str, barrier: LlvmValue, rest: list[LlvmValue], result: Type, scope: str, relaxed: bool
) -> LlvmValue:
    remote = barrier.type == _REMOTE
    name = f"llvm.nvvm.mbarrier.{stem}{'.relaxed' * relaxed}.scope.{scope}.space.{'cluster' if remote else 'cta'}"
    return emit.intrinsic(name, [barrier if remote else emit.cast("addrspacecast", barrier, _SHARED), *rest], result)


def _inline(emit: Emitter, code: str, barrier: LlvmValue, *rest: LlvmValue, result: Type = VOID) -> LlvmValue:
    """The result is void or an i1."""
    registers = ["=b"] * (result == I1)
    registers += ["r" if barrier.type == _SHARED else "l", *("b" if value.type == I1 else "r" for value in rest)]
    # Without the clobber, LLVM may take the instruction to leave the memory that the barrier guards alone.
    return emit.inline_ptx(code, ",".join([*registers, "~{memory}"]), [barrier, *rest], result)
