"""Rewrites the typed pointers of MLIR 14 to 17, and the ops that relied on them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.ir.types import PointerType
from nvvm_lsp.releases.early_text import ALIAS, BEFORE_TYPE, ENDING, VALUE, Replacement, Surroundings, without_comments

POINTER = re.compile(r"(?:(?<=!llvm\.)|(?<![\w.%@#!^]))ptr<\s*(?=[if]\d|bf16|!|(?:vector|vec|ptr|struct|array|func)\b)")
_ANGLE = re.compile(r"->|[<>]")
_ADDRESS_TYPE = re.compile(rf"!llvm\.ptr<|{ALIAS}")
_ATOMIC = rf"\bllvm\.(?:atomicrmw\s+\w+|cmpxchg)\s+({VALUE})[^:{{]*{BEFORE_TYPE}(\w+(?:<[^<>]*>)?){ENDING}"


class _Pointer(NamedTuple):
    end: int
    pointee: str
    opaque: str  # without the `!llvm.`


def _pointer_at(text: str, masked: str, start: int) -> _Pointer | None:
    """`start` is that of `ptr<`."""
    depth = 0
    for angle in _ANGLE.finditer(masked, start) if POINTER.match(masked, start) else ():
        depth += {"<": 1, ">": -1, "->": 0}[angle[0]]
        if not depth:
            body = text[start + len("ptr<") : angle.start()].strip()
            space = re.search(r",\s*(\d+)$", body)
            pointee = body[: space.start()].rstrip() if space else body
            prefix = "!llvm." if re.match(r"(?:vec|ptr|struct|array|func)\b", pointee) else ""
            return _Pointer(angle.end(), prefix + pointee, f"ptr<{space[1]}>" if space and space[1] != "0" else "ptr")
    return None


def typed_pointers(text: str, _: Surroundings) -> Iterator[Replacement]:
    masked, done = without_comments(text, strings=False), 0
    for found in POINTER.finditer(masked):
        if found.start() >= done and (pointer := _pointer_at(text, masked, found.start())):
            done = pointer.end
            yield found.start(), pointer.end, pointer.opaque


def accessed_types(text: str, around: Surroundings) -> Iterator[Replacement]:
    """The op now states the type that its pointer used to."""
    masked = without_comments(text, strings=False)
    colon = max(masked.rfind(f":{gap}") for gap in " \t\r\n!(")
    arrow = masked.find("->", colon) if around.name == "llvm.alloca" else colon
    address = _ADDRESS_TYPE.search(masked, arrow)
    if around.name not in ("llvm.load", "llvm.store", "llvm.getelementptr", "llvm.alloca") or not address or colon < 0:
        return
    source = text if address[0].endswith("<") else around.alias(address[0])
    start = address.start() if source is text else 0
    pointer = _pointer_at(source, without_comments(source, strings=False), start + len("!llvm."))
    if pointer is None:
        return
    ending = re.search(ENDING, masked[pointer.end if source is text else address.end() :], re.DOTALL)
    end = len(masked) - len(ending.string) + ending.start() if ending else len(masked)
    is_last = end == (pointer.end if source is text else address.end())
    stands_alone = is_last and not masked[colon + 1 : address.start()].strip()
    if f'"{around.name}"' in text:
        if around.name in ("llvm.getelementptr", "llvm.alloca") and "elem_type" not in masked:
            yield _with_entry(masked, colon, f"elem_type = {pointer.pointee}")
    elif around.name == "llvm.load" and stands_alone:
        yield end, end, f" -> {pointer.pointee}"
    elif around.name == "llvm.store" and stands_alone:
        yield address.start(), address.start(), f"{pointer.pointee}, "
    elif around.name == "llvm.getelementptr":
        yield end, end, f", {pointer.pointee}"
    elif around.name == "llvm.alloca" and (count := re.search(rf"{VALUE}\s+x(?=\s)", masked)):
        stated = masked[count.end() : colon].strip()
        if not stated or stated.startswith("{"):
            yield count.end(), count.end(), f" {pointer.pointee}"


def _with_entry(masked: str, colon: int, entry: str) -> Replacement:
    """Adds to the dictionary of an op in generic form, whose type follows `colon`."""
    brace = masked.find("{", 0, colon)
    return (brace + 1, brace + 1, f"{entry}, ") if brace >= 0 else (colon, colon, f"{{{entry}}} ")


def null_pointers(text: str, around: Surroundings) -> Iterator[Replacement]:
    if around.name == "llvm.mlir.null" and (start := text.find(around.name)) >= 0:
        yield start, start + len(around.name), "llvm.mlir.zero"


def atomic_addresses(text: str, around: Surroundings) -> Iterator[Replacement]:
    """The pointer's type is known once its definition has been upgraded, which may take a round of fixes."""
    form = re.search(_ATOMIC, without_comments(text, strings=False))
    if form and isinstance(address := around.type_of(form[1]), PointerType):
        yield form.start(2), form.start(2), f"{address}, "
