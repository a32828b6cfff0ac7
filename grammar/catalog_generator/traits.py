"""An op's traits: structural ones by name, and those that relate its types as `relations`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from catalog_generator.records import Json, NotUnderstoodError, Record, Records, is_a, plain

_STRUCTURAL = {
    "AffineScope": "affine-scope",
    "AttrSizedOperandSegments": "operand-segments",
    "AttrSizedResultSegments": "result-segments",
    "AutomaticAllocationScope": "allocation-scope",
    "ConstantLike": "constant",
    "Elementwise": "elementwise",
    "FunctionOpInterface::Trait": "function",
    "HasOnlyGraphRegion": "graph",
    "IsIsolatedFromAbove": "isolated",
    "IsTerminator": "terminator",
    "NoRegionArguments": "no-region-arguments",
    "NoTerminator": "no-terminator",
    "SingleBlock": "single-block",
    "SymbolOpInterface::Trait": "symbol",
    "SymbolTable": "symbol-table",
}
# What must be alike, and whether the results count too.
_ALIKE = {
    "SameOperandsAndResultType": ("same-type", True),
    "SameOperandsAndResultShape": ("same-shape", True),
    "SameOperandsAndResultElementType": ("same-element", True),
    "SameTypeOperands": ("same-type", False),
    "SameOperandsShape": ("same-shape", False),
    "SameOperandsElementType": ("same-element", False),
}
_ALL_MATCH = {"AllTypesMatch": "same-type", "AllElementTypesMatch": "same-element", "AllRanksMatch": "same-rank"}
_DERIVATIONS = {
    r"^(?:cast<Type>\(\$_self\)|\$_self)$": "identity",
    r"getI1SameShape": "boolean",
    r"getInputs\(\)$": "inputs",
    r"getResults\(\)$": "results",
    r"getElementType\(\)$|^LLVM::getVectorElementType": "element",
    r"^SmallVector<Type>\(.*getNumElements": "spread",
    r"getValAndBoolStructType": "with-flag",
    r"getDimSize\(lastDim\) / 2": "halved",
    r"getDimSize\(lastDim\) \* 2": "doubled",
}
# Upstream states these as bare C++; their family modules check them.
_CHECKED_BY_HAND = ("InputAddressIsCombinationOf",)


def flattened(records: Records, references: list[Record]) -> Iterator[Record]:
    for trait in (records[reference] for reference in references):
        yield from flattened(records, trait["traits"]) if is_a(trait, "TraitList") else [trait]


def trait_facts(records: Records, op: Record, operands: list[str], results: list[str], *, strict: bool) -> Json:
    names: set[str] = set()
    facts: Json = {}
    relations: list[list[Any]] = []
    for trait in flattened(records, op["traits"]):
        native = trait.get("trait") or ""
        if native in _STRUCTURAL:
            names.add(_STRUCTURAL[native])
        elif native in _ALIKE:
            kind, with_results = _ALIKE[native]
            relations.append([kind, *operands, *(results if with_results else [])])
        elif match := re.fullmatch(r"HasParent<(.+)>::Impl", native):
            facts["parents"] = [_op_name(records, op, name) for name in match[1].split(", ")]
        elif match := re.fullmatch(r"SingleBlockImplicitTerminator<(.+)>::Impl", native):
            facts["terminator"] = _op_name(records, op, match[1])
        elif match := re.fullmatch(r"NVVMRequiresSM(a?)<([\d,]+)>::Impl", native):
            facts["exact_sm" if match[1] else "min_sm"] = [int(number) for number in match[2].split(",")]
        elif is_a(trait, "PredOpTrait"):
            try:
                relations += _relations(records, trait, operands, results)
            except NotUnderstoodError:
                if strict and not is_a(trait, *_CHECKED_BY_HAND):
                    raise
    unique = [relation for index, relation in enumerate(relations) if relation not in relations[:index]]
    return {"traits": sorted(names), "relations": unique, **facts}


def _op_name(records: Records, neighbour: Record, cpp_class: str) -> str:
    name = cpp_class.rpartition("::")[2]
    for op in records.instances("Op"):
        if op["opDialect"] == neighbour["opDialect"] and name in (op["!name"], op["!name"].partition("_")[2]):
            return f"{records[op['opDialect']]['name']}.{op['opName']}"
    raise NotUnderstoodError(cpp_class)


def _relations(records: Records, trait: Record, operands: list[str], results: list[str]) -> list[list[Any]]:
    for base, kind in _ALL_MATCH.items():
        if is_a(trait, base):
            return [[kind, *trait["values"]]]
    if is_a(trait, "TypesMatchWith"):
        for pattern, derivation in _DERIVATIONS.items():
            if re.search(pattern, plain(trait["transformer"])):
                return [[derivation, trait["lhs"], trait["rhs"]]]
    if is_a(trait, "ShapedTypeMatchesElementCountAndTypes"):
        return [["spread", trait["shaped"], trait["elements"]]]
    cpp = " ".join(_leaves(records, records[trait["predicate"]]))
    value = r"\$_op\.get(Operand|Result)\((\d+)\)"
    sides = {"Operand": operands, "Result": results}
    for kind, part in (("same-element", rf"getElementTypeOrSelf\({value}\)"), ("same-type", rf"{value}\.getType\(\)")):
        if match := re.search(f"{part} == {part}", cpp):
            return [[kind, sides[match[1]][int(match[2])], sides[match[3]][int(match[4])]]]
    raise NotUnderstoodError(cpp)


def _leaves(records: Records, predicate: Record) -> Iterator[str]:
    if is_a(predicate, "CPred"):
        yield plain(predicate["predExpr"])[1:-1]
    for child in predicate.get("children", []):
        yield from _leaves(records, records[child])
