"""`nvvm-lsp serve`."""

from __future__ import annotations

import logging
from argparse import Namespace

from nvvm_lsp.cli.status import SUCCESS, UsageError
from nvvm_lsp.lsp.main import create_server
from nvvm_lsp.processes.child_main import LOG_FORMAT


def run(arguments: Namespace) -> int:
    try:
        handler = (
            logging.FileHandler(arguments.log_file, encoding="utf-8") if arguments.log_file else logging.StreamHandler()
        )
    except OSError as error:
        raise UsageError(f"cannot write {arguments.log_file}: {error.strerror}") from None
    logging.basicConfig(handlers=[handler], format=LOG_FORMAT)
    server = create_server()
    logging.getLogger("nvvm_lsp").setLevel(logging.INFO)
    logging.getLogger(__name__).info("nvvm-lsp %s is serving", server.version)
    server.start_io()
    return SUCCESS
