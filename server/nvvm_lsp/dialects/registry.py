"""Finds the op families, and loads each on first use."""

from __future__ import annotations

import importlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from nvvm_lsp.dialects.family import Family, OpKnowledge
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.language import CustomDirective, LiteralSyntax, OpSyntax

_PACKAGE = "nvvm_lsp.dialects"
INDEX = Path(__file__).with_name("index.json")  # the modules that declare each name; `grammar/regenerate.py` writes it


def modules_in(package: str) -> Iterator[ModuleType]:
    """Imports every module of a package. It avoids `pkgutil`, which would import the slow `inspect`."""
    for member in sorted(Path(importlib.import_module(package).__path__[0]).glob("[a-z]*"), key=str):
        if member.suffix == ".py":
            yield importlib.import_module(f"{package}.{member.stem}")
        elif member.is_dir():
            yield from modules_in(f"{package}.{member.name}")


def _merged(modules: Iterable[ModuleType]) -> Family:
    merged = Family()
    for module in modules:
        for name, table in vars(module.family).items() if hasattr(module, "family") else ():
            if isinstance(table, dict):
                getattr(merged, name).update(table)
            elif name == "knowledge":
                merged.knowledge += table
    return merged


@cache
def _families(names: tuple[str, ...]) -> Family:
    return _merged(importlib.import_module(f"{_PACKAGE}.{name}") for name in names)


@cache
def _dialect(name: str) -> Family:
    return _merged(modules_in(f"{_PACKAGE}.{name}"))


class Registry:
    def __init__(self) -> None:
        self._index: dict[str, list[str]] = json.loads(INDEX.read_bytes())
        self._ops: dict[str, OpKnowledge] = {}

    def declaring(self, name: str) -> Family:
        """Merges the families that say anything about an op, attribute, type or `dialect.Directive`."""
        return _families(tuple(self._index.get(name, ())))

    def dialect(self, name: str) -> Family:
        """Merges all the families of a dialect. That is slow to load, so the checks avoid it."""
        return _dialect(name)

    def op(self, name: str) -> OpKnowledge | None:
        if name not in self._ops:
            self._ops |= {op.name: op for op in self.declaring(name).knowledge}
        return self._ops.get(name)

    def lacks_signature(self, op: str) -> bool:
        knowledge = self.op(op)
        return knowledge is not None and knowledge.lacks_signature

    def op_syntax(self, op: str) -> OpSyntax | None:
        knowledge = self.op(op)
        return knowledge.syntax if knowledge else None

    def type_inference(self, op: str) -> OpSyntax | None:
        knowledge = self.op(op)
        return knowledge.inference if knowledge else None

    def directive(self, dialect: str, name: str) -> CustomDirective | None:
        return self.declaring(f"{dialect}.{name}").directives.get(name)

    def literal_syntax(self, literal: str) -> LiteralSyntax | None:
        return self.declaring(literal).literal_syntaxes.get(literal)

    def literal_finding(self, literal: str, value: Any, span: Span) -> Finding | None:
        rule = self.declaring(literal).literal_rules.get(literal)
        return next(iter(rule(value, span)), None) if rule else None
