"""Refuses device code whose module asks for an `index` of another width than the 64 bits that lowering gives it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nvvm_lsp.ir.attributes import Attribute, ForeignAttr
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import I64, INDEX, FunctionType, MemRefType, Type
from nvvm_lsp.lowering.rules import NO_LOWERING

_SPEC = "dlti.dl_spec"
_INDEX_ENTRY = re.compile(r"[<,]\s*index\s*[,=]\s*(0x[0-9A-Fa-f]{1,16}|\d{1,19})")
_ALIAS = re.compile(r"#[\w$-]+(?![\w$.<-])")


def unmet_index_widths(symbols: list[Operation]) -> Iterator[tuple[Operation, Finding]]:
    """One finding for each module that states such a width for code that depends on it."""
    widths: dict[Operation, int | None] = {}
    reported: set[Operation] = set()
    for symbol in symbols:
        for module in symbol.ancestors():
            if module not in widths:
                widths[module] = _stated_width(module)
            if (width := widths[module]) is None:
                continue
            if width != I64.width and module not in reported and any(map(_uses_index, symbol.walk())):
                reported.add(module)
                message = (
                    f"this makes `index` {width} bits wide, but nvvm-lsp lowers it and a memref's sizes to 64 bits; "
                    "remove the entry, or convert the code to the llvm dialect first"
                )
                yield module, NO_LOWERING.at(module.statement.span_of(_spec_name(module) or ""), message)
            break


def _spec_name(module: Operation) -> str | None:
    return next((name for name, value in module.statement.attributes.items() if _is_spec(value)), None)


def _is_spec(value: Attribute) -> bool:
    return isinstance(value, ForeignAttr) and str(value).startswith((f"#{_SPEC}", "#dlti<dl_spec"))


def _stated_width(module: Operation) -> int | None:
    name = _spec_name(module)
    if name is None:
        return None
    text = str(module.statement.attributes[name])
    if names := set(_ALIAS.findall(text)):  # the entries of another dialect's attribute are only text to us
        aliases = filter(None, map(module.section.aliases.get, names))
        values = {alias.name: str(alias.statement.attributes["value"]) for alias in aliases}
        text = _ALIAS.sub(lambda alias: values.get(alias[0], ""), text)
    entry = _INDEX_ENTRY.search(text)
    return int(entry[1], 16 if "x" in entry[1] else 10) if entry else None


def _uses_index(op: Operation) -> bool:
    statement = op.statement
    arguments = (type_ for region in op.regions for binding in region.arguments for type_ in binding.types)
    bound = (type_ for binding in statement.bindings for type_ in binding.types)
    return any(map(_depends_on_index, (*statement.operand_types, *statement.result_types, *arguments, *bound)))


def _depends_on_index(type_: Type) -> bool:
    if isinstance(type_, FunctionType):
        return any(map(_depends_on_index, type_.inputs + type_.results))
    return isinstance(type_, MemRefType) or element_of(type_) == INDEX
