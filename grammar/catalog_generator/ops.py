"""An op's signature and assembly format."""

from __future__ import annotations

import re

from catalog_generator import constraints
from catalog_generator.definitions import case_of_symbol, enum_facts, enum_of_definition
from catalog_generator.records import Json, NotUnderstoodError, Record, Records, cpp_class, is_a, plain
from catalog_generator.traits import trait_facts


def op_facts(records: Records, op: Record, enums: dict[str, Json], *, strict: bool) -> Json:
    operands, attributes = [], []
    for name, record in records.arguments(op["arguments"]):
        if is_a(record, "Property"):
            attributes.append(_property(records, name, record, enums))
        elif is_a(record, "Attr"):
            attributes.append(_attribute(records, name, record, enums, strict=strict))
        else:
            operands.append(_value(records, name, record, strict=strict))
    results = [_value(records, name, record, strict=strict) for name, record in records.arguments(op["results"])]
    facts = {
        "operands": operands,
        "results": results,
        "attributes": attributes,
        "regions": [_region(records, name, record) for name, record in records.arguments(op["regions"])],
        "successors": [
            {"name": name, **({"variadic": True} if is_a(record, "VariadicSuccessor") else {})}
            for name, record in records.arguments(op["successors"])
        ],
        "format": " ".join((op["assemblyFormat"] or "").split()),
        "hand_written": bool(op["hasCustomAssemblyFormat"]) and not op["assemblyFormat"],
        **trait_facts(records, op, [o["name"] for o in operands], [r["name"] for r in results], strict=strict),
        **_intrinsic(op),
    }
    return {key: value for key, value in facts.items() if value}


def _value(records: Records, name: str, record: Record, *, strict: bool) -> Json:
    facts: Json = {"name": name}
    if is_a(record, "Optional", "Variadic"):
        facts["arity"] = "optional" if is_a(record, "Optional") else "variadic"
        if is_a(record, "VariadicOfVariadic"):
            facts["segments"] = record["segmentAttrName"]
        record = records[record["baseType"]]
    facts["constraint"] = constraints.translate(records, records[record["predicate"]], strict=strict)
    if record.get("builderCall"):
        facts["type"] = constraints.built_type(records, record["builderCall"])
    if definition := records.definition(cpp_class(record)):
        facts["definition"] = records.qualified_name(definition)
    elif plain(cpp_class(record)) == "LLVM::LLVMPointerType":  # not every file sees its definition
        facts["definition"] = "llvm.ptr"
    return facts


def _attribute(records: Records, name: str, record: Record, enums: dict[str, Json], *, strict: bool) -> Json:
    facts: Json = {"name": name}
    base = record
    while base.get("baseAttr"):
        base = records[base["baseAttr"]]
    enum = None
    if is_a(base, "EnumAttrInfo"):  # stored as a plain integer
        enum = base
        stored = constraints.built_type(records, records[records[base["baseAttrClass"]]["valueType"]]["builderCall"])
        facts["constraint"] = ["all", ["kind", "integer-attr"], ["typed", ["type", stored]]]
    else:
        facts["constraint"] = constraints.translate(records, records[record["predicate"]], strict=strict)
        if definition := records.definition(base["storageType"] or ""):
            facts["definition"] = records.qualified_name(definition)
            enum = enum_of_definition(records, definition)
    if enum:
        enums[enum["className"]] = enum_facts(records, enum)
        facts["enum"] = enum["className"]
    is_map = facts["constraint"] == ["kind", "affine-map"]  # its `valueType` is that of its results
    call = records[base["valueType"]].get("builderCall") if base.get("valueType") and not is_map else None
    if call and "NoneType" not in call:
        facts["type"] = constraints.built_type(records, call)
    if record["isOptional"] or record["defaultValue"]:
        facts["optional"] = True
    if record["defaultValue"] and not is_a(base, "UnitAttr") and plain(base["storageType"]) != "UnitAttr":
        facts |= _default(records, record["defaultValue"], enum, strict=strict)
    return facts


def _default(records: Records, cpp: str, enum: Record | None, *, strict: bool) -> Json:
    if enum and (case := case_of_symbol(records, enum, cpp)) is not None:
        return {"default": case}
    if re.fullmatch(r"\d+|true|false", cpp):
        return {"default": int(cpp) if cpp.isdigit() else cpp == "true"}
    if strict:
        raise NotUnderstoodError(f"default value {cpp}")
    return {}


def _property(records: Records, name: str, record: Record, enums: dict[str, Json]) -> Json:
    facts: Json = {"name": name, "constraint": ["kind", "unit"], "optional": True}
    if "enum" not in record and plain(record["storageType"]) != "bool":  # an enum, before MLIR 21 said which
        facts["constraint"] = constraints.ANYTHING
    elif "enum" not in record:
        facts["type"] = "i1"  # the generic form prints it as a boolean
    if "enum" in record:
        enum = records[record["enum"]]
        enums[enum["className"]] = enum_facts(records, enum)
        facts |= {"constraint": ["kind", "integer-attr"], "enum": enum["className"]}
        if "mnemonic" in record:
            facts["keyword"] = record["mnemonic"]
    return facts


def _region(records: Records, name: str, record: Record) -> Json:
    facts: Json = {"name": name}
    if is_a(record, "VariadicRegion"):
        facts["variadic"] = True
        record = records[record["region"]] if "region" in record else record
    if is_a(record, "SizedRegion", "MinSizedRegion", "MaxSizedRegion"):
        blocks = int(re.findall(r"\d+", records[record["predicate"]]["predExpr"])[-1])
        facts |= {} if is_a(record, "MaxSizedRegion") else {"min_blocks": blocks}
        facts |= {} if is_a(record, "MinSizedRegion") else {"max_blocks": blocks}
    return facts


def _intrinsic(op: Record) -> Json:
    """The LLVM intrinsic that the op stands for, and which of its arguments are attributes."""
    if not op.get("llvmEnumName"):
        return {}
    positions = re.findall(r"\d+", op.get("immArgPositionsCpp", ""))
    names = re.findall(r'"(\w+)"', op.get("immArgAttrNamesCpp", ""))
    return {
        "intrinsic": "llvm." + op["llvmEnumName"].replace("_", "."),
        "immediates": [[int(position), name] for position, name in zip(positions, names, strict=True)],
    }
