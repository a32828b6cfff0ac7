"""`nvvm-lsp format`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from nvvm_lsp.cli import inputs, terminal
from nvvm_lsp.cli.inputs import Source
from nvvm_lsp.cli.outputs import write
from nvvm_lsp.cli.sources import sources_in
from nvvm_lsp.cli.status import FAILURE, INPUT_ERRORS, SUCCESS, UsageError
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.formatting import formatted, unpaired_sections
from nvvm_lsp.ir.wording import counted


def run(arguments: Namespace) -> int:
    sources, changed, failed = sources_in(arguments), 0, False
    for source in sources:
        try:
            changed += _format(source, only_check=arguments.check)
        except UsageError as error:
            terminal.say(f"error: {error}")
            failed = True
    terminal.say(f"{changed} of {counted(len(sources), 'file')} {'would change' if arguments.check else 'changed'}")
    return FAILURE if failed else INPUT_ERRORS if changed and arguments.check else SUCCESS


def _format(source: Source, *, only_check: bool) -> bool:
    contents = inputs.read(source)
    document = Document(contents.text, source.settings)
    result = formatted(document)
    for lines in unpaired_sections(document):
        first, last = lines[0] + 1, lines[-1] + 1
        advice = "the braces there do not pair; `nvvm-lsp check` shows where"
        terminal.say(f"warning: {source.name}: lines {first} to {last} are left as they are, since {advice}")
    if only_check:
        if result != contents.text:
            print(terminal.printable(source.name))
    elif source.is_standard_input:
        sys.stdout.buffer.write(contents.saved(result))
    elif result != contents.text:
        write(Path(source.path), contents.saved(result), replacing=contents.saved(contents.text))
    return result != contents.text
