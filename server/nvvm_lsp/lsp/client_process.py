"""Ends the server when its editor has gone, even if some other process still holds the pipe between them."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from time import sleep

_POLL_SECONDS = 0.5
_ABANDONED = 1  # the exit status, as for an `exit` without `shutdown`


def liveness_of(pid: int) -> Callable[[], bool]:
    """A test of that very process, even if its id is given to another later."""
    import psutil  # not every client names a process

    try:
        process = psutil.Process(pid)
    except (psutil.Error, OverflowError, ValueError):
        return lambda: False

    def is_alive() -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return is_alive


def end_with(is_alive: Callable[[], bool]) -> None:
    """The server's children end, and clean up, once their input closes."""

    def watch() -> None:
        while is_alive():
            sleep(_POLL_SECONDS)
        os._exit(_ABANDONED)  # an orderly exit would wait for the thread that reads from the editor

    Thread(target=watch, daemon=True).start()
