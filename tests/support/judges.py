"""The upstream tools, which decide what is valid and what assembles."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

# Before MLIR 22, a line counts from the start of its split, and the message first says where that is.
_ERROR = re.compile(r"^(?:(?:within split at <stdin>:(\d+) offset |(\S+?)):(\d+):\d+: )?error: (.*)", re.MULTILINE)


@cache
def _find(name):
    from_pypi = [str(path) for folder in sys.path for path in Path(folder).glob(f"nvidia/cu13/bin/{name}")]
    return next(iter(from_pypi), None) or shutil.which(name)  # a toolkit on the PATH may predate the latest chips


def tool(name):
    """Its path. Where it is missing the test is skipped, or under CI it fails."""
    if _find(name) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return _find(name)


def run(name, *arguments, text=""):
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    command = [tool(name), *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", env=environment)


def mlir_errors(texts, release="22"):
    """For each text, the first error of `mlir-opt`, or None where it is accepted. One process judges them all."""
    flags = ["--split-input-file", "--allow-unregistered-dialect", "--mlir-print-op-on-diagnostic=false"]
    flags += ["--mlir-disable-threading", "-o", os.devnull]
    done = run(f"mlir-opt-{release}", *flags, text="\n// -----\n".join(texts))
    errors = _ERROR.findall(done.stderr)
    owners = [position for position, text in enumerate(texts) for _ in range(text.count("\n") + 2)]
    found = [None] * len(texts)
    for split, file, line, message in reversed(errors):
        if split or file == "<stdin>":
            found[owners[int(split or line) - 1 + (bool(split) and int(split) > 1)]] = message
    placed = all(split or file == "<stdin>" for split, file, _, _ in errors)
    if placed and done.returncode in (0, 1):
        return found
    if len(texts) == 1:
        return [f"crash: {done.stderr[:200]}"]
    # The verdicts up to the last error stand, and the crash is a few texts further on.
    settled = max((at for at, error in enumerate(found) if error and placed), default=0)
    cut = settled + max(min((len(texts) - settled) // 2, 8 if settled else len(texts)), 1)
    rest = [error for part in (texts[settled:cut], texts[cut:]) if part for error in mlir_errors(part, release)]
    return found[:settled] + rest


def printed(texts, release, *flags):
    """Each text as that release prints it; None for one that it rejects."""
    accepted = [text for text, error in zip(texts, mlir_errors(texts, release), strict=True) if not error]
    flags = ["--split-input-file", "--allow-unregistered-dialect", "--mlir-print-local-scope", *flags]
    output = run(f"mlir-opt-{release}", *flags, text="\n// -----\n".join(accepted)).stdout
    found = dict(zip(accepted, output.split("// -----\n"), strict=True)) if accepted else {}
    return [found.get(text) for text in texts]


def ptxas_errors(ptx, chip=None):
    """What `ptxas` says against the PTX; empty where it assembles."""
    chip = chip or re.search(r"^\.target (\w+)", ptx, re.MULTILINE)[1]
    done = run("ptxas", "-O0", "-c", f"-arch={chip}", "-o", os.devnull, "-", text=ptx)
    return done.stderr if done.returncode else ""
