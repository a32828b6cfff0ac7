"""`nvvm-lsp format`."""

from __future__ import annotations

import codecs
import sys
from argparse import Namespace
from pathlib import Path

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.cli import inputs
from nvvm_lsp.cli.outputs import write
from nvvm_lsp.cli.status import FAILURE, INPUT_ERRORS, SUCCESS, UsageError
from nvvm_lsp.ide.formatting import formatted
from nvvm_lsp.ir.wording import counted


def run(arguments: Namespace) -> int:
    paths, changed, failed = inputs.expand(arguments.paths or ["."]), 0, False
    for path in paths:
        try:
            changed += _format(path, only_check=arguments.check)
        except UsageError as error:
            print(f"error: {error}", file=sys.stderr)
            failed = True
    print(
        f"{changed} of {counted(len(paths), 'file')} {'would change' if arguments.check else 'changed'}",
        file=sys.stderr,
    )
    return FAILURE if failed else INPUT_ERRORS if changed and arguments.check else SUCCESS


def _format(path: str, *, only_check: bool) -> bool:
    data = inputs.read_bytes(path)
    text = inputs.decode(data, path)
    result = formatted(Document(text))
    output = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8) + result.encode()
    if only_check:
        if result != text:
            print(inputs.display_name(path))
    elif path == inputs.STANDARD_INPUT:
        sys.stdout.buffer.write(output)
    elif result != text:
        write(Path(path), output)
    return result != text
