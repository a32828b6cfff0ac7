"""Finds the op families, and loads each dialect's on first use."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from nvvm_lsp.dialects.family import Family, OpKnowledge
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.language import CustomDirective, LiteralSyntax, OpSyntax

_PACKAGE = "nvvm_lsp.dialects"
_NOTHING = Family()


def _members(package: str) -> list[Path]:
    """Its modules and packages. `pkgutil` would import `inspect`, which is slow."""
    return sorted(Path(importlib.import_module(package).__path__[0]).glob("[a-z]*"), key=str)


def modules_in(package: str) -> Iterator[ModuleType]:
    for member in _members(package):
        if member.suffix == ".py":
            yield importlib.import_module(f"{package}.{member.stem}")
        elif member.is_dir():
            yield from modules_in(f"{package}.{member.name}")


class Registry:
    def __init__(self) -> None:
        self._unloaded = {member.name for member in _members(_PACKAGE) if member.is_dir()} - {"common"}
        self._dialects: dict[str, Family] = {}
        self._ops: dict[str, OpKnowledge] = {}

    def dialect_of(self, name: str) -> Family:
        """All the families of the dialect that an op, attribute or type belongs to, as one."""
        dialect = name.lstrip("!#").partition(".")[0]
        if dialect in self._unloaded:
            self._dialects[dialect] = self._load(dialect)
            self._unloaded.remove(dialect)
        return self._dialects.get(dialect, _NOTHING)

    def _load(self, dialect: str) -> Family:
        merged = Family()
        for module in modules_in(f"{_PACKAGE}.{dialect}"):
            for name, table in vars(getattr(module, "family", _NOTHING)).items():
                if isinstance(table, dict):
                    getattr(merged, name).update(table)
                else:
                    merged.knowledge += table
        for op in merged.knowledge:
            if self._ops.setdefault(op.name, op) is not op:
                raise ValueError(f"two families declare {op.name}")
        return merged

    def op(self, name: str) -> OpKnowledge | None:
        if name not in self._ops:
            self.dialect_of(name)
        return self._ops.get(name)

    def describes(self, op: str) -> bool:
        return self.op(op) is not None

    def op_syntax(self, op: str) -> OpSyntax | None:
        knowledge = self.op(op)
        return knowledge.syntax if knowledge else None

    def type_inference(self, op: str) -> OpSyntax | None:
        knowledge = self.op(op)
        return knowledge.inference if knowledge else None

    def directive(self, dialect: str, name: str) -> CustomDirective | None:
        return self.dialect_of(dialect).directives.get(name)

    def literal_syntax(self, literal: str) -> LiteralSyntax | None:
        return self.dialect_of(literal).literal_syntaxes.get(literal)

    def literal_finding(self, literal: str, value: Any, span: Span) -> Finding | None:
        rule = self.dialect_of(literal).literal_rules.get(literal)
        return next(iter(rule(value, span)), None) if rule else None
