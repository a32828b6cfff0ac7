"""The frame of the examples in the manuals of the `sync/` rules."""

from __future__ import annotations

import textwrap


def example_kernel(body: str, threads: int = 128) -> str:
    """A whole file for a rule's manual. The body may use `%out`, and `%shared` for a buffer in shared memory."""
    lines = textwrap.indent("\n".join(filter(str.strip, textwrap.dedent(body).splitlines())), "  ")
    shared = "%shared" in body
    buffer = "llvm.mlir.global internal @shared() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<128 x i64>"
    return "\n".join(
        [
            *[buffer] * shared,
            f"llvm.func @step(%out: !llvm.ptr<1>) attributes {{nvvm.kernel, nvvm.reqntid = array<i32: {threads}>}} {{",
            *["  %shared = llvm.mlir.addressof @shared : !llvm.ptr<3>"] * shared,
            lines,
            "  llvm.return\n}",
        ]
    )
