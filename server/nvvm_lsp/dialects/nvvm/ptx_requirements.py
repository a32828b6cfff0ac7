"""The chips and the PTX version that inline PTX needs. An instruction that the table lacks needs nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement
from nvvm_lsp.dialects.nvvm.instruction_table import ROWS
from nvvm_lsp.dialects.nvvm.ptx_text import Instruction, instructions_in


def matching_rows(instruction: Instruction) -> Iterator[str]:
    for key, conditions in _rows_for(instruction.name):
        if all(instruction.words.isdisjoint(words) == is_negated for is_negated, words in conditions):
            yield key


@lru_cache(maxsize=256)
def _rows_for(name: str) -> list[tuple[str, list[tuple[bool, list[str]]]]]:
    rows = ((key, *key.split()) for key in ROWS)
    return [
        (key, [(condition[0] == "!", condition.lstrip("!").split("|")) for condition in conditions])
        for key, names, *conditions in rows
        if names == "*" or name in names.split("|")
    ]


@lru_cache(maxsize=1024)
def requirement_of_text(code: str) -> Requirement:
    needs = ANY_CHIP
    for key in {key for instruction in set(instructions_in(code)) for key in matching_rows(instruction)}:
        needs &= ROWS[key]
    return needs
