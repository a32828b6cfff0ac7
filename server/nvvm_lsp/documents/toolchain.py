"""Wires one MLIR release's catalog to the op families and the checks. Documents share it, and so its caches."""

from __future__ import annotations

from functools import cache

from nvvm_lsp.catalog.catalog import DEFAULT_RELEASE, NEWER, Catalog
from nvvm_lsp.catalog.specs import EnumSpec
from nvvm_lsp.checks.signature import StatementChecker
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.syntax.language import Language


class Toolchain:
    def __init__(self, release: str) -> None:
        """`catalog` describes the text, and `tree_catalog` the ops that it is read as, which are those of MLIR 22."""
        if release == DEFAULT_RELEASE:
            self.catalog = self.tree_catalog = Catalog()
            self.registry = Registry()
            self.language = Language(self.catalog, self.registry, StatementChecker(self.catalog, self.registry))
        else:
            from nvvm_lsp.releases import older  # most runs never need it

            self.catalog = catalog = older.OlderCatalog(release, toolchain(DEFAULT_RELEASE).catalog)
            self.tree_catalog = older.UpgradedCatalog(catalog)
            self.registry = older.OlderRegistry(int(release))
            self.language = Language(catalog, self.registry, older.OlderChecker(catalog, self.registry))

    def case_meanings(self, enum: EnumSpec) -> dict[str, str]:
        return self.registry.dialect(enum.dialect).case_docs.get(enum.name, {})


@cache
def toolchain(release: str) -> Toolchain:
    return toolchain(DEFAULT_RELEASE) if release == NEWER else Toolchain(release)
