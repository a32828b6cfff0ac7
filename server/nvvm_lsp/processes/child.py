"""A Python process that runs functions for its parent, one at a time, and keeps its state between them."""

from __future__ import annotations

import asyncio
import logging
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import IO, ParamSpec, TypeVar

from nvvm_lsp.processes.child_main import LENGTH, framed
from nvvm_lsp.processes.lifetime import GRACE_SECONDS

P = ParamSpec("P")
T = TypeVar("T")
_BACKGROUND_NICENESS = 5


class ChildEndedError(Exception):
    """The process ended in the middle of a call."""

    def __init__(self, status: int) -> None:
        self.status = status

    @property
    def was_killed(self) -> bool:
        """Whether something outside ended it, such as a user or a lack of memory, and not its own work."""
        return self.status in (-9, -signal.SIGTERM, 128 + signal.SIGTERM)  # Windows has no name for SIGKILL

    def __str__(self) -> str:
        return "was killed, perhaps for lack of memory" if self.was_killed else f"ended with status {self.status}"


class Child:
    """It starts with the first call, and again after it has ended. It never outlives its parent."""

    def __init__(self, *, errors: IO[bytes] | None = None, cleans_up: bool = True, in_background: bool = False) -> None:
        """`errors` takes its standard error. Unless it `cleans_up`, `stop` kills it at once.

        With `in_background`, it gives way to the parent where they share a processor.
        """
        self.process: Process | None = None
        self._errors, self._cleans_up, self._in_background = errors, cleans_up, in_background
        self._turn = asyncio.Lock()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.returncode is None

    async def call(self, function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Raises what the function does, or `ChildEndedError`. Cancelling a call under way ends the process."""
        request = framed((function, arguments, keywords))
        async with self._turn:
            process = self.process if self.process and self.is_running else await self._start()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(request)
                (length,) = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
                reply = await process.stdout.readexactly(length)
            except asyncio.IncompleteReadError:
                raise ChildEndedError(await process.wait()) from None
            except asyncio.CancelledError:
                await self.stop()
                raise
        result: T
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    async def _start(self) -> Process:
        log = [getattr(handler, "baseFilename", "") for handler in logging.getLogger().handlers[:1] if not self._errors]
        # -P keeps the user's working folder, with whatever Python files it has, off the import path.
        command = (sys.executable, "-P", "-m", "nvvm_lsp.processes.child_main", *log)
        self.process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=self._errors)
        if self._in_background and sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self.process.pid, _BACKGROUND_NICENESS)
        return self.process

    async def stop(self) -> None:
        process, self.process = self.process, None
        if process is None:
            return
        assert process.stdin
        process.stdin.close()
        with suppress(ProcessLookupError):
            if self._cleans_up:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), GRACE_SECONDS)
            process.kill()
        await process.wait()
