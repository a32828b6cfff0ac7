"""PTX from compilers that we did not write. What they emit works on real chips, so it judges the simulator."""

import atexit
import json
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from support.judges import run, tool

KERNELS = Path(__file__).parents[1] / "simulator/kernels"
_TRITON_TYPES = {
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float64": "fp64",
    "int8": "i8",
    "int32": "i32",
}
_TRITON_TYPES |= {"float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5"}


@cache
def nvcc_ptx(name, chip="sm_90a"):
    tool("g++")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "kernels.ptx")
        done = run("nvcc", "-ptx", f"-arch={chip}", "-std=c++17", "-o", output, KERNELS / f"{name}.cu")
        assert done.returncode == 0, done.stderr
        return output.read_text()


@cache
def _triton():
    command, folder = [tool("triton-python"), KERNELS / "triton_kernels.py"], tempfile.TemporaryDirectory()
    environment = {"TRITON_CACHE_DIR": folder.name, **os.environ}
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)
    atexit.register(lambda: (process.communicate(), folder.cleanup()))
    return process


def triton_launch(kernel, chip, grid, arguments, options=None, **constants):
    """The PTX, and the keywords for `api.run`."""
    types = [f"*{_TRITON_TYPES[one.dtype.name]}" if isinstance(one, np.ndarray) else "i32" for one in arguments]
    request = {"kernel": kernel, "chip": chip, "types": types, "constants": constants, "options": options or {}}
    print(json.dumps(request), file=_triton().stdin, flush=True)
    answer = json.loads(_triton().stdout.readline())
    assert "error" not in answer, answer["error"]
    grid = (grid[0] * (options or {}).get("num_ctas", 1), *grid[1:])
    scratch = np.zeros(answer["scratch"] * int(np.prod(grid)), np.uint8) if answer["scratch"] else None
    return answer["ptx"], {"grid": grid, "shared": answer["shared"], "args": [*arguments, scratch, None]}


def upstream_ptx(mlir, chip):
    """What `mlir-opt` makes of a `gpu.module`."""
    for name, type_ in re.findall(r"(%\w+): (!\w*map)\b", mlir):  # upstream cannot pass a tensor map to a kernel
        cast = f"{name} = builtin.unrealized_conversion_cast {name}_address : !llvm.ptr to {type_}"
        mlir = mlir.replace(f"{name}: {type_}", f"{name}_address: !llvm.ptr").replace("%c0 =", f"{cast}\n%c0 =", 1)
    options = f"cubin-chip={chip} cubin-features=+ptx83 cubin-format=isa opt-level=3"
    passes = ["--expand-strided-metadata", "--lower-affine"]
    done = run("mlir-opt-22", *passes, f"--gpu-lower-to-nvvm-pipeline={options}", text=mlir)
    assert done.returncode == 0, done.stderr
    escaped = re.search(r'assembly = "(.*?)">', done.stdout)[1]
    return re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped).rstrip("\0")
