"""Spreads files over processes where that pays, and keeps their order."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TypeVar

from nvvm_lsp.cli.inputs import Source
from nvvm_lsp.cli.status import UsageError
from nvvm_lsp.processes import interpreter, lifetime

Result = TypeVar("Result")
# Each process loads the dialects anew, so it needs a share of the work that outweighs that.
_BYTES_A_PROCESS = 100_000
_FIXED_BYTES_A_FILE = 1000
_LARGEST_BATCH = 16
_MOST_ON_WINDOWS = 61  # it cannot wait for more processes at once


def map_in_order(
    work: Callable[[Source], Result], sources: list[Source], jobs: int | None
) -> Generator[Result, None, None]:
    processes = min(jobs or _worthwhile_processes(sources), len(sources))
    if sys.platform == "win32":
        processes = min(processes, _MOST_ON_WINDOWS)
    if processes <= 1 or any(source.is_standard_input for source in sources):
        yield from map(work, sources)
        return
    import multiprocessing  # most runs need none
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    batch = max(1, min(_LARGEST_BATCH, len(sources) // (processes * 8)))
    pool = ProcessPoolExecutor(processes, initializer=_start_process)
    try:
        yield from pool.map(work, sources, chunksize=batch)
    except BrokenExecutor:
        raise UsageError(
            "a process that checks files was killed, perhaps for lack of memory; try fewer --jobs"
        ) from None
    except SystemExit:
        for process in multiprocessing.active_children():
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process() -> None:
    import multiprocessing
    from threading import Thread

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            lifetime.end_process()

    lifetime.ignore_interrupts()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the pool would catch the exit that an inherited handler raises
    interpreter.take_over()  # a process that is not forked inherits no setting
    Thread(target=follow_parent, daemon=True).start()


def _worthwhile_processes(sources: list[Source]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, sum(_size(source) + _FIXED_BYTES_A_FILE for source in sources) // _BYTES_A_PROCESS)


def _size(source: Source) -> int:
    try:
        return Path(source.path).stat().st_size
    except OSError:  # reading it says why
        return 0
