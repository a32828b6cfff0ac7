"""The time of a whole `nvvm-lsp run` process, as a ratio to Oclgrind's on the same product, and how it grows."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_RUNS, _TILE, _SIZE = 3, 16, 192

_MLIR = """
!matrix = memref<?x?xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @product(%a: !matrix, %b: !matrix, %c: !matrix) workgroup(%left: !tile, %right: !tile) kernel {
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %depth = memref.dim %a, %c1 : !matrix
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %total = affine.for %start = 0 to %depth step 16 iter_args(%outer = %zero) -> f32 {
      %along = arith.addi %start, %x : index
      %down = arith.addi %start, %y : index
      %of_a = memref.load %a[%row, %along] : !matrix
      %of_b = memref.load %b[%down, %column] : !matrix
      memref.store %of_a, %left[%y, %x] : !tile
      memref.store %of_b, %right[%y, %x] : !tile
      gpu.barrier
      %sum = affine.for %k = 0 to 16 iter_args(%inner = %outer) -> f32 {
        %p = memref.load %left[%y, %k] : !tile
        %q = memref.load %right[%k, %x] : !tile
        %next = math.fma %p, %q, %inner : f32
        affine.yield %next : f32
      }
      gpu.barrier
      affine.yield %sum : f32
    }
    memref.store %total, %c[%row, %column] : !matrix
    gpu.return
  }
}
"""
_OPENCL = """
kernel void product(global const float *a, global const float *b, global float *c, int size) {
  local float left[16][16], right[16][16];
  size_t x = get_local_id(0), y = get_local_id(1);
  float total = 0;
  for (int start = 0; start < size; start += 16) {
    left[y][x] = a[get_global_id(1) * size + start + x];
    right[y][x] = b[(start + y) * size + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) total = fma(left[y][k], right[k][x], total);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[get_global_id(1) * size + get_global_id(0)] = total;
}
"""


def measured(command: list[str], folder: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def ours(rows: int) -> list[str]:
    shapes = (f"f32[{height},{_SIZE}]" for height in (rows, _SIZE, rows))
    launch = [
        f"--grid={_SIZE // _TILE},{rows // _TILE}",
        f"--block={_TILE},{_TILE}",
        *(f"--arg={one}" for one in shapes),
    ]
    return [sys.executable, "-m", "nvvm_lsp", "run", "--isolated", "product.mlir", *launch]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, matrix = Path(name), f"<size={4 * _SIZE**2} fill=1 float>"
        launch = ["product.cl", "product", f"{_SIZE} {_SIZE} 1", "16 16 1", *[matrix] * 3, f"<size=4 int> {_SIZE}\n"]
        for suffix, text in (("mlir", _MLIR), ("cl", _OPENCL), ("sim", "\n".join(launch))):
            (folder / f"product.{suffix}").write_text(text, encoding="utf-8")
        peer = ["oclgrind-kernel", "--data-races", "product.sim"]
        runs = [(measured(ours(_SIZE), folder)[0], measured(peer, folder)[0]) for _ in range(_RUNS)]
        own, theirs = map(statistics.median, zip(*runs, strict=True))
        print(f"ratio {own / theirs:.2f}: `nvvm-lsp run` {own:.1f} s, Oclgrind {theirs:.1f} s\n")
        print("| blocks | buffers | time | peak memory |\n|---|---|---|---|")
        for rows in (48, 480, 4800):
            (seconds, megabytes), size = measured(ours(rows), folder), 4 * _SIZE * (2 * rows + _SIZE) / 2**20
            print(
                f"| {rows * _SIZE // _TILE**2:,} | {size:.1f} MB | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True
            )


if __name__ == "__main__":
    main()
