"""The ops that synchronize, by what they do, and the frame of the rules' examples."""

from __future__ import annotations

import textwrap

from nvvm_lsp.checks.flow.pending import COMMIT, START, Effect, waiting
from nvvm_lsp.ir.operations import Operation

BLOCK_BARRIERS = ("nvvm.barrier", "nvvm.barrier0", "gpu.barrier")
CLUSTER_ARRIVALS = ("nvvm.cluster.arrive", "nvvm.cluster.arrive.relaxed")
BARRIERS = (*BLOCK_BARRIERS, "nvvm.barrier.arrive", *CLUSTER_ARRIVALS, "nvvm.cluster.wait")
WARP_BARRIER = "nvvm.bar.warp.sync"

MBARRIER_INITS = ("nvvm.mbarrier.init", "nvgpu.mbarrier.init")
MBARRIER_TESTS = ("nvvm.mbarrier.test.wait", "nvvm.mbarrier.try_wait", "nvgpu.mbarrier.test.wait")
MBARRIER_WAITS = (*MBARRIER_TESTS, "nvvm.mbarrier.try_wait.parity", "nvgpu.mbarrier.try_wait.parity")
MBARRIER_ARRIVALS = (
    *(f"nvvm.mbarrier.{verb}{way}" for verb in ("arrive", "arrive_drop") for way in ("", ".expect_tx", ".nocomplete")),
    *(f"nvgpu.mbarrier.arrive{way}" for way in ("", ".expect_tx", ".nocomplete")),
)

COPY_COMMITS = ("nvvm.cp.async.commit.group", "nvgpu.device_async_create_group")
COPY_WAITS = {"nvvm.cp.async.wait.group": "n", "nvgpu.device_async_wait": "numGroups"}
COPY_ARRIVAL = "nvvm.cp.async.mbarrier.arrive"


def groups_allowed(wait: Operation) -> int:
    """How many groups of async copies the wait leaves in flight."""
    name = COPY_WAITS[wait.name]
    return wait.statement.integer(name) if wait.statement.has(name) else 0


def copy_effect(op: Operation) -> Effect:
    """Of an async copy, a commit or a wait."""
    name = op.name
    return waiting(groups_allowed(op)) if name in COPY_WAITS else COMMIT if name in COPY_COMMITS else START


def example_kernel(body: str, threads: int = 128) -> str:
    """A whole file for a rule's manual. The body may use `%out`, and `%shared` for a buffer in shared memory."""
    lines = textwrap.indent("\n".join(filter(str.strip, textwrap.dedent(body).splitlines())), "  ")
    shared = "%shared" in body
    buffer = "llvm.mlir.global internal @shared() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<128 x i64>"
    return "\n".join(
        [
            *[buffer] * shared,
            f"llvm.func @step(%out: !llvm.ptr<1>) attributes {{nvvm.kernel, nvvm.reqntid = array<i32: {threads}>}} {{",
            *["  %shared = llvm.mlir.addressof @shared : !llvm.ptr<3>"] * shared,
            lines,
            "  llvm.return\n}",
        ]
    )
