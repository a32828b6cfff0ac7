"""How the time of a command grows when its input gets ten times as large, beside `mlir-opt-22` on the same file.

Usage: python benchmarks/growth.py [WORDS]     only the shapes whose name has these words
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from editor import timed
from shapes import SHAPES, Shape

_RUNS = 3
_UPSTREAM = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", "--mlir-print-op-on-diagnostic=false"]
_UPSTREAM_LIMIT = 10  # seconds


def seconds(command: list[str], limit: int | None = None) -> float | None:
    """The best of a few runs. None where the command crashes or passes the limit; errors in the input are expected."""
    statuses = []

    def run() -> None:
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=limit)
        statuses.append(done.returncode)

    try:
        best = min(timed(run) for _ in range(_RUNS))
    except subprocess.TimeoutExpired:
        return None
    return best if set(statuses) <= {0, 1} else None


def our_seconds(shape: Shape, count: int, path: Path) -> float:
    path.write_text(shape.text(count), encoding="utf-8")
    taken = seconds([sys.executable, "-m", "nvvm_lsp", *shape.command, "--isolated", str(path)])
    if taken is None:
        sys.exit(f"nvvm-lsp failed on {shape.text.__name__}({count})")
    return taken


def main() -> None:
    print("| shape | count | time | growth | ratio to `mlir-opt-22` |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.mlir")
        for name, shape in SHAPES.items():
            if all(word in name for word in sys.argv[1:]):
                start, small, large = (our_seconds(shape, count, path) for count in (1, shape.size, 10 * shape.size))
                theirs = seconds([*_UPSTREAM, str(path)], _UPSTREAM_LIMIT) if shape.command[0] == "check" else None
                growth, ratio = (large - start) / (small - start), f"{large / theirs:.1f}" if theirs else ""
                print(f"| {name} | {10 * shape.size:,} | {large:.1f} s | {growth:.0f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
