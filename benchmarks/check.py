"""The time of a whole `nvvm-lsp check` process, as a ratio to `mlir-opt-22` on the same file in the same run."""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

from editor import EXAMPLES, timed, workloads

OURS, UPSTREAM = [sys.executable, "-m", "nvvm_lsp", "check", "--isolated"], ["mlir-opt-22"]
_RUNS = 15


def seconds(command: list[str], path: Path) -> float:
    return timed(partial(subprocess.run, [*command, str(path)], stdout=DEVNULL, stderr=DEVNULL, check=True))


def main() -> None:
    files = {"`examples/mma_matmul.mlir`": (EXAMPLES / "mma_matmul.mlir").read_text(encoding="utf-8"), **workloads()}
    print("| file | ratio | `nvvm-lsp check` | `mlir-opt-22` |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.mlir")
        for name, text in files.items():
            path.write_text(text, encoding="utf-8")
            runs = [(seconds(OURS, path), seconds(UPSTREAM, path)) for _ in range(_RUNS)]
            ours, theirs = map(statistics.median, zip(*runs, strict=True))
            print(f"| {name} | {ours / theirs:.1f} | {ours * 1e3:,.0f} ms | {theirs * 1e3:,.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
