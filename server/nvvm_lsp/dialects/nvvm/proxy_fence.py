"""Fences between proxies: the separate paths by which one location in memory can be reached."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement

family = Family(isa=f"{isa.SYNCHRONIZATION}-membar")
_TENSOR_MAP_BYTES = 128

PROXY_DIRECTION = Rule(
    "mlir/proxy-direction",
    "A one-way proxy fence exists for one pair of proxies only, which is the default: from `generic` to `tensormap` "
    "for acquire and release, and from `generic` to `async` for `sync_restrict`.",
    given="",
    wrong="nvvm.fence.proxy.release #nvvm.mem_scope<gpu> to_proxy = #nvvm.proxy_kind<async>",
    right="nvvm.fence.proxy.release #nvvm.mem_scope<gpu>",
)
PROXY_KIND = Rule(
    "mlir/proxy-kind",
    "`nvvm.fence.proxy` orders the generic proxy against `alias` or one of the `async` kinds. Tensor maps have the "
    "one-way fences `nvvm.fence.proxy.release` and `nvvm.fence.proxy.acquire`.",
    given="",
    wrong="nvvm.fence.proxy {kind = #nvvm.proxy_kind<tensormap>}",
    right="nvvm.fence.proxy.release #nvvm.mem_scope<gpu>",
)
PROXY_SPACE = Rule(
    "mlir/proxy-space",
    "An `async.shared` proxy fence says which shared memory it covers, the block's or the cluster's. No other "
    "kind has a `space`.",
    given="",
    wrong="nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>}",
    right="nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}",
)
ACQUIRE_SIZE = Rule(
    "ptx/fence-acquire-size",
    "PTX takes only the constant 128, the size of a tensor map, as the size of an acquiring proxy fence. MLIR does "
    "not check this, and LLVM then rejects the intrinsic.",
    given="%map: !llvm.ptr",
    wrong="%size = llvm.mlir.constant(64 : i32) : i32\nnvvm.fence.proxy.acquire #nvvm.mem_scope<gpu> %map, %size",
    right="%size = llvm.mlir.constant(128 : i32) : i32\nnvvm.fence.proxy.acquire #nvvm.mem_scope<gpu> %map, %size",
)

family.cases(
    "MemScopeKind",
    {
        "cta": "The threads of this block.",
        "cluster": "The threads of all blocks in this cluster.",
        "gpu": "All threads of this program on this device.",
        "sys": "All threads of this program, on every device and on the host.",
    },
)
family.cases(
    "ProxyKind",
    {
        "alias": "Accesses through another virtual address of the same memory.",
        "async": "Accesses by asynchronous units, such as bulk copies and wgmma, in any state space.",
        "async.global": "Asynchronous accesses to global memory.",
        "async.shared": "Asynchronous accesses to shared memory; `space` says whose.",
        "tensormap": "Reads of a tensor map by the TMA unit.",
        "generic": "Ordinary loads, stores and atomics.",
    },
)
family.cases("SharedSpace", {"cta": "This block's shared memory.", "cluster": "That of every block in the cluster."})

fence = family.op(
    "nvvm.fence.proxy",
    "Orders this thread's ordinary memory accesses against those through another proxy, in both directions.\n\n"
    "A barrier alone does not make ordinary stores to shared memory visible to a bulk copy or to wgmma: each "
    "writing thread needs this fence before the barrier.",
    requires=since(70, ptx=75),
)
acquire = family.op(
    "nvvm.fence.proxy.acquire",
    "Makes released writes to the tensor map at `addr` visible to this thread's later TMA copies.\n\n"
    "`addr` is a generic pointer into global memory, and `size` must be the constant 128. Every block that uses a "
    "changed map needs its own acquire.",
    requires=since(90, ptx=83),
)
release = family.op(
    "nvvm.fence.proxy.release",
    "Publishes this thread's earlier writes to tensor maps to the threads in the scope. Each reader must follow "
    "it with `nvvm.fence.proxy.acquire`.",
    requires=since(90, ptx=83),
)

acquire.limits(limits.Access("addr", "the tensor map that this fence acquires", spaces=limits.IN_GLOBAL))

(acquire | release).effects()  # they order only tensor maps


@fence.rule
def _check_fence(op: Statement) -> Findings:
    kind = op.case("kind")
    if kind in ("tensormap", "generic"):
        way_out = "use `nvvm.fence.proxy.release` and `.acquire`" if kind == "tensormap" else "name the other proxy"
        yield PROXY_KIND.at(op.span_of("kind"), f"a two-way proxy fence cannot have the kind `{kind}`; {way_out}")
    if kind == "async.shared" and not op.has("space"):
        space = ", space = <cta>" if op.release >= 24 and not op.generic else "space = #nvvm.shared_space<cta>"
        message = f"an `async.shared` fence needs `{space}` or `<cluster>`"
        yield PROXY_SPACE.at(op.span_of("kind"), message)
    if kind != "async.shared" and op.has("space"):
        yield PROXY_SPACE.at(op.span_of("space"), f"only an `async.shared` fence has a `space`, and this is `{kind}`")


@fence.requirement
def _fence_requirement(op: Statement) -> Requirement:
    return ANY_CHIP if op.case("kind") == "alias" else since(90, ptx=80)


@fence.lowering
def _lower_fence(op: Statement, emit: Emitter) -> None:
    emit.intrinsic("_".join(filter(None, (f"llvm.nvvm.fence.proxy.{op.case('kind')}", op.case("space")))))


def check_direction(op: Statement, to_proxy: str) -> Findings:
    for name, side, wanted in (("fromProxy", "from", "generic"), ("toProxy", "to", to_proxy)):
        if op.case(name) != wanted:
            message = f"this fence can only go {side} the `{wanted}` proxy, not `{op.case(name)}`"
            yield PROXY_DIRECTION.at(op.span_of(name), message, fix=f"#nvvm.proxy_kind<{wanted}>", safe=False)


@(acquire | release).rule
def _check_acquire_or_release(op: Statement) -> Findings:
    yield from check_direction(op, "tensormap")


@acquire.context_rule
def _check_acquire_in_context(op: Operation) -> Findings:
    size = op.statement.operand("size")
    value, number = op.value(size), known_integer(op, size)
    if number is not None and number != _TENSOR_MAP_BYTES:
        yield ACQUIRE_SIZE.at(size.span, f"the size must be {_TENSOR_MAP_BYTES}, that of a tensor map, not {number}")
    source = value.defined_by if value else None
    # Arithmetic may still fold to 128, so only these are certain not to be the constant.
    if (value and value.block) or (source and (source.name.startswith("nvvm.") or source.name.endswith(".load"))):
        yield ACQUIRE_SIZE.at(size.span, f"the size must be the constant {_TENSOR_MAP_BYTES}, not a run-time value")


def acquire_tensor_map(emit: Emitter, address: LlvmValue, scope: str) -> None:
    emit.intrinsic(f"llvm.nvvm.fence.proxy.tensormap_generic.acquire.{scope}", [address, constant(_TENSOR_MAP_BYTES)])


@acquire.lowering
def _lower_acquire(op: Statement, emit: Emitter) -> None:
    if not emit.operand("size").is_constant:
        raise CannotLowerError(f"the size of this fence must be the constant {_TENSOR_MAP_BYTES}")
    acquire_tensor_map(emit, emit.operand("addr"), op.case("scope"))


@release.lowering
def _lower_release(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.fence.proxy.tensormap_generic.release.{op.case('scope')}")


@fence.variant_effects
def _fence_effects(op: Statement) -> Iterator[effects.Effect]:
    if op.case("kind") not in ("alias", "async.global"):  # which leave shared memory out
        yield effects.Fence("async proxy")
