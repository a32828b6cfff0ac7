"""The `// nvvm-lsp: run ...` comments of a file."""

from __future__ import annotations

import argparse
import re
import shlex
from itertools import takewhile
from typing import NamedTuple, NoReturn

from nvvm_lsp.config.comments import run_comments
from nvvm_lsp.running.options import Options, add_flags, with_values_attached
from nvvm_lsp.simulator.launch import LaunchError


class RunComment(NamedTuple):
    offset: int
    text: str  # after the word `run`

    def options(self) -> Options:
        """Raises `LaunchError`."""
        parser = _Parser(add_help=False, allow_abbrev=False)
        add_flags(parser)
        try:
            words = list(takewhile(lambda word: not re.fullmatch("--|//.*", word), shlex.split(self.text)))
        except ValueError as error:
            raise LaunchError(f"cannot read the `run` comment: {str(error).lower()}") from None
        return Options.of(parser.parse_args(with_values_attached(words)))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LaunchError(f"cannot read the `run` comment: {message}")


def comments_in(text: str) -> list[RunComment]:
    return [RunComment(*found) for found in run_comments(text)]
