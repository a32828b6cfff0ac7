"""The upstream tools, which decide what is valid and what assembles."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest


@cache
def _find(name):
    from_pypi = [str(path) for folder in sys.path for path in Path(folder).glob(f"nvidia/cu13/bin/{name}")]
    return shutil.which(name) or next(iter(from_pypi), None)


def tool(name):
    """Its path. Where it is missing the test is skipped, or under CI it fails."""
    if _find(name) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return _find(name)


def run(name, *arguments, text=""):
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    command = [tool(name), *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", env=environment)


def mlir_errors(texts):
    """For each text, the first error of `mlir-opt`, or None where it is accepted. One process judges them all."""
    flags = ["--split-input-file", "--allow-unregistered-dialect", "--mlir-print-op-on-diagnostic=false"]
    done = run("mlir-opt-22", *flags, "--mlir-disable-threading", "-o", os.devnull, text="\n// -----\n".join(texts))
    errors = re.findall(r"^(?:(\S+?):(\d+):\d+: )?error: (.*)", done.stderr, re.MULTILINE)
    if done.returncode not in (0, 1) or any(file != "<stdin>" for file, _, _ in errors):
        half = len(texts) // 2
        return mlir_errors(texts[:half]) + mlir_errors(texts[half:]) if half else [f"crash: {done.stderr[:200]}"]
    owners = [position for position, text in enumerate(texts) for _ in range(text.count("\n") + 2)]
    found = [None] * len(texts)
    for _, line, message in reversed(errors):
        found[owners[int(line) - 1]] = message
    return found


def ptxas_errors(ptx, chip=None):
    """What `ptxas` says against the PTX; empty where it assembles."""
    chip = chip or re.search(r"^\.target (\w+)", ptx, re.MULTILINE)[1]
    done = run("ptxas", "-O0", "-c", f"-arch={chip}", "-o", os.devnull, "-", text=ptx)
    return done.stderr if done.returncode else ""
