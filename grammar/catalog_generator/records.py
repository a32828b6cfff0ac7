"""Access to the records that `llvm-tblgen --dump-json` prints."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Json = dict[str, Any]


class NotUnderstoodError(Exception):
    """A definition uses C++ that the generator has no translation for."""


def plain(cpp: str) -> str:
    """C++ text without layout and without the namespaces that definitions spell inconsistently."""
    return re.sub(r"(?<![\w:])(?:::)?(?:mlir|llvm)::|(?<![\w:])::", "", " ".join(cpp.split()))


def is_a(record: Record, *classes: str) -> bool:
    return any(name in record["!superclasses"] for name in classes)


def cpp_class(constraint: Record) -> str:
    return str(constraint.get("cppType") or constraint["cppClassName"])  # the field's name in MLIR 19


class Records:
    def __init__(self, tblgen: str, include: Path, file: str) -> None:
        path = include / "mlir" / file
        dump = subprocess.check_output([tblgen, "--dump-json", "-I", str(include), "-I", str(path.parent), str(path)])
        self._records: dict[str, Record] = json.loads(dump)

    def __getitem__(self, reference: Record) -> Record:
        return self._records[reference["def"]]

    def instances(self, kind: str) -> list[Record]:
        return [self._records[name] for name in self._records["!instanceof"].get(kind, [])]

    def arguments(self, dag: Record) -> Iterator[tuple[str, Record]]:
        """The named entries of an `ins`, `outs`, `region` or `successor` list, without their decorators."""
        for position, (reference, name) in enumerate(dag["args"]):
            record = self[reference]
            yield name or f"_{position}", self[record["constraint"]] if is_a(record, "OpVariable") else record

    def qualified_name(self, definition: Record) -> str:
        return f"{self[definition['dialect']]['name']}.{definition['mnemonic']}"

    @cached_property
    def _definitions(self) -> dict[str, Record]:
        found = self.instances("AttrDef") + self.instances("TypeDef")
        return {plain(d["cppType"]): d for d in found if d["mnemonic"] and self[d["dialect"]]["name"] != "builtin"}

    def definition(self, cpp_type: str, namespace: str = "") -> Record | None:
        """The dialect attribute or type whose C++ class this is."""
        name = plain(cpp_type)
        return self._definitions.get(name) or self._definitions.get(f"{plain(namespace)}::{name}")

    def enum(self, cpp_type: str) -> Record | None:
        name = plain(cpp_type)
        enums = self.instances("EnumInfo") or self.instances("EnumAttrInfo")  # the class's name before MLIR 21
        return next((e for e in enums if f"::{plain(e['cppNamespace'])}::{e['className']}".endswith(f"::{name}")), None)
