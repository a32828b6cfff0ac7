"""Runs the command line in this process, which is many times quicker than starting one."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from nvvm_lsp.cli.main import main

WRONG_VOTE = (
    "llvm.func @f(%mask: i32, %pred: i1) {\n  %bits = nvvm.vote.sync ballot %mask, %pred -> i1 // é\n  llvm.return\n}\n"
)
RIGHT_VOTE = WRONG_VOTE.replace("-> i1", "-> i32")
# It needs sm_90, and the finding starts with the name of the chip that lacks it.
FENCE = "llvm.func @g() {\n  nvvm.fence.proxy.release #nvvm.mem_scope<gpu>\n  llvm.return\n}\n"


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run(*arguments, stdin=""):
    out, err = (io.TextIOWrapper(io.BytesIO(), newline="", write_through=True) for _ in range(2))
    given = {"argv": ["nvvm-lsp", *map(str, arguments)], "stdin": io.TextIOWrapper(io.BytesIO(stdin.encode()))}
    with mock.patch.multiple(sys, **given), redirect_stdout(out), redirect_stderr(err):
        status = main()
    return Done(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def found(key, *arguments, stdin=""):
    """That field of each finding."""
    done = run("check", "--output-format", "json", *arguments, stdin=stdin)
    assert done.status != 2, done.stderr
    return [entry[key] for entry in json.loads(done.stdout)]


def write(files):
    for name, contents in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
