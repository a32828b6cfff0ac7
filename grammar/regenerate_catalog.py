"""Writes nvvm_grammar/catalog/<release>/<dialect>.json from an installed MLIR's TableGen files."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from catalog_generator.definitions import definition_facts
from catalog_generator.ops import op_facts
from catalog_generator.records import Json, NotUnderstoodError, Records
from generated_files import CHECK_HELP, in_sections, write_or_check

CATALOG = Path(__file__).parent / "nvvm_grammar" / "catalog"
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default="22")
    parser.add_argument("--tblgen", help="default: llvm-tblgen-RELEASE")
    parser.add_argument("--include", type=Path, help="default: /usr/lib/llvm-RELEASE/include")
    parser.add_argument("--check", action="store_true", help=CHECK_HELP)
    arguments = parser.parse_args()
    tblgen = arguments.tblgen or f"llvm-tblgen-{arguments.release}"
    include = arguments.include or Path(f"/usr/lib/llvm-{arguments.release}/include")
    folder = CATALOG / arguments.release
    texts = {folder / f"{dialect}.json": in_sections(dialect_facts(dialect, tblgen, include)) for dialect in SOURCES}
    return write_or_check(texts, __file__, check=arguments.check)


if __name__ == "__main__":
    sys.exit(main())
