"""How the time of a command grows when its input gets ten times as large, beside `mlir-opt-22` on the same file.

Usage: python benchmarks/growth.py [WORDS]     only the shapes whose name has these words
"""

from __future__ import annotations

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shapes import SHAPES, Shape

_ROUNDS = 3
_UPSTREAM = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", "--mlir-print-op-on-diagnostic=false"]
_UPSTREAM_LIMIT = 10  # seconds


def seconds(command: list[str], limit: int | None = None) -> float:
    """Infinite where the command crashes or passes the limit. Errors in the input are expected."""
    began = time.perf_counter()
    try:
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=limit)
    except subprocess.TimeoutExpired:
        return math.inf
    return time.perf_counter() - began if done.returncode in (0, 1) else math.inf


def row(shape: Shape, folder: str) -> list[str]:
    paths = {count: Path(folder, f"{count}.mlir") for count in (shape.size, 10 * shape.size)}
    for count, path in paths.items():
        path.write_text(shape.text(count), encoding="utf-8")
    ours = [[sys.executable, "-m", "nvvm_lsp", *shape.command, "--isolated", str(path)] for path in paths.values()]
    small, large = map(min, zip(*([seconds(command) for command in ours] for _ in range(_ROUNDS)), strict=True))
    if math.inf in (small, large):
        sys.exit(f"nvvm-lsp failed on `{shape.text.__name__}`")
    upstream = [*_UPSTREAM, str(paths[10 * shape.size])]
    theirs = seconds(upstream, _UPSTREAM_LIMIT) if shape.command == ("check",) else math.inf
    ratio = f"{large / min(theirs, *(seconds(upstream) for _ in range(_ROUNDS - 1))):.1f}" if theirs < math.inf else ""
    return [f"{10 * shape.size:,}", f"{large:.1f} s", f"{large / small:.1f}", ratio]


def main() -> None:
    print("| shape | count | time | growth | ratio to `mlir-opt-22` |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            if all(word in name for word in sys.argv[1:]):
                print(f"| {' | '.join([name, *row(shape, folder)])} |", flush=True)


if __name__ == "__main__":
    main()
