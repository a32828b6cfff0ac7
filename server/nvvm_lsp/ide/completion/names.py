"""Completes the names of values, blocks and symbols."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cache

from nvvm_lsp.catalog.constraints import satisfies
from nvvm_lsp.catalog.specs import ValueSpec
from nvvm_lsp.ide.completion.items import BEST, UNLIKELY, USUAL, Completion, Place
from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.operations import Region
from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.ir.types import UNKNOWN, Type
from nvvm_lsp.queries.partial_statement import A_BLOCK, A_VALUE, OPERANDS, item_before

_MOST_VALUES = 2000  # the nearest ones; typing more of a name reaches the rest


def _in_scope(region: Region, offset: int) -> Iterator[tuple[str, tuple[Type, ...]]]:
    """The values that are computed on every path to the offset, the nearest first."""
    while True:
        here, limit = item_before(region, offset - 1), offset - region.start
        for name, (owner, binding, argument_of) in reversed(region.definitions.items()):
            is_above = owner is region.owner or owner.offset + owner.length <= limit
            if is_above and (here is None or region.dominators.dominates(argument_of or owner.block, here.block)):
                yield name, binding.types
        owner_op = region.owner
        if owner_op is None or "isolated" in owner_op.statement.traits:
            return
        if owner_op.statement.kind is Kind.OPAQUE:
            yield from ((name, (UNKNOWN,)) for name in owner_op.names[len(owner_op.statement.bindings) :])
        region = owner_op.region


def _wanted_operand(place: Place) -> tuple[ValueSpec | None, Type | None]:
    """The operand that is being written, and the type that earlier operands fix for it."""
    so_far, parts, wanted = place.so_far, place.so_far.parts, place.so_far.wants(A_VALUE)
    if parts is None or wanted is None:
        return None, None
    name, operands = wanted.part, parts.spec.operands
    if name == OPERANDS:  # one list for all, of which the finished ones are not handed over yet
        position = len(parts.names) - len(parts.result_names)
        name = next(itertools.islice(operands, min(position, len(operands) - 1), None), "") if operands else ""
    alike = [other for kind, *names in parts.spec.relations if kind == "same-type" and name in names for other in names]
    return operands.get(name), next(iter(so_far.operand_types(*alike) if alike else ()), None)


def values(place: Place) -> Iterator[Completion]:
    so_far = place.so_far
    if not (so_far.wants(A_VALUE) and not so_far.starts_op) and not place.word.startswith("%"):
        return
    spec, fixed = _wanted_operand(place)
    own = (
        {so_far.statement.names[binding.hole] for binding in so_far.statement.statement.bindings}
        if so_far.statement
        else set()
    )

    @cache
    def rank(type_: Type) -> int:
        if spec is None or type_ is UNKNOWN:
            return USUAL
        return BEST if satisfies(type_, spec.constraint) and fixed in (None, UNKNOWN, type_) else UNLIKELY

    matching = (one for one in _in_scope(so_far.region, so_far.offset) if one[0] not in own and place.matches(one[0]))
    for name, types in itertools.islice(matching, _MOST_VALUES):
        for number, type_ in enumerate(types):
            label = name if len(types) == 1 else f"{name}#{number}"
            yield Completion(label, "value", detail="" if type_ is UNKNOWN else str(type_), rank=rank(type_))


def blocks(place: Place) -> Iterator[Completion]:
    region = place.so_far.region
    for label, block in region.labels.items() if place.so_far.wants(A_BLOCK) or place.word.startswith("^") else ():
        if block is not region.blocks[0]:
            yield Completion(label, "block", detail=", ".join(f"{a.name}: {a.type}" for a in block.arguments))


def symbols(place: Place) -> Iterator[Completion]:
    so_far, parts = place.so_far, place.so_far.parts
    open_part = parts.part if parts and so_far.expected and parts.part not in parts.attributes else ""
    attribute = parts.spec.attributes.get(open_part) if parts else None
    refers = attribute is not None and "symbol" in str(attribute.constraint)
    if open_part == "sym_name" or not (refers or place.word.startswith("@")):
        return
    table = so_far.statement.symbol_table() if so_far.statement else so_far.region
    for name, symbol in table.symbols.items():
        nested = symbol.regions[0].symbols if symbol.name == "gpu.module" and symbol.regions else {}
        for path, op in [((name,), symbol), *(((name, inner), one) for inner, one in nested.items())]:
            type_ = op.statement.attributes.get("function_type")
            if place.matches(label := str(SymbolRef(path))):
                yield Completion(label, "symbol", detail=str(type_ or op.name))
