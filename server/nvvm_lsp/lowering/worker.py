"""Runs `codegen` in a child process that stays warm, and starts another after a crash, a time-out or a cancellation."""

from __future__ import annotations

import asyncio
import tempfile

from nvvm_lsp.lowering.codegen import Job, compile_module
from nvvm_lsp.lowering.rules import LoweringError
from nvvm_lsp.processes.child import Child, ChildEndedError

TIME_LIMIT = 120.0  # seconds
_NO_LLVM = (
    "lowering needs llvmlite 0.50, which cannot be loaded ({cause}). It has no wheel for Intel Macs, so pip leaves it "
    "out there; build it from source, or lower on another machine. Everything else works without it"
)


class CodeGenerationError(Exception):
    """What LLVM said about the code."""


class Worker:
    def __init__(self, time_limit: float = TIME_LIMIT) -> None:
        self.time_limit = time_limit
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the worker
        self.child = Child(errors=self._errors, cleans_up=False)
        self._turn = asyncio.Lock()

    async def compile(self, ir: str, job: Job) -> str:
        """Raises `LoweringError` where the code is not to blame, and otherwise `CodeGenerationError`."""
        async with self._turn:
            said_before = self._errors.seek(0, 2)
            try:
                return await asyncio.wait_for(self._ask(ir, job), self.time_limit)
            except TimeoutError:
                raise LoweringError(f"LLVM did not finish within {self.time_limit:g} seconds") from None
            except ImportError as error:
                raise LoweringError(_NO_LLVM.format(cause=" ".join(str(error).split()))) from None
            except RuntimeError as error:
                raise CodeGenerationError(str(error)) from None
            except ChildEndedError as error:
                if error.was_killed:
                    raise LoweringError(f"the process that runs LLVM {error}") from None
                self._errors.seek(said_before)
                raise CodeGenerationError(self._errors.read().decode(errors="replace") or f"LLVM {error}") from None

    async def _ask(self, ir: str, job: Job) -> str:
        try:
            return await self.child.call(compile_module, ir, job)
        except ChildEndedError as error:
            if not error.was_killed:
                raise
        return await self.child.call(compile_module, ir, job)  # it may have been killed while it was idle

    async def stop(self) -> None:
        await self.child.stop()
        self._errors.close()
