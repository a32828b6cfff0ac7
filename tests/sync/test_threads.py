"""The rules that depend on which thread does what: divergent barriers, and races in shared memory."""

import pytest

from support.kernels import assert_sync, check

TORN, RACE = "// divergent-barrier", "// shared-race"


@pytest.mark.parametrize(
    "steps",
    [
        f"scf.if %first {{ | nvvm.barrier {TORN} | }} | WRITE(%own)",
        f"scf.if %first {{ | gpu.barrier {TORN} | }} else {{ | gpu.barrier {TORN} | }}",
        f"cf.cond_br %first, ^a, ^b | ^a: | nvvm.barrier0 {TORN} | cf.br ^b | ^b: | WRITE(%own)",
        f"%one = nvvm.elect.sync -> i1 | scf.if %one {{ | nvvm.barrier {TORN} | }}",
        f"scf.if %flag {{ | scf.if %first {{ | LOOP(%n) {{ | nvvm.barrier {TORN} | }} | }} | }}",
        f"scf.for %i = %tid to %c256 step %c127 : i32 {{ | nvvm.barrier {TORN} | }}",
        "scf.for %i = %tid to %c256 step %c128 : i32 { | nvvm.barrier | }",
        "scf.if %flag { | nvvm.barrier | }",
        "%one = nvvm.elect.sync %n -> i1 | scf.if %one { | nvvm.barrier | }",
        "cf.br ^spin | ^spin: | nvvm.barrier | cf.br ^spin | ^never:",
        "%inside = arith.cmpi slt, %tid, %n : i32 | scf.if %inside { | nvvm.barrier | }",
        "%all = arith.cmpi slt, %tid, %c128 : i32 | scf.if %all { | nvvm.barrier | }",
        "cf.cond_br %first, ^a, ^b | ^a: | llvm.return | ^b: | nvvm.barrier",
        "scf.if %first { | WRITE(%own) | } | nvvm.barrier",
        f"scf.if %warp0 {{ | nvvm.barrier {TORN} | }} | nvvm.barrier",
        "scf.if %warp0 { | nvvm.barrier | }",
        "scf.if %warp0 { | nvvm.barrier | } else { | nvvm.barrier | } | nvvm.barrier",
        "scf.if %warp0 { | nvvm.barrier | } | scf.if %rest { | nvvm.barrier | } | nvvm.barrier",
        "scf.if %warp0 { | nvvm.barrier | } else { | CALL | } | nvvm.barrier",
        "scf.if %warp0 { | nvvm.barrier id = %c1 number_of_threads = %c32 | } | nvvm.barrier",
    ],
)
def test_a_barrier_needs_whole_warps_and_a_partner(steps):
    check(steps)


def test_the_block_decides_whether_a_branch_parts_threads():
    guarded = "%low = arith.cmpi ult, %tid, %c16 : i32 | scf.if %low {{ | nvvm.barrier {} | }}"
    check(guarded.format(""), threads="16, 16")
    check(guarded.format(TORN), threads=None)
    check("%row = nvvm.read.ptx.sreg.tid.y : i32 | " + guarded.format(""), threads=None)


@pytest.mark.parametrize(
    "steps",
    [
        f"WRITE(%own) | READ(%mirror) {RACE}",
        "WRITE(%own) | nvvm.barrier | READ(%mirror)",
        "WRITE(%own) | READ(%own) | READ(%upper) | READ(%anywhere) | READ(%spare)",
        "WRITE(%tile) | READ(%tile)",
        f"WRITE(%own) | scf.if %first {{ | llvm.load %tile : !llvm.ptr<3> -> vector<8xi32> {RACE} | }}",
        "WRITE(%own) | llvm.load %own : !llvm.ptr<3> -> vector<4xi32>",
        f"scf.if %first {{ | WRITE(%tile) | }} | READ(%tile) {RACE}",
        "scf.if %first { | WRITE(%tile) | } | scf.if %first { | READ(%tile) | }",
        "WRITE(%own) | scf.if %flag { | nvvm.barrier | } | READ(%mirror)",
        "WRITE(%own) | CALL | READ(%mirror)",
        "%few = arith.cmpi slt, %tid, %n : i32 | scf.if %few { | WRITE(%own) | READ(%mirror) | }",
        f"LOOP(%n) {{ | WRITE(%own) | READ(%mirror) {RACE} | nvvm.barrier | }}",
        "WRITE(%own) | LOOP(%c4) { | %at = llvm.getelementptr %tile[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32"
        f" | READ(%at) {RACE} | }}",
        "scf.if %first { | WRITE(%tile) | } | nvvm.bar.warp.sync %n : i32 | scf.if %warp0 { | READ(%tile) | }",
        f"scf.if %first {{ | WRITE(%tile) | }} | nvvm.bar.warp.sync %n : i32 | READ(%tile) {RACE}",
        "WRITE(%own) | %seen = llvm.load volatile %mirror : !llvm.ptr<3> -> i32",
        f"COPY(%own) | COMMIT | WAIT(0) | READ(%mirror) {RACE}",
        f"COPY(%own) | COMMIT | nvvm.barrier | WAIT(0) | READ(%mirror) {RACE}",
        "COPY(%own) | COMMIT | WAIT(0) | nvvm.barrier | READ(%mirror)",
    ],
)
def test_a_read_of_another_threads_write_needs_a_barrier(steps):
    check(steps)


def test_a_race_names_two_threads_and_the_write():
    [(message, related)] = check(f"WRITE(%own) | READ(%mirror) {RACE}")
    assert message.startswith("thread 127 reads here what thread 0 wrote to `@tile`")
    assert related == ["llvm.store"]


@pytest.mark.parametrize(("between", "mark"), [("", RACE), ("gpu.barrier", "")])
def test_a_launch_has_its_threads_and_buffers_as_arguments(between, mark):
    assert_sync(f"""
        func.func @transpose(%value: f32) {{
          %c1 = arith.constant 1 : index
          %c16 = arith.constant 16 : index
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%x, %y, %z) in (%sx = %c16, %sy = %c16, %sz = %c1)
                     workgroup(%tile: memref<16x16xf32, 3>) {{
            memref.store %value, %tile[%y, %x] : memref<16x16xf32, 3>
            {between}
            %seen = memref.load %tile[%x, %y] : memref<16x16xf32, 3> {mark}
            gpu.terminator
          }}
          return
        }}
    """)


@pytest.mark.parametrize(("between", "mark"), [("", RACE), ("gpu.barrier", "")])
def test_a_warpgroup_stores_each_row_of_its_accumulator_from_one_warp(between, mark):
    assert_sync(f"""
        !sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x8xf32>>
        gpu.module @kernels {{
          gpu.func @rows() workgroup(%tile: memref<64x8xf32, 3>) kernel
              attributes {{known_block_size = array<i32: 128, 1, 1>}} {{
            %c0 = arith.constant 0 : index
            %sums = nvgpu.warpgroup.mma.init.accumulator -> !sums
            nvgpu.warpgroup.mma.store %sums, %tile : !sums to memref<64x8xf32, 3>
            {between}
            %corner = memref.load %tile[%c0, %c0] : memref<64x8xf32, 3> {mark}
            gpu.return
          }}
        }}
    """)
