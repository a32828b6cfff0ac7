"""Picks the functions and globals to lower."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.ir.attributes import ArrayAttr, Attribute, SymbolRef
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.wording import did_you_mean, nearest
from nvvm_lsp.lowering.rules import LoweringError


def device_symbols(section: Region) -> list[Operation]:
    """What the section's `gpu.module`s hold, or without one, all that it holds."""
    members = list(_members(section))
    modules = [op for op in members if op.name == "gpu.module"]
    return [op for module in modules for region in module.regions for op in _members(region)] if modules else members


def _members(region: Region) -> Iterator[Operation]:
    for op in region.operations:
        if op.name in ("builtin.module", "module"):
            for inner in op.regions:
                yield from _members(inner)
        else:
            yield op


def named(symbols: list[Operation], name: str) -> Operation:
    """`name` is `kernel`, or `module::kernel` where two modules have one of that name."""
    *module, function = name.replace("@", "").split("::")
    for op in symbols:
        holder = op.parent.statement.symbol_name if op.parent else None
        if op.statement.symbol_name == function and module in ([], [holder]):
            return op
    suggestion, _ = nearest(function, filter(None, (op.statement.symbol_name for op in symbols)))
    raise LoweringError(f"the device code has no function `{name}`{did_you_mean(suggestion)}")


def needed_by(root: Operation, symbols: list[Operation]) -> list[Operation]:
    """The root and all that it refers to, however indirectly, in their order among `symbols`."""
    needed, pending = {root}, [root]
    while pending:
        for op in pending.pop().walk():
            for reference in (found for value in op.statement.attributes.values() for found in _references(value)):
                if (symbol := op.resolve(reference)) and symbol not in needed:
                    needed.add(symbol)
                    pending.append(symbol)
    return [symbol for symbol in symbols if symbol in needed]


def _references(value: Attribute) -> Iterator[SymbolRef]:
    if isinstance(value, SymbolRef):
        yield value
    elif isinstance(value, ArrayAttr):
        for item in value.items:
            yield from _references(item)
