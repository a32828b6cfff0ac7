"""Lowers fixtures, with one warm worker for all tests."""

import asyncio
import atexit
import re

import pytest

from nvvm_lsp.documents.lowering import RejectedError, Request, Worker, lower
from support.fixtures import analysed

_LOOP = asyncio.new_event_loop()
WORKER = Worker()
wait_for = _LOOP.run_until_complete
atexit.register(lambda: wait_for(WORKER.stop()))


def lowered(text, emit="ptx", target=None, ptx=None, **request):
    return wait_for(lower(analysed(text, target, ptx), Request(emit, **request), WORKER))


def llvm_ir(text, **options):
    return lowered(text, "llvm", **options).text


def ptx(text, **options):
    return lowered(text, "ptx", **options).text


def opcodes(ptx_text):
    """Such as `vote.sync.ballot.b32`, in order."""
    code = re.sub(r"//.*", "", ptx_text)
    return re.findall(r"(?:^|[;{}:]\s)\s*(?:@!?%?\w+\s+)?([a-z][\w.]*(?:::[\w.]+)*)(?=[\s;])", code, re.MULTILINE)


def refusals(text, **options):
    """The diagnostics with which lowering is refused."""
    with pytest.raises(RejectedError) as error:
        lowered(text, **options)
    return error.value.diagnostics
