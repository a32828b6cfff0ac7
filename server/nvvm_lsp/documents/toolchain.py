"""Wires one MLIR release's catalog to the op families and the checks. Documents share it, and so its caches."""

from __future__ import annotations

from nvvm_lsp.catalog.catalog import INTERNAL_RELEASE, NEWER, Catalog, catalog_of, numbered_releases
from nvvm_lsp.catalog.specs import EnumSpec
from nvvm_lsp.checks.signature import StatementChecker
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.types import FLOAT_WIDTHS_SINCE_24, TOKEN, FloatType
from nvvm_lsp.syntax.language import Language


class Toolchain:
    def __init__(self, release: str) -> None:
        """`catalog` describes the text, and `tree_catalog` the ops that it is read as, in the internal form."""
        self.release = release
        if release < INTERNAL_RELEASE:
            from nvvm_lsp.releases import former_syntax, older  # most runs never need them

            catalog = older.OlderCatalog(release, catalog_of(INTERNAL_RELEASE))
            self.catalog: Catalog = catalog
            self.tree_catalog: Catalog = older.UpgradedCatalog(catalog)
            self.registry: Registry = older.OlderRegistry(int(release))
            scalars = former_syntax.own_scalars(int(release))
            self.language = Language(catalog, self.registry, older.OlderChecker(catalog, self.registry), scalars)
            return
        self.catalog = self.tree_catalog = catalog_of(release)
        self.registry = Registry()
        checker = StatementChecker
        if release > INTERNAL_RELEASE:
            from nvvm_lsp.releases.later import LaterChecker

            checker = LaterChecker
        scalars = (
            {"token": TOKEN} | {name: FloatType(name) for name in FLOAT_WIDTHS_SINCE_24} if int(release) >= 24 else {}
        )
        self.language = Language(self.catalog, self.registry, checker(self.catalog, self.registry), scalars)

    def case_meanings(self, enum: EnumSpec) -> dict[str, str]:
        return self.registry.dialect(enum.dialect).case_docs.get(enum.name, {})


_LOADED: dict[str, Toolchain] = {}


def toolchain(release: str) -> Toolchain:
    release = numbered_releases()[-1] if release == NEWER else release
    if release not in _LOADED:
        _LOADED[release] = Toolchain(release)
    return _LOADED[release]


def empty_caches() -> None:
    for tools in _LOADED.values():
        tools.language.trim_caches(0)


def language_of(release: str) -> Language:
    return toolchain(release).language
