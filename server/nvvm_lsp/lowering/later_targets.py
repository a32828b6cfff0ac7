"""Chips and PTX versions that came after LLVM 22. It compiles for their forerunners, whose PTX they accept."""

from __future__ import annotations

import re

from nvvm_lsp.catalog.chips import ptx_text

_LAST_PTX = 90
_FORERUNNERS = {f"sm_107{suffix}": f"sm_103{suffix}" for suffix in ("", "a", "f")}


def stand_in(chip: str, ptx: int) -> tuple[str, int]:
    return _FORERUNNERS.get(chip, chip), min(ptx, _LAST_PTX)


def with_header(code: str, chip: str, ptx: int) -> str:
    """The PTX that was compiled for the stand-in, marked as being for the real target."""
    if stand_in(chip, ptx) == (chip, ptx):
        return code
    header = f".version {ptx_text(ptx)}\n.target {chip}"
    return re.sub(r"^\.version .*\n\.target \w+", header, code, count=1, flags=re.MULTILINE)
