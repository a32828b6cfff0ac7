"""The frame of the examples in the manuals of the `run/` rules."""

from __future__ import annotations

import re
import textwrap

_SHARED = "llvm.mlir.global internal @shared() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>"
_GIVEN = {
    "%t": "nvvm.read.ptx.sreg.tid.x : i32",
    "%shared": "llvm.mlir.addressof @shared : !llvm.ptr<3>",
}


def example(body: str, launch: str = "--block 64", attributes: str = "") -> str:
    """A whole file. The body may use `%out`, `%shared`, the thread's number `%t`, and constants such as `%c4`."""
    lines = list(filter(str.strip, textwrap.dedent(body).splitlines()))
    constants = sorted(set(map(int, re.findall(r"%c(\d+)\b", body))))
    given = [f"%c{number} = llvm.mlir.constant({number} : i32) : i32" for number in constants]
    given += [f"{name} = {op}" for name, op in _GIVEN.items() if re.search(rf"{name}\b", body)]
    return "\n".join(
        [
            *[_SHARED] * ("%shared" in body),
            f"// nvvm-lsp: run {launch}" + " --arg i32[64]" * ("--arg" not in launch),
            f"llvm.func @step(%out: !llvm.ptr) attributes {{nvvm.kernel{attributes}}} {{",
            *(f"  {line}" for line in (*given, *lines, "llvm.return")),
            "}",
        ]
    )
