"""`nvvm-lsp check`."""

from __future__ import annotations

import codecs
import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.cli import inputs, reports
from nvvm_lsp.cli.outputs import write
from nvvm_lsp.cli.status import FAILURE, INPUT_ERRORS, SUCCESS, UsageError
from nvvm_lsp.ide.fixes import fixed_text
from nvvm_lsp.ir.wording import counted


def run(arguments: Namespace) -> int:
    settings = inputs.settings_from(arguments)
    severities: Counter[str] = Counter()
    entries, checked, failed = [], 0, False
    for path in inputs.expand(arguments.paths or ["."]):
        try:
            data = inputs.read_bytes(path)
            document = Document(inputs.decode(data, path), settings)
            if arguments.fix and path != inputs.STANDARD_INPUT and (fixed := fixed_text(document)) != document.text:
                write(Path(path), codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8) + fixed.encode())
                document = Document(fixed, settings)
        except UsageError as error:
            print(f"error: {error}", file=sys.stderr)
            failed = True
            continue
        checked += 1
        for diagnostic in document.diagnostics():
            severities[diagnostic.severity] += 1
            failed |= diagnostic.code == "internal"
            if arguments.output_format == "json":
                entries.append(reports.as_json(inputs.display_name(path), document.lines, diagnostic))
            else:
                print(reports.as_full(inputs.display_name(path), document.lines, diagnostic))
    if arguments.output_format == "json":
        print(json.dumps(entries, indent=2))
    sys.stdout.flush()
    found = f"{counted(severities['error'], 'error')} and {counted(severities['warning'], 'warning')}"
    print(f"{found} in {counted(checked, 'file')}", file=sys.stderr)
    return FAILURE if failed else INPUT_ERRORS if severities["error"] else SUCCESS
