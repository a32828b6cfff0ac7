"""Fences that order ordinary memory accesses, within one proxy."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.proxy_fence import check_direction
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import code_list

family = Family(isa=f"{isa.SYNCHRONIZATION}-membar")

RESTRICTED_SPACES = {"acquire": "cluster", "release": "cta"}  # the shared memory that each order covers
_MEMBARS = {"cta": "membar.cta", "cluster": "fence.sc.cluster", "gpu": "membar.gl", "sys": "membar.sys"}

FENCE_ORDER = Rule(
    "mlir/fence-order",
    "A `sync_restrict` fence is one half of a hand-over: its order is `release` for the writer, or `acquire` for the "
    "reader.",
    given="",
    wrong="nvvm.fence.sync_restrict {order = #nvvm.mem_order<acq_rel>}",
    right="nvvm.fence.sync_restrict {order = #nvvm.mem_order<release>}",
)

family.cases(
    "MemOrderKind",
    {
        "weak": "No synchronization: a conflicting access is a race.",
        "relaxed": "Atomic within its scope, but it orders no other access.",
        "acquire": "Later accesses stay after it, and see what the matching release published.",
        "release": "Earlier accesses stay before it, and are published to a matching acquire.",
        "acq_rel": "Both acquire and release.",
        "sc": "Acquire and release, and in one order with all other such fences of the scope.",
        "mmio": "An access to a device's registers: never cached, merged or repeated.",
        "volatile": "Relaxed at system scope, and never removed or merged by the compiler.",
    },
)

memory_barrier = family.op(
    "nvvm.memory.barrier",
    "Has the threads in `scope` see this thread's earlier memory accesses before its later ones: CUDA's "
    "`__threadfence` family.\n\nIt is a sequentially consistent fence, and waits for no other thread.",
    requires=ANY_CHIP,
)
cluster_fence = family.op(
    "nvvm.fence.sc.cluster",
    "A sequentially consistent fence for the threads of this cluster, the same as `nvvm.memory.barrier` at `cluster` "
    "scope. It waits for no other thread.",
    requires=since(90, ptx=78),
)
init_fence = family.op(
    "nvvm.fence.mbarrier.init",
    "Releases this thread's earlier `nvvm.mbarrier.init` ops to the cluster, and nothing else.\n\n"
    "Follow it with `nvvm.cluster.arrive.relaxed` and `nvvm.cluster.wait` before another block uses the barriers.",
    requires=since(90, ptx=80),
)
restricted = family.op(
    "nvvm.fence.sync_restrict",
    "A fence at cluster scope that covers only shared memory, and so costs less than a full one.\n\n"
    "`release` orders earlier accesses to this block's shared memory; `acquire` orders later ones to the cluster's. "
    "It pairs with a relaxed mbarrier arrival or wait.",
    requires=since(90, ptx=86),
)
restricted_proxy = family.op(
    "nvvm.fence.proxy.sync_restrict",
    "A one-way fence from the generic to the async proxy, at cluster scope, that covers only shared memory.\n\n"
    "`release` orders earlier accesses to this block's shared memory; `acquire` orders later ones to the cluster's.",
    requires=since(90, ptx=86),
)

(memory_barrier | cluster_fence | restricted).effects(effects.Fence("memory"))
restricted_proxy.effects(effects.Fence("async proxy"))
init_fence.effects()  # it orders only the inits, and still needs a barrier after it


@memory_barrier.requirement
def _memory_barrier_requirement(op: Statement) -> Requirement:
    return since(90, ptx=78) if op.case("scope") == "cluster" else ANY_CHIP


@memory_barrier.lowering
def _lower_memory_barrier(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.{_MEMBARS[op.case('scope')]}")


@cluster_fence.lowering
def _lower_cluster_fence(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.{_MEMBARS['cluster']}")


@init_fence.lowering
def _lower_init_fence(op: Statement, emit: Emitter) -> None:
    emit.intrinsic("llvm.nvvm.fence.mbarrier_init.release.cluster")


@(restricted | restricted_proxy).rule
def _check_fence_order(op: Statement) -> Findings:
    if op.case("order") not in RESTRICTED_SPACES:
        message = f"a `sync_restrict` fence has the order {code_list(RESTRICTED_SPACES)}, not `{op.case('order')}`"
        yield FENCE_ORDER.at(op.span_of("order"), message)


@restricted_proxy.rule
def _check_restricted_proxy(op: Statement) -> Findings:
    yield from check_direction(op, "async")


@(restricted | restricted_proxy).lowering
def _lower_restricted_or_restricted_proxy(op: Statement, emit: Emitter) -> None:
    proxy, order = ".proxy.async_generic" * ("proxy" in op.name), op.case("order")
    emit.intrinsic(f"llvm.nvvm.fence{proxy}.{order}.sync_restrict.space.{RESTRICTED_SPACES[order]}.scope.cluster")
