"""Runs `codegen` in a child process that stays warm, and starts another after a crash, a time-out or a cancellation."""

from __future__ import annotations

import asyncio
import json
import sys
import tempfile
from contextlib import suppress
from typing import IO

from nvvm_lsp.lowering import NO_LLVM_STATUS
from nvvm_lsp.lowering.rules import LoweringError

TIME_LIMIT = 120.0  # seconds
_MAX_REPLY = 1 << 31
_NO_LLVM = (
    "lowering needs llvmlite 0.50, which cannot be loaded ({cause}). It has no wheel for Intel Macs, so pip leaves it "
    "out there; build it from source, or lower on another machine. Everything else works without it"
)


class CodeGenerationError(Exception):
    """What LLVM said."""


class TimeLimitError(CodeGenerationError):
    pass


class Worker:
    def __init__(self, time_limit: float = TIME_LIMIT) -> None:
        self.time_limit = time_limit
        self._process: asyncio.subprocess.Process | None = None
        self._errors: IO[bytes] | None = None
        self._turn = asyncio.Lock()

    async def compile(
        self, ir: str, chip: str, ptx: int, emit: str, level: int | None, libdevice: str | None = None
    ) -> str:
        request = json.dumps({"ir": ir, "chip": chip, "ptx": ptx, "emit": emit, "level": level, "libdevice": libdevice})
        async with self._turn:
            try:
                reply = await asyncio.wait_for(self._ask(request), self.time_limit)
            except TimeoutError:
                await self.stop()
                raise TimeLimitError(f"LLVM did not finish within {self.time_limit:g} seconds") from None
            except BaseException:
                await self.stop()
                raise
        if "error" in reply:
            raise CodeGenerationError(reply["error"])
        return reply["text"]

    async def _ask(self, request: str) -> dict[str, str]:
        if self._process is None or self._process.returncode is not None:
            await self._start()
        process, errors = self._process, self._errors
        assert process and process.stdin and process.stdout and errors
        said_before = errors.seek(0, 2)
        with suppress(ConnectionError):  # it has died, which the missing reply shows
            process.stdin.write(request.encode() + b"\n")
            await process.stdin.drain()
        line = await process.stdout.readline()
        if not line.endswith(b"\n"):
            status = await process.wait()
            errors.seek(said_before)
            said = errors.read().decode(errors="replace")
            if status == NO_LLVM_STATUS:
                raise LoweringError(_NO_LLVM.format(cause=" ".join(said.split())))
            raise CodeGenerationError(said or f"LLVM ended with status {status}")
        reply: dict[str, str] = json.loads(line)
        return reply

    async def _start(self) -> None:
        await self.stop()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        self._process = await asyncio.create_subprocess_exec(
            # -P keeps the user's working folder, with whatever Python files it has, off the import path.
            *(sys.executable, "-P", "-m", "nvvm_lsp.lowering.codegen"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._errors,
            limit=_MAX_REPLY,
        )

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
        if self._errors is not None:
            self._errors.close()
