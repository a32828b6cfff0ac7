"""Runs `ptxas`, and reads what it says."""

from __future__ import annotations

import asyncio
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nvvm_lsp.lowering.rules import LoweringError
from nvvm_lsp.processes.child import ChildEndedError

_COMPLAINT = re.compile(r"^ptxas (?:.*?, line (\d+); )?(?:error|fatal) *: (.*)", re.MULTILINE)
_ENTRY = re.compile(r"Compiling entry function '([^']+)'")


class Resources(NamedTuple):
    """What one kernel uses. Spills are bytes for each thread; shared memory is the static part, for each block."""

    kernel: str
    registers: int
    spill_stores: int
    spill_loads: int
    shared_bytes: int

    def __str__(self) -> str:
        spills = f"{self.spill_stores} bytes of spill stores, {self.spill_loads} bytes of spill loads"
        spills = spills if self.spill_stores or self.spill_loads else "no spills"
        return f"{self.kernel}: {self.registers} registers, {spills}, {self.shared_bytes} bytes of shared memory"


class Assembled(NamedTuple):
    cubin: bytes
    resources: list[Resources]


class Complaint(NamedTuple):
    line: int | None  # of the PTX, from 0
    message: str


class AssemblyError(Exception):
    def __init__(self, complaints: list[Complaint]) -> None:
        self.complaints = complaints


class AssemblyTimeLimitError(AssemblyError):
    pass


async def assemble(
    ptxas: str, ptx: str, chip: str, *, relocatable: bool, time_limit: float, line_info: bool = False
) -> Assembled:
    """Relocatable code may call functions that it does not define, and keeps those that no kernel calls."""
    with tempfile.TemporaryDirectory(prefix="nvvm-lsp-") as folder:
        source, output = Path(folder, "module.ptx"), Path(folder, "module.cubin")
        flags = ["-c"] * relocatable + ["-lineinfo"] * line_info
        command = [ptxas, "-v", f"-arch={chip}", *flags, "-o", str(output), str(source)]
        try:
            source.write_text(ptx, encoding="utf-8")
            status, log = await asyncio.wait_for(_run(command), time_limit)
            if status == 0:
                return Assembled(output.read_bytes(), _resources(log, ptx))
            if (ending := ChildEndedError(status)).was_killed:
                raise LoweringError(f"`ptxas` {ending}")
        except TimeoutError:
            complaint = Complaint(None, f"it did not finish within {time_limit:g} seconds")
            raise AssemblyTimeLimitError([complaint]) from None
        except OSError as error:
            raise AssemblyError([Complaint(None, f"cannot run {ptxas}: {error.strerror}")]) from None
    raise AssemblyError(_complaints(log) or [Complaint(None, log.strip()[:300] or f"it ended with status {status}")])


async def _run(command: list[str]) -> tuple[int, str]:
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    try:
        log, _ = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
        raise
    return await process.wait(), log.decode(errors="replace")


def _complaints(log: str) -> list[Complaint]:
    return [
        Complaint(int(line) - 1 if line else None, message.strip())
        for line, message in _COMPLAINT.findall(log)
        if "aborted due to errors" not in message
    ]


def _resources(log: str, ptx: str) -> list[Resources]:
    """Each kernel's figures, in the order of the PTX. In the log, its own come before its callees'."""
    _, *parts = _ENTRY.split(log)
    patterns = (r"Used (\d+) registers", r"(\d+) bytes spill stores", r"(\d+) bytes spill loads", r"(\d+) bytes smem")
    found = [
        Resources(kernel, *(int(figure[1]) if (figure := re.search(pattern, part)) else 0 for pattern in patterns))
        for kernel, part in zip(parts[::2], parts[1::2], strict=True)
    ]
    return sorted(found, key=lambda resources: ptx.find(f".entry {resources.kernel}("))
