"""Asynchronous copies of a few bytes for each thread, from global to shared memory, and the ways to await them."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, address_space
from nvvm_lsp.ir.wording import code_list, one_of

family = Family(isa=f"{isa.MOVEMENT}-cp-async")

CP_ASYNC = since(80, ptx=70)
COPY_SIZES = {"ca": (4, 8, 16), "cg": (16,)}  # in bytes, by cache modifier

CP_ASYNC_CACHE = Rule(
    "mlir/cp-async-cache",
    "An asynchronous copy is cached at all levels with `ca`, or only in L2 with `cg`. The other cache modifiers "
    "belong to ordinary loads.",
    given="%to: !llvm.ptr<3>, %from: !llvm.ptr<1>",
    wrong="nvvm.cp.async.shared.global %to, %from, 16, cache = cs : !llvm.ptr<3>, !llvm.ptr<1>",
    right="nvvm.cp.async.shared.global %to, %from, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>",
)
CP_ASYNC_SIZE = Rule(
    "mlir/cp-async-size",
    "An asynchronous copy moves 4, 8 or 16 bytes. One that bypasses L1, with `cg`, moves 16.",
    given="%to: !llvm.ptr<3>, %from: !llvm.ptr<1>",
    wrong="nvvm.cp.async.shared.global %to, %from, 8, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>",
    right="nvvm.cp.async.shared.global %to, %from, 8, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>",
)

family.cases(
    "LoadCacheModifierKind",
    {
        "ca": "Cache in L1 and L2, for data that will be read again.",
        "cg": "Cache in L2 only. An asynchronous copy must then move 16 bytes.",
        "cs": "Streaming data, evicted first. Not for asynchronous copies.",
        "lu": "The last use of the line. Not for asynchronous copies.",
        "cv": "Fetch anew, whatever is cached. Not for asynchronous copies.",
    },
)

copy = family.op(
    "nvvm.cp.async.shared.global",
    "Starts a copy of `size` bytes (4, 8 or 16) from `src` in global memory to `dst` in shared memory, both aligned "
    "to that size. With `cpSize`, only that many bytes are read and the rest of the destination is zeroed.\n\n"
    "The data is not there until a `nvvm.cp.async.wait.group` covers the copy's group, or an mbarrier reports it. "
    "A block barrier alone does not wait for it.",
    requires=CP_ASYNC,
)
commit = family.op(
    "nvvm.cp.async.commit.group",
    "Makes one group of this thread's asynchronous copies that are in none yet. With no such copy the group is "
    "empty, and it still counts for `nvvm.cp.async.wait.group`.",
    requires=CP_ASYNC,
)
wait = family.op(
    "nvvm.cp.async.wait.group",
    "Waits until only the `n` newest of this thread's groups can still be in flight; 0 waits for all of them.\n\n"
    "It covers neither uncommitted copies nor those of other threads: before reading what another thread copied, "
    "follow it with a barrier.",
    requires=CP_ASYNC,
)
arrive = family.op(
    "nvvm.cp.async.mbarrier.arrive",
    "Has the mbarrier at `addr` receive an arrival once all of this thread's earlier `cp.async` copies are done.\n\n"
    "By default the pending count is first raised by one, so the phase waits for the copies but needs no fewer "
    "ordinary arrivals. With `noinc` it is not raised, and the count given to `nvvm.mbarrier.init` must include "
    "this arrival.",
    requires=CP_ASYNC,
)

arrive.isa(f"{isa.SYNCHRONIZATION}-cp-async-mbarrier-arrive")

wait.limits(limits.pending_groups("n"))
arrive.limits(limits.mbarrier("addr"))

copy.effects(effects.Starts("cp.async", "nvvm.cp.async.commit.group", "nvvm.cp.async.wait.group"))
copy.variant_effects(lambda op: [effects.Writes("dst", "", op.integer("size"), "cp.async")])
commit.effects(effects.Commits("cp.async"))
wait.variant_effects(lambda op: [effects.Awaits("cp.async", op.integer("n"), "n")])
arrive.variant_effects(lambda op: [effects.Arrives("addr", count=int(op.flag("noinc")), after_copies=True)])


@copy.rule
def check_copy(op: Statement) -> Findings:
    cache, size = op.case("modifier"), op.integer("size")
    if cache not in COPY_SIZES:
        message = f"an asynchronous copy is cached with {code_list(COPY_SIZES)}, not `{cache}`"
        yield CP_ASYNC_CACHE.at(op.span_of("modifier"), message)
    if size not in COPY_SIZES["ca"]:
        message = f"an asynchronous copy moves {one_of(COPY_SIZES['ca'])} bytes, not {size}"
        yield CP_ASYNC_SIZE.at(op.span_of("size"), message)
    if size not in COPY_SIZES[cache]:
        message = f"a `{cache}` copy moves {one_of(COPY_SIZES[cache])} bytes, not {size}; use `ca` for a smaller one"
        yield CP_ASYNC_SIZE.at(op.span_of("size"), message)


def start_copy(
    emit: Emitter, target: LlvmValue, source: LlvmValue, size: int, cache: str, source_size: LlvmValue | None = None
) -> None:
    """`target` is a shared pointer and `source` a global one. Sizes are in bytes, `source_size` as an i32."""
    name = f"llvm.nvvm.cp.async.{cache}.shared.global.{size}{'.s' if source_size else ''}"
    emit.intrinsic(name, filter(None, (target, source, source_size)))


def commit_group(emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.cp.async.commit.group")


def wait_group(emit: Emitter, pending: int) -> None:
    if pending < 0:
        raise CannotLowerError(f"the number of groups that may stay in flight cannot be {pending}; 0 waits for all")
    emit.intrinsic("llvm.nvvm.cp.async.wait.group", [constant(pending)])


@copy.lowering
def _lower_copy(op: Statement, emit: Emitter) -> None:
    target, source = emit.operands("dst", "src")
    start_copy(emit, target, source, op.integer("size"), op.case("modifier"), emit.optional("cpSize"))


@commit.lowering
def _lower_commit(op: Statement, emit: Emitter) -> None:
    commit_group(emit)


@wait.lowering
def _lower_wait(op: Statement, emit: Emitter) -> None:
    wait_group(emit, op.integer("n"))


@arrive.lowering
def _lower_arrive(op: Statement, emit: Emitter) -> None:
    suffix = ".noinc" * op.flag("noinc") + ".shared" * (address_space(op.type_of("addr")) == SHARED)
    emit.intrinsic(f"llvm.nvvm.cp.async.mbarrier.arrive{suffix}", emit.operands())


@copy.variant_limits
def _copy_limits(op: Statement) -> Iterator[limits.Limit]:
    size = op.integer("size")
    yield limits.Bounds("cpSize", f"the number of bytes that a copy of {size} reads", 0, size, rejected=True)
    yield limits.Access("dst", "the destination of this copy", size, size=size, writes=True)
    if not op.has("cpSize"):  # with it, nothing need be read
        yield limits.Access("src", "the source of this copy", size, size=size)
