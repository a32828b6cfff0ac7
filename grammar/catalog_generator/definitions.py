"""Enums, and the attributes and types that a dialect defines."""

from __future__ import annotations

import re

from catalog_generator.records import Json, Record, Records, is_a, plain

_INTEGERS = re.compile(r"int|unsigned(?: int)?|u?int\d+_t|std::optional<u?int\d+_t>")


def enum_facts(records: Records, enum: Record) -> Json:
    cases = [records[case] for case in enum["enumerants"]]
    facts: Json = {"name": enum["className"], "cases": {case["str"]: case["value"] for case in cases}}
    if is_a(enum, "BitEnumBase", "BitEnumAttr"):
        facts["separator"] = enum["separator"].strip()
    return facts


def case_of_symbol(records: Records, enum: Record, cpp: str) -> str | None:
    symbol = cpp.rpartition("::")[2]
    return next((records[case]["str"] for case in enum["enumerants"] if records[case]["symbol"] == symbol), None)


def enum_of_definition(records: Records, definition: Record) -> Record | None:
    """The enum that an attribute wraps, if it holds nothing else."""
    if "enum" in definition:
        return records[definition["enum"]]
    parameters = definition["parameters"]["args"]
    return records.enum(_cpp_type(records, parameters[0][0])) if len(parameters) == 1 else None


def definition_facts(records: Records, definition: Record, enums: dict[str, Json]) -> Json:
    """Without a `format` but with parameters, the body has hand-written syntax."""
    facts: Json = {}
    if parameters := definition["parameters"]["args"]:
        facts["parameters"] = [_parameter(records, definition, name, source, enums) for source, name in parameters]
    if definition["assemblyFormat"] and "custom<" not in definition["assemblyFormat"]:
        facts["format"] = " ".join(definition["assemblyFormat"].split())
    return facts


def _cpp_type(records: Records, source: Record | str) -> str:
    return plain(source if isinstance(source, str) else records[source]["cppType"])


def _parameter(records: Records, definition: Record, name: str, source: Record | str, enums: dict[str, Json]) -> Json:
    cpp = _cpp_type(records, source)
    record = {} if isinstance(source, str) else records[source]
    facts: Json = {"name": name}
    if enum := records[definition["enum"]] if "enum" in definition else records.enum(cpp):
        enums[enum["className"]] = enum_facts(records, enum)
        facts |= {"kind": "enum", "enum": enum["className"]}
    elif record.get("parser") or cpp.startswith("ArrayRef"):
        facts["kind"] = "raw"
    elif _INTEGERS.fullmatch(cpp):
        facts["kind"] = "integer"
    elif cpp in ("bool", "StringRef"):
        facts["kind"] = "bool" if cpp == "bool" else "string"
    elif cpp.endswith("Type"):
        facts["kind"] = "type"
        if cpp in ("MemRefType", "VectorType"):
            facts["constraint"] = ["kind", cpp.removesuffix("Type").lower()]
    elif cpp.endswith(("Attr", "Attribute")):
        facts["kind"] = "attribute"
        if nested := records.definition(cpp, records[definition["dialect"]]["cppNamespace"]):
            facts["definition"] = records.qualified_name(nested)
        elif kind := {"DictionaryAttr": "dictionary", "ArrayAttr": "array-attr", "StringAttr": "string"}.get(cpp):
            facts["constraint"] = ["kind", kind]
    else:
        facts["kind"] = "raw"
    if default := record.get("defaultValue"):
        facts["optional"] = True
        if literal := re.fullmatch(r'(\d+)|"(.*)"|(true|false)', default):
            facts["default"] = int(literal[1]) if literal[1] else literal[3] == "true" if literal[3] else literal[2]
    return facts
