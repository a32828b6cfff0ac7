"""Finds the op of an instruction that LLVM has moved to another block, where it gets no location or a neighbour's.

The optimizer keeps an instruction's `!annotation` when it moves it, so that holds the op's number too. The back end
keeps nothing. It is run a second time with its moves switched off, and instructions are matched by what they compute.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.lowering.listing import INLINE_PTX_END, INLINE_PTX_START, PTX_LOCATION, with_authors

_NUMBER_NODE = re.compile(r'^!(\d+) = !\{!"op (\d+)"\}\n', re.MULTILINE)
_LOCATION_NODE = re.compile(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)", re.MULTILINE)
_ANY_NODE = re.compile(r"^!(\d+) = ", re.MULTILINE)
_FUNCTION_SCOPE = re.compile(r"define .* !dbg (!\d+) \{$")
_ATTACHMENT = re.compile(r"!([\w.]+) !(\d+)")
_REGISTER = re.compile(r"%(?:r|rs|rd|rq|p)\d+\b")
_RESULTS = re.compile(r"^\s*(?:@\S+\s+)?[a-z][\w.:]*\s+(\{[^}]*\}|%[^,;]*)", re.MULTILINE)
_LOCAL_LABEL = re.compile(r"\$L__BB\d+_\d+")
_FUNCTION_END = "}"
_ROUNDS = 3  # how far back from an instruction the matching looks, in definitions of operands


def with_own_locations(ir: str) -> str:
    """The optimized LLVM IR without its annotations, each of which has become the instruction's location."""
    numbers = dict(_NUMBER_NODE.findall(ir))
    if not numbers:
        return ir
    located = dict(_LOCATION_NODE.findall(ir))
    first_free = max(map(int, _ANY_NODE.findall(ir))) + 1
    added: dict[str, int] = {}
    lines, scope = _NUMBER_NODE.sub("", ir).split("\n"), ""
    for at, line in enumerate(lines):
        if line.startswith("define "):
            scope = found[1] if (found := _FUNCTION_SCOPE.match(line)) else ""
        if not line.startswith("  ") or ", !annotation !" not in line:
            continue
        code, attached = _without_attachments(line)
        number = numbers.get(attached.pop("annotation", ""))
        if number and scope and located.get(attached.get("dbg", "")) != number:
            node = added.setdefault(f"!DILocation(line: {number}, scope: {scope})", first_free + len(added))
            attached = {"dbg": ""} | attached | {"dbg": str(node)}
        lines[at] = code + "".join(f", !{kind} !{node}" for kind, node in attached.items())
    return "\n".join([*lines[:-1], *(f"!{node} = {text}" for text, node in added.items()), ""])


def _without_attachments(line: str) -> tuple[str, dict[str, str]]:
    attached: dict[str, str] = {}
    while (parts := line.rpartition(", "))[1] and (found := _ATTACHMENT.fullmatch(parts[2])):
        line, attached = parts[0], {found[1]: found[2], **attached}
    return line, attached


class _Instruction(NamedTuple):
    """One line of PTX, or one piece of inline PTX."""

    line: int
    text: str
    location: str  # its `.loc` directive; empty where that names no op


def has_unlocated_code(ptx: str) -> bool:
    copies = ("ld.param", "mov.", "bra")  # made by the back end, for no op
    return any(
        not one.location and not one.text.startswith(copies) for code in _functions(ptx.split("\n")) for one in code
    )


def with_locations_from(unmoved: str, ptx: str) -> str:
    """The PTX with a `.loc` before each instruction that lacks one, where `unmoved` leaves no doubt about it."""
    lines, numbers = ptx.split("\n"), dict[object, int]()
    for code, twin in zip(_functions(lines), _functions(unmoved.split("\n")), strict=False):
        for at, location in _matched(code, twin, numbers).items():
            # Those after it go on with what held before, which is no op.
            nowhere = re.sub(r"(\d+) \d+", r"\1 0", location, count=1)
            last = code[at].line + code[at].text.count("\n")
            lines[code[at].line] = f"{location}\n{lines[code[at].line]}"
            lines[last] += f"\n{nowhere}"
    return "\n".join(lines)


def _matched(code: list[_Instruction], twin: list[_Instruction], numbers: dict[object, int]) -> dict[int, str]:
    """Locations by position in `code`. The closest likeness is tried first, and each of `twin` is used once."""
    own, others = dict(enumerate(code)), dict(enumerate(twin))
    found: dict[int, str] = {}
    for own_keys, twin_keys in reversed(list(zip(_keys(code, numbers), _keys(twin, numbers), strict=True))):
        waiting: dict[tuple[int, str], list[int]] = defaultdict(list)
        for at, one in others.items():
            waiting[twin_keys[at], one.location].append(at)
        for at, one in list(own.items()):
            if one.location and (same := waiting[own_keys[at], one.location]):
                del own[at], others[same.pop()]
        candidates: dict[int, list[int]] = defaultdict(list)
        for at in others:
            candidates[twin_keys[at]].append(at)
        seekers = Counter(own_keys[at] for at, one in own.items() if not one.location)
        for at, one in list(own.items()):
            alike = candidates[key := own_keys[at]]
            if not one.location and seekers[key] <= len(alike) and len({twin[other].location for other in alike}) == 1:
                found[at], seekers[key] = others.pop(alike.pop()).location, seekers[key] - 1
                del own[at]
    return {at: location for at, location in found.items() if location}


def _keys(code: list[_Instruction], numbers: dict[object, int]) -> Iterator[list[int]]:
    """A number for each instruction: from its text without registers, and then also from ever more of its inputs."""
    results = [_REGISTER.findall(" ".join(_RESULTS.findall(one.text))) for one in code]
    inputs = [_REGISTER.findall(one.text)[len(own) :] for one, own in zip(code, results, strict=True)]
    definers: dict[str, tuple[int, int] | None] = {}  # None for a register that is set in several places
    for at, registers in enumerate(results):
        for position, register in enumerate(registers):
            definers[register] = None if register in definers else (at, position)
    keys = [numbers.setdefault(_LOCAL_LABEL.sub("", _REGISTER.sub("%", one.text)), len(numbers)) for one in code]
    for _ in range(_ROUNDS):
        sources = ([(found := definers.get(name)) and (keys[found[0]], found[1]) for name in own] for own in inputs)
        keys = [numbers.setdefault((key, *used), len(numbers)) for key, used in zip(keys, sources, strict=True)]
        yield keys


def _functions(lines: list[str]) -> Iterator[list[_Instruction]]:
    code: list[_Instruction] = []
    location, inline_start = "", 0
    for at, (line, by_user) in enumerate(with_authors(lines)):
        if by_user:
            continue
        if found := PTX_LOCATION.match(line):
            location = line if int(found[2]) else ""
        elif line == INLINE_PTX_START:
            inline_start = at
        elif line == INLINE_PTX_END:
            code.append(_Instruction(inline_start, "\n".join(lines[inline_start : at + 1]), location))
        elif line == _FUNCTION_END:
            yield code
            code = []
        elif line[:1] == "\t" and (line[1:2].isalpha() or line[1:2] == "@"):
            code.append(_Instruction(at, line[1:], location))
