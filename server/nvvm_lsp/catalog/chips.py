"""The chips that we can target, and what an op requires of one.

A PTX version is an integer: 83 stands for 8.3.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.wording import did_you_mean, nearest, one_of

# The first PTX version that has each chip, oldest chip first.
CHIPS = {
    **{"sm_20": 32, "sm_21": 32, "sm_30": 32, "sm_32": 40, "sm_35": 32, "sm_37": 41},
    **{"sm_50": 40, "sm_52": 41, "sm_53": 42, "sm_60": 50, "sm_61": 50, "sm_62": 50},
    **{"sm_70": 60, "sm_72": 61, "sm_75": 63, "sm_80": 70, "sm_86": 71, "sm_87": 74, "sm_88": 90, "sm_89": 78},
    **{"sm_90": 78, "sm_90a": 80},
    **{"sm_100": 86, "sm_100a": 86, "sm_100f": 88, "sm_101": 86, "sm_101a": 86, "sm_101f": 88},
    **{"sm_103": 88, "sm_103a": 88, "sm_103f": 88, "sm_107": 94, "sm_107a": 94, "sm_107f": 94},
    **{"sm_110": 90, "sm_110a": 90, "sm_110f": 90},
    **{"sm_120": 87, "sm_120a": 87, "sm_120f": 88, "sm_121": 88, "sm_121a": 88, "sm_121f": 88},
}
PTX_VERSIONS = (32, *range(40, 44), 50, *range(60, 66), *range(70, 79), *range(80, 89), *range(90, 96))
OLDEST_DEFAULT_CHIP = 75  # the oldest that current CUDA releases assemble for


def chip_number(chip: str) -> int:
    return int(chip.removeprefix("sm_").rstrip("af"))


def ptx_text(version: int) -> str:
    return f"{version // 10}.{version % 10}"


def parse_chip(text: str) -> str:
    if text not in CHIPS:
        raise ValueError(f"`{text}` is not a chip, such as sm_80 or sm_90a{did_you_mean(nearest(text, CHIPS).word)}")
    return text


def parse_ptx_version(text: str) -> int:
    if not re.fullmatch(r"\d\.\d", text) or (version := int(text.replace(".", ""))) not in PTX_VERSIONS:
        oldest, newest = ptx_text(PTX_VERSIONS[0]), ptx_text(PTX_VERSIONS[-1])
        raise ValueError(f"`{text}` is not a PTX version that we know; they run from {oldest} to {newest}")
    return version


def ptx_among(features: str) -> int | None:
    """The newest known version in a list of LLVM's features, such as `+ptx80,+sm_90`."""
    versions = map(int, re.findall(r"\+ptx(\d\d)\b", features))
    return max((version for version in versions if version in PTX_VERSIONS), default=None)


class Requirement(Record):
    """A set of chips, since `a` and `f` targets make them no ordering, and the oldest PTX version."""

    chips: frozenset[str]
    ptx: int = 0
    reason: str = field(default="", compare=False)  # why no chip has it, where none does
    latecomers: frozenset[tuple[str, int]] = frozenset()  # chips that need a newer version than `ptx`, with that

    def __and__(self, other: Requirement) -> Requirement:
        latecomers = self.latecomers | other.latecomers
        return Requirement(self.chips & other.chips, max(self.ptx, other.ptx), self.reason or other.reason, latecomers)

    def __or__(self, other: Requirement) -> Requirement:
        """Joins the chips of both, for an instruction that came to further chips in a later PTX version."""
        chips, ptx = self.chips | other.chips, min(self.ptx, other.ptx)
        firsts = ((chip, min(side.ptx_on(chip) for side in (self, other) if chip in side.chips)) for chip in chips)
        late = frozenset((chip, first) for chip, first in firsts if first > max(ptx, CHIPS[chip]))
        return Requirement(chips, ptx, latecomers=late)

    def ptx_on(self, chip: str | None) -> int:
        return max([self.ptx, *(version for late, version in self.latecomers if late == chip)])

    @property
    def ordered_chips(self) -> list[str]:
        return [chip for chip in CHIPS if chip in self.chips]

    def oldest_chip(self, ptx: int | None = None) -> str | None:
        """The oldest chip that has it, within a PTX version if one is given.

        Where there is a choice it is one that current CUDA releases know: from sm_75 on, and not sm_101.
        """
        fitting = [chip for chip in self.ordered_chips if ptx is None or max(CHIPS[chip], self.ptx_on(chip)) <= ptx]
        current = (chip for chip in fitting if chip_number(chip) >= OLDEST_DEFAULT_CHIP and chip_number(chip) != 101)
        return next(current, fitting[-1] if fitting else None)

    def describe_chips(self) -> str:
        chips = self.ordered_chips
        if not chips:
            return "an instruction that no chip has" + (self.reason and f": {self.reason}")
        return f"{chips[0]} or later" if self.chips == since(chip_number(chips[0])).chips else one_of(chips)


@cache
def since(number: int, *, ptx: int = 0) -> Requirement:
    """`since(80, ptx=70)`: sm_80 and everything after it."""
    return Requirement(frozenset(chip for chip in CHIPS if chip_number(chip) >= number), ptx)


def only(*chips: str, ptx: int = 0) -> Requirement:
    return Requirement(frozenset(map(parse_chip, chips)), ptx)


def families(*numbers: int, ptx: int = 0) -> Requirement:
    """`families(100, 110)`: the `a` and `f` targets of sm_100 and sm_110, and of their families' later members."""
    members = {100: (100, 103, 107), 110: (101, 110), 120: (120, 121)}  # sm_101 was renamed sm_110
    chips = (f"sm_{member}{suffix}" for number in numbers for member in members[number] for suffix in "af")
    return Requirement(frozenset(chips), ptx)


def no_chip(reason: str) -> Requirement:
    """The requirement of a variant that MLIR accepts and PTX lacks."""
    return Requirement(frozenset(), reason=reason)


ANY_CHIP = since(0)
NO_CHIP = Requirement(frozenset())


class Target(NamedTuple):
    """What the user chose, which may be nothing."""

    chip: str | None = None
    ptx: int | None = None

    def otherwise(self, fallback: Target) -> Target:
        return Target(self.chip or fallback.chip, self.ptx or fallback.ptx)
