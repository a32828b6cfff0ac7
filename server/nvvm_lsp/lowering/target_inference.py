"""Settles the chip and PTX version: what the user chose, and for the rest the oldest that has every op."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.catalog.chips import ANY_CHIP, CHIPS, Requirement, Target, ptx_text
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.dialects.compilers import compiled_for
from nvvm_lsp.dialects.gpu.ids import CLUSTERS, known_sizes
from nvvm_lsp.dialects.llvm.memory import stack_requirement
from nvvm_lsp.dialects.nvvm.kernels import launch_requirement
from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir.findings import Finding, Related
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.wording import one_of
from nvvm_lsp.lowering.rules import NO_TARGET, LoweringError


class Settled(NamedTuple):
    chip: str
    ptx: int
    inferred: bool  # whether the ops, and not the user, chose the chip


class NoCommonChipError(Exception):
    def __init__(self, op: Operation, finding: Finding) -> None:
        self.op, self.finding = op, finding


def settle(symbols: list[Operation], choice: TargetChoice, registry: Registry) -> Settled:
    targets = [choice.at(symbol)[0] for symbol in symbols]
    chips = list(dict.fromkeys(target.chip for target in targets if target.chip))
    if len(chips) > 1:
        raise LoweringError(f"the modules are for {one_of(chips, 'and')}; choose one function, or one target for all")
    chosen = Target(next(iter(chips), None), max((target.ptx for target in targets if target.ptx), default=None))
    needs = requirement_of(symbols, registry)
    for symbol in symbols:
        needs &= stack_requirement(symbol)
    for symbol in symbols:  # as far as the chosen target allows, since LLVM would drop a launch attribute silently
        wished = needs & launch_requirement(symbol.statement) if symbol.statement.is_valid else needs
        wished &= CLUSTERS if known_sizes(symbol, "cluster") else ANY_CHIP
        if chosen.chip in wished.chips if chosen.chip else wished.oldest_chip(chosen.ptx):
            needs = wished
    chip = chosen.chip or needs.oldest_chip(chosen.ptx) or needs.oldest_chip()
    assert chip is not None
    if chip not in needs.chips:
        raise LoweringError(f"the target is {chip}, but the device code needs {needs.describe_chips()}")
    if chosen.ptx and chosen.ptx < CHIPS[chip]:
        raise LoweringError(f"{chip} needs PTX {ptx_text(CHIPS[chip])}, but the version is {ptx_text(chosen.ptx)}")
    named = [target.ptx or 0 for target in map(compiled_for, symbols) if target.chip == chip]
    return Settled(chip, chosen.ptx or max(CHIPS[chip], needs.ptx_on(chip), *named), chosen.chip is None)


def requirement_of(symbols: list[Operation], registry: Registry) -> Requirement:
    needs = ANY_CHIP
    narrowed_by: Operation | None = None
    for op in (op for symbol in symbols for op in symbol.walk() if op.statement.is_valid):
        knowledge = registry.op(op.name)
        own = knowledge.requirement(op.statement) if knowledge else None
        if own is None:
            continue
        both = needs & own
        if not both.chips:
            message = f"this `{op.name}` needs {own.describe_chips()}"
            message += f", but an op before it needs {needs.describe_chips()}" if own.chips else ""
            related = [Related(narrowed_by, narrowed_by.statement.name_span, "this op")] if narrowed_by else []
            raise NoCommonChipError(
                op, NO_TARGET.at(op.statement.name_span, message, related=related[: len(own.chips)])
            )
        needs, narrowed_by = both, op if both.chips != needs.chips else narrowed_by
    return needs
