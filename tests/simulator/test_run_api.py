"""`api.run`, and how a run's cost grows."""

import tracemalloc

import numpy as np
import pytest

from nvvm_lsp import api
from nvvm_lsp.simulator.launch import Buffer, Launch, PlainPtx
from nvvm_lsp.simulator.machine.grid import Grid
from nvvm_lsp.simulator.ptx.parser import parse
from support.runs import example, ptx_kernel

COPY = """llvm.func @copy(%from: !llvm.ptr, %to: !llvm.ptr) attributes {nvvm.kernel} {
  %t = nvvm.read.ptx.sreg.tid.x : i32
  %source = llvm.getelementptr %from[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %value = llvm.load %source : !llvm.ptr -> i32
  %next = llvm.getelementptr %to[1] : (!llvm.ptr) -> !llvm.ptr, i32
  %target = llvm.getelementptr %next[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  llvm.store %value, %target : i32, !llvm.ptr
  llvm.return
}"""


def test_arrays_change_in_place_whatever_their_strides():
    whole = np.zeros(8, np.int32)
    ran = api.run(COPY, block=3, args=[np.arange(1, 5, dtype=np.int32), whole[::2]])
    assert (whole.tolist(), ran.problems, list(ran.arrays)) == ([0, 0, 1, 0, 2, 0, 3, 0], [], [0, 1])


def test_one_array_for_two_arguments_is_one_buffer():
    values = np.arange(4, dtype=np.int32)
    with pytest.raises(api.RunError, match=r"<string>:7:3: error\[run/race\]: thread 0 writes `%from\[1\]`") as error:
        api.run(COPY, block=3, args=[values, values])
    assert [problem.code for problem in error.value.problems] == ["run/race"]
    assert api.run(COPY, block=3, args=[values, values], ignore=["run/race"]).problems == []
    with pytest.raises(ValueError, match="overlaps that of `%from`"):
        api.run(COPY, block=1, args=[values, values[1:]])


def test_a_read_only_array_may_be_read_but_not_written():
    fixed = np.broadcast_to(np.int32(7), 4)
    assert api.run(COPY, block=3, args=[fixed, "i32[4]=0"]).arrays[1].tolist() == [0, 7, 7, 7]
    with pytest.raises(ValueError, match="writes `%to`, whose array is read-only"):
        api.run(COPY, block=3, args=["i32[4]", fixed])


def test_wrong_texts_and_launches():
    with pytest.raises(api.CompileError, match="mlir/"):
        api.run(COPY.replace("%value, %target", "%none, %target"), block=1, args=[None, None])
    with pytest.raises(ValueError, match="a block's sizes run from 1"):
        api.run(COPY, block=0, args=[None, None])
    with pytest.raises(ValueError, match="a stride of 40 bytes, which is not a multiple of 16"):
        api.run(example("warp_specialized"), args=["f16[64,20]", "f16[20,64]", "f32[64,64]", 64])


def test_ten_times_the_blocks_take_ten_times_the_steps_and_no_more_memory():
    body = "st.shared.b32 [%own], %t; bar.sync 0; ld.shared.b32 %r1, [tile + 4]; ld.global.b32 %r2, [%result]; fence.sc.gpu;"
    module = parse(ptx_kernel(f"{body} @%first red.global.add.u32 [%out + 1024], %r1;"))

    def cost(blocks):
        buffer = Buffer("out", np.zeros(257, np.uint32))
        grid = Grid(module, Launch("kernel", (blocks, 1, 1), (256, 1, 1), [buffer]), PlainPtx(), None)
        tracemalloc.start()
        assert grid.run().faults == [] and buffer.array[256] == blocks
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return grid.now, peak

    (steps, memory), (more_steps, more_memory) = cost(64), cost(640)
    assert more_steps == 10 * steps and more_memory < 1.1 * memory


def test_an_argument_can_hold_several_tensor_maps():
    body = """cvta.param.u64 %d1, maps; mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;
        cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [tile], [%d1, {4}], [bar]; WAIT bar, 0;
        cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%d1 + 128, {0}], [tile];
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    text = ptx_kernel(body).replace(".param .u64 out", ".param .align 64 .b8 maps[256], .param .u64 out")
    source, target = np.arange(8, dtype=np.int32), np.zeros(4, np.int32)
    api.run(text, block=1, args=[[api.TensorMap(source, [4]), api.TensorMap(target, [4])], None])
    assert target.tolist() == [4, 5, 6, 7]
