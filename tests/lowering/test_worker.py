"""The child process that runs LLVM, and the search for the op that LLVM fails on."""

import asyncio
import os
import signal

import pytest
import pytest_asyncio

from nvvm_lsp.lowering.codegen import Job
from nvvm_lsp.lowering.rules import LoweringError
from nvvm_lsp.lowering.worker import CodeGenerationError, Worker
from support.fixtures import function
from support.lowering import ptx, refusals

HEAD = 'target triple = "nvptx64-nvidia-cuda"\n'
EMPTY = HEAD + "define void @idle() {\nret void\n}"
NEEDS_SM_90 = HEAD + "define void @f() {\ncall void @llvm.nvvm.fence.proxy.async()\nret void\n}"


@pytest_asyncio.fixture(loop_scope="function")  # its pipes belong to the loop of the test
async def worker():
    started = Worker()
    await compiled(started)
    yield started
    await started.stop()


async def compiled(worker, ir=EMPTY):
    return await worker.compile(ir, Job("sm_80", 80))


def stall(worker):
    """Stands for a compilation that never ends."""
    process = worker.child.process
    os.kill(process.pid, signal.SIGSTOP)
    return process


async def test_one_process_serves_requests_in_turn_and_outlives_an_error(worker):
    process = worker.child.process
    with pytest.raises(CodeGenerationError, match="expected top-level entity"):
        await compiled(worker, "nonsense")
    outputs = await asyncio.gather(*(compiled(worker, EMPTY.replace("idle", name)) for name in ("left", "right")))
    assert [("left" in text, "right" in text) for text in outputs] == [(True, False), (False, True)]
    assert worker.child.process is process


async def test_another_process_follows_an_abort(worker):
    process = worker.child.process
    with pytest.raises(CodeGenerationError, match="Cannot select"):
        await compiled(worker, NEEDS_SM_90)
    assert process.returncode == -signal.SIGABRT
    assert "idle" in await compiled(worker)


async def test_the_time_limit_ends_the_process(worker):
    process, usual, worker.time_limit = stall(worker), worker.time_limit, 0.05
    with pytest.raises(LoweringError, match=r"within 0\.05 seconds"):
        await compiled(worker)
    worker.time_limit = usual
    assert process.returncode == -signal.SIGKILL
    assert "idle" in await compiled(worker)


async def test_a_cancelled_request_ends_the_process_and_the_next_gets_its_own_answer(worker):
    process = stall(worker)
    cancelled = asyncio.ensure_future(compiled(worker, EMPTY.replace("idle", "unwanted")))
    waiting = asyncio.ensure_future(compiled(worker))
    await asyncio.sleep(0)
    cancelled.cancel()
    assert "idle" in await waiting
    assert (cancelled.cancelled(), process.returncode) == (True, -signal.SIGKILL)


@pytest.mark.parametrize(
    ("culprit", "said"),
    [
        ('llvm.call_intrinsic "llvm.nvvm.fence.proxy.async"() : () -> ()', "Cannot select"),
        ('llvm.call_intrinsic "llvm.nvvm.cp.async.wait.group"(%n) : (i32) -> ()', "immarg"),
        ('llvm.inline_asm has_side_effects "// \\FF", "" : () -> ()', "only ASCII"),
        ('llvm.inline_asm has_side_effects "mov.b32 %r0, $0;", "?" %n : (i32) -> ()', "constraint"),
    ],
)
def test_a_failure_of_llvm_is_reported_at_its_op(culprit, said):
    innocent = "nvvm.bar.warp.sync %n : i32\n"
    text = function("%n: i32", f"{innocent * 2}{culprit}\n{innocent}", "llvm.func")
    (found,) = refusals(text, target="sm_80")
    assert (found.code, found.span.start, said in found.message) == ("ptx/code-generation", text.index(culprit), True)
    assert "bar.warp.sync" in ptx(function("%n: i32", innocent, "llvm.func"))


async def test_a_killed_process_is_replaced(worker):
    process = stall(worker)
    pending = asyncio.ensure_future(compiled(worker))
    await asyncio.sleep(0.01)
    process.kill()
    assert "idle" in await pending


async def test_a_process_that_is_killed_again_is_no_fault_of_the_code(worker, monkeypatch):
    call = worker.child.call
    monkeypatch.setattr(worker.child, "call", lambda *_: call(signal.raise_signal, signal.SIGKILL))
    with pytest.raises(LoweringError, match="was killed"):
        await compiled(worker)
