"""Times a warm `nvvm.lower` over LSP against the upstream tool chain, on the same kernel and in the same run.

Usage: python benchmarks/lowering.py [--rounds N]
"""

from __future__ import annotations

import argparse
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable

from client import NVVM_LSP, URI, Client
from editor import timed

CHIP = "sm_80"
MACHINE = ["-mtriple=nvptx64-nvidia-cuda", f"-mcpu={CHIP}", "-mattr=+ptx70"]
PASSES = [
    *("--convert-nvgpu-to-nvvm", "--convert-scf-to-cf", "--convert-gpu-to-nvvm", "--convert-nvvm-to-llvm"),
    *("--convert-vector-to-llvm", "--convert-to-llvm", "--reconcile-unrealized-casts"),
]
TOOLS = ("mlir-opt-22", "mlir-translate-22", "opt-22", "llc-22")

_MATRIX, _RESULT, _TILE = "memref<1024x1024xf16>", "memref<1024x1024xf32>", "memref<32x32xf16, 3>"
_A, _B, _C = "vector<4x2xf16>", "vector<2x2xf16>", "vector<2x2xf32>"
_PARTS = [(row, column) for row in (0, 16) for column in (0, 8, 16, 24)]


def _one_step() -> list[str]:
    """Copies a tile of A and of B, and multiplies them."""
    lines = []
    for column in (0, 8, 16, 24):
        lines.append(f"%k{column} = arith.addi %k, %c{column} : index")
        for name in "ab":
            copy = f"%{name}[%{name}_row, %k{column}], %{name}_tile[%lane, %c{column}], 8"
            lines.append(f"%{name}_copy{column} = nvgpu.device_async_copy {copy} : {_MATRIX} to {_TILE}")
    copies = ", ".join(f"%{name}_copy{column}" for name in "ab" for column in (0, 8, 16, 24))
    lines += [f"%copies = nvgpu.device_async_create_group {copies}", "nvgpu.device_async_wait %copies", "gpu.barrier"]
    for step, k in enumerate((0, 16)):
        for name, starts, tiles, type_ in (("a", (0, 16), 4, _A), ("b", (0, 8, 16, 24), 2, _B)):
            lines.append(f"%{name}_k{k} = arith.addi %{name}_lane_k, %c{k} : index")
            for start in starts:
                part, options = f"%{name}{start}_{k}", f"{{numTiles = {tiles} : i32, transpose = false}}"
                lines.append(f"{part}_row = arith.addi %{name}_lane_row, %c{start} : index")
                lines.append(
                    f"{part} = nvgpu.ldmatrix %{name}_tile[{part}_row, %{name}_k{k}] {options} : {_TILE} -> {type_}"
                )
        for n, (row, column) in enumerate(_PARTS):
            product = f"(%a{row}_{k}, %b{column}_{k}, %sum{n}_{step}) {{mmaShape = [16, 8, 16]}}"
            lines.append(f"%sum{n}_{step + 1} = nvgpu.mma.sync {product} : ({_A}, {_B}, {_C}) -> {_C}")
    return [*lines, "gpu.barrier"]


def kernel() -> str:
    """A scaled matrix product with a ReLU, in which each warp computes 32 by 32 results with `mma.sync`."""
    sums = ", ".join([_C] * len(_PARTS))
    starts = ", ".join(f"%sum{n}_0 = %zero" for n in range(len(_PARTS)))
    lines = [f"%c{n} = arith.constant {n} : index" for n in (0, 2, 4, 8, 16, 24, 32, 1024)]
    lines += [f"%zero = arith.constant dense<0.0> : {_C}", "%lane = gpu.thread_id x"]
    lines += [f"%scale = arith.constant dense<0.125> : {_C}", "%block_x = gpu.block_id x", "%block_y = gpu.block_id y"]
    arithmetic = """top muli block_y c32; left muli block_x c32; a_row addi top lane; b_row addi left lane;
        a_lane_row remui lane c16; half divui lane c16; a_lane_k muli half c8; b_lane_row remui lane c8;
        b_lane_k subi a_lane_row b_lane_row; quad divui lane c4; place remui lane c4; pair muli place c2;
        own_row addi top quad; own_column addi left pair"""
    lines += ["%{} = arith.{} %{}, %{} : index".format(*step.split()) for step in arithmetic.split(";")]
    lines.append(f"%sums:{len(_PARTS)} = scf.for %k = %c0 to %c1024 step %c32 iter_args({starts}) -> ({sums}) {{")
    lines += [*_one_step(), f"scf.yield {', '.join(f'%sum{n}_2' for n in range(len(_PARTS)))} : {sums}", "}"]
    lines += [f"%row{n} = arith.addi %own_row, %c{n} : index" for n in (0, 8, 16, 24)]
    lines += [f"%column{n} = arith.addi %own_column, %c{n} : index" for n in (0, 8, 16, 24)]
    for n, (row, column) in enumerate(_PARTS):
        lines.append(f"%scaled{n} = arith.mulf %sums#{n}, %scale : {_C}")
        lines.append(f"%positive{n} = arith.maxnumf %scaled{n}, %zero : {_C}")
        for half in (0, 1):
            lines.append(f"%out{n}_{half} = vector.extract %positive{n}[{half}] : vector<2xf32> from {_C}")
            place = f"%c[%row{row + 8 * half}, %column{column}]"
            lines.append(f"vector.store %out{n}_{half}, {place} : {_RESULT}, vector<2xf32>")
    head = f"gpu.func @matmul(%a: {_MATRIX}, %b: {_MATRIX}, %c: {_RESULT})"
    head += f" workgroup(%a_tile: {_TILE}, %b_tile: {_TILE}) kernel {{"
    return "\n".join(["gpu.module @kernels {", head, *lines, "gpu.return", "}", "}", ""])


def _run(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def upstream(text: str) -> str:
    mlir_opt, translate, opt, llc = TOOLS
    converted = _run([mlir_opt, *PASSES], text)
    # `mlir-translate` passes over a `gpu.module`, so it gets the contents alone.
    contents = re.search(r"^  gpu\.module .*?\n(.*)^  \}", converted, re.MULTILINE | re.DOTALL)
    assert contents is not None
    ir = _run([translate, "--mlir-to-llvmir"], contents[1])
    return _run([llc, *MACHINE, "-O3"], _run([opt, *MACHINE, "-O3", "-S"], ir))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds, text = max(parser.parse_args().rounds, 1), kernel()
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        sys.exit(f"the comparison needs {', '.join(missing)} on PATH")
    with Client(NVVM_LSP) as client:
        client.open(text)
        request = {"command": "nvvm.lower", "arguments": [{"uri": URI, "emit": "ptx", "target": CHIP}]}
        sides: dict[str, Callable[[], str]] = {
            "nvvm.lower": lambda: client.request("workspace/executeCommand", request)["text"],
            "upstream": lambda: upstream(text),
        }
        products = {name: lower().count("mma.sync") for name, lower in sides.items()}  # this also warms both up
        if 0 in products.values():
            sys.exit(f"one side did not compile the kernel: {products}")
        times = [[timed(lower) for lower in sides.values()] for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    print(f"{text.count(chr(10))} lines to PTX for {CHIP}, median of {rounds} alternating rounds")
    print(f"nvvm.lower {ours * 1000:.0f} ms, upstream {theirs * 1000:.0f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
