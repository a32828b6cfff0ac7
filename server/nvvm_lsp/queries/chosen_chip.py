"""The chip that holds at a place in a document, and who chose it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.catalog.chips import NO_CHIP, Requirement
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.config.comments import read_comments
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.lowering import device_code
from nvvm_lsp.lowering.rules import LoweringError
from nvvm_lsp.lowering.target_inference import NoCommonChipError, requirement_of, settle


class ChosenChip(NamedTuple):
    chip: str | None  # none where nothing names one, and lowering cannot settle on one either
    source: Literal["override", "attribute", "comment", "defaults", "inferred"]


def chip_at(document: Document, offset: int) -> ChosenChip:
    """The chip that lowering would take for this place."""
    choice = document.targets
    if choice.override.chip:
        return ChosenChip(choice.override.chip, "override")
    symbols = _symbols_at(document, offset)
    stated = TargetChoice().at(symbols[0])[0].chip if symbols else None
    if stated and stated == choice.at(symbols[0])[0].chip:
        return ChosenChip(stated, "attribute")
    if choice.fallback.chip:
        commented = read_comments(document.text).choices.target.chip
        return ChosenChip(choice.fallback.chip, "comment" if commented else "defaults")
    try:
        settled = settle(symbols, choice, document.toolchain.registry)
    except (NoCommonChipError, LoweringError):
        return ChosenChip(None, "inferred")
    return ChosenChip(settled.chip, "inferred" if settled.inferred else "attribute")


def needs_at(document: Document, offset: int) -> Requirement:
    """What the ops that lowering would take for this place need of a chip, a kernel's callees included."""
    try:
        return requirement_of(_symbols_at(document, offset), document.toolchain.registry)
    except NoCommonChipError:
        return NO_CHIP


def _symbols_at(document: Document, offset: int) -> list[Operation]:
    symbols, op = device_code.device_symbols(document.section_at(offset)), document.operation_at(offset)
    return device_code.around(symbols, op) if op else symbols
