"""What an older `mlir-opt` prints, before and after its own passes, must be valid in MLIR 22 and 24 once it is fixed."""

from string import Template

import pytest

from support.judges import mlir_errors, run
from support.older import under, upgraded

KERNEL = Template("""\
gpu.module @kernels {
  $function @twice(%x: f32) -> f32 {
    %y = arith.addf %x, %x : f32
    return %y : f32
  }
  gpu.func @rows(%in: memref<?x4xf32>, %tiles: memref<32x32xf16>, %counts: memref<4xi32>, %n: index) kernel {
    %row = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %zero) -> f32 {
      %four = vector.load %in[%i, %c0] : memref<?x4xf32>, vector<4xf32>
      %one = vector.extract %four[1] : $extracted
      %more = $call @twice(%one) : (f32) -> f32
      %next = arith.addf %so_far, %more : f32
      scf.yield %next : f32
    }
    %step = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %other, %valid = gpu.shuffle xor %sum, %step, %width : f32
    %spread = vector.broadcast %other : f32 to vector<4xf32>
    vector.store %spread, %in[%row, %c0] : memref<?x4xf32>, vector<4xf32>
    %before = memref.atomic_rmw addf %sum, %in[%c0, %c0] : (f32, memref<?x4xf32>) -> f32
    %count = memref.generic_atomic_rmw %counts[%row] : memref<4xi32> {
    ^bb0(%current: i32):
      %scaled = arith.muli %current, %width : i32
      memref.atomic_yield %scaled : i32
    }
    %tile = gpu.subgroup_mma_load_matrix %tiles[%c0, %c0] {leadDimension = 32 : index} : memref<32x32xf16> -> !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %tile, %tiles[%c1, %c0] {leadDimension = 32 : index} : !gpu.mma_matrix<16x16xf16, "COp">, memref<32x32xf16>
    gpu.return
  }
}
""")
FORMS = [(14, "source"), (14, "lowered"), (16, "source"), (16, "lowered"), (16, "lowered generic")]
FORMS += [(release, form) for release in (19, 20, 21) for form in ("source generic", "lowered", "lowered generic")]


def printed(release, form):
    text = KERNEL.substitute(
        function="builtin.func" if release == 14 else "func.func",
        call="call" if release == 14 else "func.call",
        extracted="vector<4xf32>" if release < 18 else "f32 from vector<4xf32>",
    )
    passes = [
        f"--convert-scf-to-{'std' if release == 14 else 'cf'}",
        "--convert-vector-to-llvm",
        "--convert-gpu-to-nvvm",
    ]
    flags = passes * ("lowered" in form) + ["--mlir-print-op-generic"] * ("generic" in form)
    done = run(f"mlir-opt-{release}", *flags, text=text)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def errors(release, text):
    return [found.message for found in under(str(release), text).diagnostics() if found.code.startswith("mlir/")]


@pytest.mark.parametrize(("release", "form"), FORMS)
def test_the_output_of_an_older_release_is_upgraded_whole(release, form):
    text = printed(release, form)
    if release >= 19:
        assert errors(release, text) == []
    for chosen in ("22", "24"):
        fixed = upgraded(text, chosen)
        assert (errors(chosen, fixed), mlir_errors([fixed], chosen)) == ([], [None])
