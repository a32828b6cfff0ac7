"""`nvvm-lsp serve`."""

from __future__ import annotations

import logging
from argparse import Namespace

from nvvm_lsp.cli.status import UsageError
from nvvm_lsp.lsp.main import serve


def run(arguments: Namespace) -> int:
    try:
        log_file = logging.FileHandler(arguments.log_file, encoding="utf-8") if arguments.log_file else None
    except OSError as error:
        raise UsageError(f"cannot write {arguments.log_file}: {error.strerror}") from None
    return serve(log_file, arguments.client_pid)
