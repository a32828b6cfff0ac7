"""Picks what to lower: functions, globals, and launches whose bodies become kernels. All are called symbols here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nvvm_lsp.checks.function import functions_in, is_entry
from nvvm_lsp.dialects.compilers import holds_device_code
from nvvm_lsp.ir.attributes import ArrayAttr, Attribute, SymbolRef
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.ir.wording import did_you_mean, nearest
from nvvm_lsp.lowering.outlining import LAUNCH, kernel_names, uses_of
from nvvm_lsp.lowering.rules import LoweringError

MODULES = ("builtin.module", "module", "gpu.module")


def symbol_names(symbols: list[Operation]) -> dict[Operation, str]:
    """The names of the symbols that have one, in the same order."""
    launched = kernel_names(symbol for symbol in symbols if symbol.name == LAUNCH)
    names = {symbol: launched.get(symbol, symbol.statement.symbol_name) for symbol in symbols}
    return {symbol: name for symbol, name in names.items() if name is not None}


def device_symbols(section: Region) -> list[Operation]:
    """What the section's device modules hold, and its launches with what they use. With neither, all that it holds."""
    marked = list(_device_parts(section))
    if not marked:
        return _without_foreign_ops(section)
    launches = [op for op in marked if op.name == LAUNCH]
    held = [op for module in marked if module.name != LAUNCH for region in module.regions for op in _members(region)]
    if launches == marked:
        launches += [op for op in _members(section) if "nvvm.kernel" in op.statement.attributes]
    return _in_order({*held, *_reached_from(launches)})


def _device_parts(region: Region) -> Iterator[Operation]:
    is_on_device = region.owner is not None and holds_device_code(region.owner)
    for op in region.operations:
        if op.name in ("gpu.module", LAUNCH) or (is_on_device and op.name in MODULES):
            yield op
        else:
            for inner in op.regions:
                yield from _device_parts(inner)


def _without_foreign_ops(section: Region) -> list[Operation]:
    """Ops of unknown dialects give way to the kernels beside or inside them. Where there is none, they stay to fail."""
    members = list(_members(section))
    foreign = set(filter(_is_foreign, members))
    kernels = [op for op in functions_in(members) if is_entry(op)] if foreign else []
    return _in_order({*members} - foreign | _reached_from(kernels)) if kernels else members


def _is_foreign(op: Operation) -> bool:
    """A broken op, whose error must stop the lowering, is not."""
    return op.statement.kind is not Kind.KNOWN and not op.statement.findings


def _members(region: Region) -> Iterator[Operation]:
    for op in region.operations:
        if op.name in MODULES:
            for inner in op.regions:
                yield from _members(inner)
        else:
            yield op


def _in_order(symbols: Iterable[Operation]) -> list[Operation]:
    return sorted(symbols, key=lambda symbol: symbol.start)


def named(symbols: list[Operation], name: str) -> list[Operation]:
    """`name` is `kernel`, or `module::kernel`. A module or a host function stands for the device code in it."""
    *module, function = name.replace("@", "").split("::")
    names = symbol_names(symbols)
    matches = [op for op in names if names[op] == function and module in ([], holder_names(op)[:1])]
    definitions = [op for op in matches if any(region.blocks for region in op.regions)] or matches
    if len(definitions) > 1 and len({tuple(holder_names(op)[:1]) for op in definitions}) > 1:
        example = "::".join([*next(filter(None, map(holder_names, definitions)))[:1], function])
        raise LoweringError(f"several modules have a function `{function}`; name one, as in `{example}`")
    if roots := definitions[:1] or [op for op in symbols if not module and function in holder_names(op)]:
        return _needed_by(roots, symbols)
    suggestion = nearest(function, names.values()).word
    raise LoweringError(f"the device code has no function `{name}`{did_you_mean(suggestion)}")


def holder_names(op: Operation) -> list[str]:
    """The names of the symbols around it, from the nearest on."""
    return [name for outer in op.ancestors() if (name := outer.statement.symbol_name) is not None]


def launched_or_itself(op: Operation) -> Operation:
    """For a cursor, a `gpu.launch_func` stands for its kernel."""
    reference = op.statement.find("kernel", SymbolRef) if op.name == "gpu.launch_func" else None
    return (op.resolve(reference) if reference else None) or op


def around(symbols: list[Operation], op: Operation) -> list[Operation]:
    """What to lower for a cursor in `op`: the kernel that it is in or launches, or the nearest device code."""
    op = launched_or_itself(op)
    for outer in (op, *op.ancestors()):
        roots = [symbol for symbol in symbols if symbol is outer or outer in symbol.ancestors()]
        if any(region.blocks for root in roots for region in root.regions):
            return _needed_by(roots, symbols)
    return symbols


def _needed_by(roots: list[Operation], symbols: list[Operation]) -> list[Operation]:
    needed = _reached_from(roots)
    return [symbol for symbol in symbols if symbol in needed]


def _reached_from(roots: list[Operation]) -> set[Operation]:
    """The roots and all that they refer to, however indirectly."""
    reached, pending = set(roots), list(roots)
    while pending:
        for op in _code_of(pending.pop()):
            for reference in (found for value in op.statement.attributes.values() for found in _references(value)):
                symbol = op.resolve(SymbolRef(reference.path[:1]))
                if symbol and symbol not in reached and symbol.name not in MODULES:
                    reached.add(symbol)
                    pending.append(symbol)
    return reached


def _code_of(symbol: Operation) -> Iterable[Operation]:
    if symbol.name != LAUNCH:
        return symbol.walk()
    # The launch's own attributes name the kernel that is made of it, and nothing that it uses.
    return [*uses_of(symbol).sunk, *(op for region in symbol.regions for op in region.walk())]


def _references(value: Attribute) -> Iterator[SymbolRef]:
    if isinstance(value, SymbolRef):
        yield value
    elif isinstance(value, ArrayAttr):
        for item in value.items:
            yield from _references(item)
