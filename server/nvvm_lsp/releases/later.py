"""Checks a statement of a release after the internal one, and hands it on in the internal form."""

from __future__ import annotations

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.checks.signature import StatementChecker
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.releases.changes import Adapter
from nvvm_lsp.releases.keyword_advice import in_keywords
from nvvm_lsp.releases.later_changes import TABLES


class LaterChecker(StatementChecker):
    def __init__(self, catalog: Catalog, registry: Registry) -> None:
        super().__init__(catalog, registry)
        self._adapters: dict[str, list[Adapter]] = {}
        newest_first = sorted((entry for table in TABLES for entry in table.adapters), key=lambda entry: -entry[0])
        for release, op, adapter in newest_first:
            if release <= int(catalog.release):
                self._adapters.setdefault(op, []).append(adapter)

    def __call__(self, op: Statement) -> None:
        super().__call__(op)
        if op.findings and op.kind is Kind.KNOWN and not op.generic and (spec := self._catalog.op(op.name)):
            op.findings = tuple(in_keywords(finding, op, spec) for finding in op.findings)

    def adapt(self, op: Statement) -> None:
        for adapter in self._adapters.get(op.name, ()):
            adapter(op)
