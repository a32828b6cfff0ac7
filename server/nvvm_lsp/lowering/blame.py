"""Finds the operation behind an error of LLVM's."""

from __future__ import annotations

import re

from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.lowering.module import ORIGIN_FILE, Line


def blame(message: str, lines: list[Line], origins: list[Operation]) -> Operation | None:
    if (place := re.search(r"<string>:(\d+):\d+: error", message)) and int(place[1]) <= len(lines):
        return lines[int(place[1]) - 1][1]
    if (place := re.search(rf"{re.escape(ORIGIN_FILE)}:(\d+)", message)) and 0 < int(place[1]) <= len(origins):
        return origins[int(place[1]) - 1]
    for clue in re.findall(r"llvm\.[\w.]+|%[\w.]+ = ", message):
        stems = [clue, clue.rpartition(".")[0]] if clue.startswith("llvm.") else [clue]  # LLVM adds type suffixes
        for stem in stems:
            if origin := next((op for text, op in lines if op and stem in text and text.startswith(" ")), None):
                return origin
    return None


def summary(message: str) -> str:
    """The line that names the cause."""
    lines = [line.strip() for line in message.splitlines() if line.strip() and line != "LLVM IR parsing error"]
    return re.sub(r"^(?:LLVM ERROR|<string>:\d+:\d+: error|error): ", "", lines[0] if lines else message)[:300]
