"""Makes a process clean up when it is told to end, and end when its parent does."""

from __future__ import annotations

import os
import signal
import sys
import time

GRACE_SECONDS = 2.0  # for a process to clean up


def exit_on_termination() -> None:
    """SIGTERM then runs `finally` blocks, which stop children and remove temporary files."""
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))


def ignore_interrupts() -> None:
    """A child calls this, since Ctrl-C reaches the whole process group and is the parent's to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def end_process() -> None:
    """Ends the process from any thread. If it has not cleaned up in time, it is cut off."""
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)
