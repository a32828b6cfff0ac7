"""The catalog of one MLIR release, loaded one dialect and one op at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from nvvm_grammar import FOLDER
from nvvm_lsp.catalog.specs import (
    AttributeSpec,
    DefinitionSpec,
    EnumSpec,
    OpSpec,
    ParameterSpec,
    RegionSpec,
    SuccessorSpec,
    ValueSpec,
)

Json = dict[str, Any]
DEFAULT_RELEASE = "22"  # what a file is read as unless a setting or its own spellings say otherwise
INTERNAL_RELEASE = "22"  # whose form of each op the rules and the lowering see; later ops and parts extend it
NEWER = "newer"  # the latest release, with tolerance for what a later one or a fork has added
_ROOT = FOLDER / "catalog"


def releases() -> list[str]:
    """The values of `mlir-version`."""
    return [*numbered_releases(), NEWER]


@cache
def numbered_releases() -> tuple[str, ...]:
    return tuple(sorted(entry.name for entry in _ROOT.iterdir() if entry.name.isdigit()))


@cache
def _facts(release: str, dialect: str) -> Json:
    facts: Json = json.loads((_ROOT / release / f"{dialect}.json").read_bytes())
    return facts


class Dialect:
    def __init__(self, name: str, facts: Json) -> None:
        self.name = name
        self.enums = {key: EnumSpec(name, **enum) for key, enum in facts["enums"].items()}
        self.attributes = {key: self._definition(key, found) for key, found in facts["attributes"].items()}
        self.types = {key: self._definition(key, found) for key, found in facts["types"].items()}
        self._op_facts: Json = facts["ops"]

    @property
    def op_names(self) -> list[str]:
        return [f"{self.name}.{mnemonic}" for mnemonic in self._op_facts]

    def build_op(self, mnemonic: str) -> OpSpec | None:
        if mnemonic not in self._op_facts:
            return None
        facts = dict(self._op_facts[mnemonic])
        return OpSpec(
            f"{self.name}.{mnemonic}",
            {operand["name"]: ValueSpec(**operand) for operand in facts.pop("operands", ())},
            {result["name"]: ValueSpec(**result) for result in facts.pop("results", ())},
            {entry["name"]: AttributeSpec(**self._with_enum(entry)) for entry in facts.pop("attributes", ())},
            {region["name"]: RegionSpec(**region) for region in facts.pop("regions", ())},
            {successor["name"]: SuccessorSpec(**successor) for successor in facts.pop("successors", ())},
            frozenset(facts.pop("traits", ())),
            **facts,
        )

    def _definition(self, mnemonic: str, facts: Json) -> DefinitionSpec:
        parameters = {entry["name"]: ParameterSpec(**self._with_enum(entry)) for entry in facts.get("parameters", ())}
        return DefinitionSpec(f"{self.name}.{mnemonic}", parameters, facts.get("format", ""))

    def _with_enum(self, facts: Json) -> Json:
        return {**facts, "enum": self.enums[facts["enum"]]} if "enum" in facts else facts


class Catalog:
    def __init__(self, release: str) -> None:
        self.release = release
        self.dialect_names = frozenset(entry.name.removesuffix(".json") for entry in (_ROOT / release).iterdir())
        self._dialects: dict[str, Dialect] = {}
        self._ops: dict[str, OpSpec] = {}

    def dialect(self, name: str) -> Dialect | None:
        if name not in self._dialects and name in self.dialect_names:
            self._dialects[name] = Dialect(name, _facts(self.release, name))
        return self._dialects.get(name)

    def op(self, name: str) -> OpSpec | None:
        if name not in self._ops:
            prefix, _, mnemonic = name.partition(".")
            dialect = self.dialect(prefix)
            if dialect and (spec := dialect.build_op(mnemonic)):
                self._ops[name] = spec
        return self._ops.get(name)

    def custom_op(self, name: str) -> OpSpec | None:
        """The signature that the op's custom syntax fills in."""
        return self.op(name)

    def op_names(self, dialect: str) -> list[str]:
        found = self.dialect(dialect)
        return found.op_names if found else []

    def attribute(self, name: str) -> DefinitionSpec | None:
        prefix, _, mnemonic = name.partition(".")
        dialect = self.dialect(prefix)
        return dialect.attributes.get(mnemonic) if dialect else None

    def type(self, name: str) -> DefinitionSpec | None:
        prefix, _, mnemonic = name.partition(".")
        dialect = self.dialect(prefix)
        return dialect.types.get(mnemonic) if dialect else None


@cache
def catalog_of(release: str) -> Catalog:
    return Catalog(release)


def later_catalogs(release: str) -> Iterator[Catalog]:
    return (catalog_of(later) for later in numbered_releases() if later > release)


def catalogs_from(release: str) -> list[Catalog]:
    return [catalog_of(release), *later_catalogs(release)]
