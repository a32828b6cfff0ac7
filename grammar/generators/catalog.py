"""Writes nvvm_grammar/catalog/<release>/<dialect>.json from an installed MLIR's TableGen files."""

from __future__ import annotations

import sys
from pathlib import Path

from catalog_generator.definitions import definition_facts
from catalog_generator.ops import op_facts
from catalog_generator.records import Json, NotUnderstoodError, Records
from generators.json_layout import in_sections
from nvvm_grammar import FOLDER

CATALOG = FOLDER / "catalog"
OVERLAYS = FOLDER.parent / "overlays"
OLDER_MLIR = FOLDER.parents[1] / ".older-mlir"  # where `.ci/run` installs the older releases
SOURCES = {
    "affine": ["Dialect/Affine/IR/AffineOps.td"],
    "arith": ["Dialect/Arith/IR/ArithOps.td"],
    "builtin": ["IR/BuiltinOps.td"],
    "cf": ["Dialect/ControlFlow/IR/ControlFlowOps.td"],
    "func": ["Dialect/Func/IR/FuncOps.td"],
    "gpu": ["Dialect/GPU/IR/GPUOps.td"],
    "index": ["Dialect/Index/IR/IndexOps.td"],
    "llvm": ["Dialect/LLVMIR/LLVMOps.td", "Dialect/LLVMIR/LLVMIntrinsicOps.td", "Dialect/LLVMIR/LLVMTypes.td"],
    "math": ["Dialect/Math/IR/MathOps.td"],
    "memref": ["Dialect/MemRef/IR/MemRefOps.td"],
    "nvgpu": ["Dialect/NVGPU/IR/NVGPUOps.td"],
    "nvvm": ["Dialect/LLVMIR/NVVMOps.td"],
    "scf": ["Dialect/SCF/IR/SCFOps.td"],
    "ub": ["Dialect/UB/IR/UBOps.td"],
    "vector": ["Dialect/Vector/IR/VectorOps.td"],
}
EARLIER_NAMES = {"Dialect/NVGPU/IR/NVGPUOps.td": "Dialect/NVGPU/IR/NVGPU.td"}
# In these, a constraint that we cannot translate would be a silent hole in the checks.
STRICT = ("nvvm", "nvgpu")


def dialect_facts(dialect: str, tblgen: str, include: Path) -> dict[str, Json]:
    facts: dict[str, Json] = {"enums": {}, "attributes": {}, "types": {}, "ops": {}}
    for file in SOURCES[dialect]:
        records = Records(tblgen, include, file if (include / "mlir" / file).exists() else EARLIER_NAMES[file])
        for section, kind in (("attributes", "AttrDef"), ("types", "TypeDef")):
            for definition in records.instances(kind):
                if definition["mnemonic"] and records[definition["dialect"]]["name"] == dialect != "builtin":
                    found = definition_facts(records, definition, facts["enums"])
                    facts[section].setdefault(definition["mnemonic"], found)  # the first file sees the most enums
        for op in records.instances("Op"):
            if records[op["opDialect"]]["name"] == dialect:
                try:
                    facts["ops"][op["opName"]] = op_facts(records, op, facts["enums"], strict=dialect in STRICT)
                except NotUnderstoodError as error:
                    raise SystemExit(f"{dialect}.{op['opName']}: no translation for `{error}`") from error
    return facts


def texts() -> dict[Path, str]:
    """For each release that has a folder in the catalog and no overlay. One that is not installed is left as it is."""
    found = {}
    for folder in sorted(CATALOG.glob("[0-9]*")):
        if (OVERLAYS / folder.name).exists():
            continue
        homes = (OLDER_MLIR / folder.name, Path(f"/usr/lib/llvm-{folder.name}"))
        home = next((home for home in homes if (home / "include/mlir").is_dir()), None)
        if home is None:
            print(
                f"left out the catalog of MLIR {folder.name}, which is in neither {homes[0]} nor {homes[1]}",
                file=sys.stderr,
            )
            continue
        for dialect in SOURCES:
            facts = dialect_facts(dialect, str(home / "bin/llvm-tblgen"), home / "include")
            found[folder / f"{dialect}.json"] = in_sections(facts)
    return found
