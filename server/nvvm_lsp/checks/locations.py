"""Checks the alias in a `loc(#loc7)`, which unlike any other may be defined below its use."""

from __future__ import annotations

from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.syntax.aliases import not_a_location, undefined_alias


def check_locations(op: Operation, section: Region) -> Findings:
    if section.items[-1].regions and not section.items[-1].regions[-1].closed:
        return  # after a missing `}`, the definitions at the end of the file seem to be inside an op
    for name, span in op.location_aliases():
        if (alias := section.aliases.get(name)) is None:
            yield undefined_alias(name, span, section.aliases, "in this file or its `// -----` section")
        elif finding := not_a_location(name, span, alias.statement.attributes["value"]):
            yield finding
