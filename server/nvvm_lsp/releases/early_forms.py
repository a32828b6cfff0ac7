"""Spellings of MLIR 14 to 18. No catalog describes them, so they are recognised and rewritten as text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nvvm_lsp.catalog.specs import OpSpec

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//[^\r\n]*')
_POINTER = re.compile(
    r"(?:(?<=!llvm\.)|(?<![\w.%@#!^]))ptr<\s*(?=[if]\d|bf16|!|(?:vector|vec|ptr|struct|array|func)\b)"
)
_ANGLE = re.compile(r"->|[<>]")
_ALIAS = r"![\w$-]++(?![.<])"
_ADDRESS_TYPE = re.compile(rf"!llvm\.ptr<|{_ALIAS}")
_ENDING = r"(?=\s*(?:loc\s*\(.*)?\Z)"
_MOVED_OPS = {"func": "func", "constant": "func", "br": "cf", "cond_br": "cf", "switch": "cf", "assert": "cf"}
_MOVED_OPS |= {"select": "arith", "return": "func", "call": "func", "call_indirect": "func"}
_BARE_OP = re.compile(
    r"(?:^[ \t]*|(?<==)[ \t]*)(?P<name>(?:std\.|builtin\.)?(?:func(?=\s+(?:(?:private|public|nested)\s+)?@)"
    r"|constant(?=\s+@)|br(?=\s+\^)|(?:cond_br|switch|assert|select)(?=\s+%))|std\.(?:return|call|call_indirect)\b)",
    re.MULTILINE,
)


class Surroundings(NamedTuple):
    name: str  # of the op
    spec: OpSpec | None
    spelt_case: Callable[[str, str], str]  # an enum attribute in full, from its definition's name and a case
    alias: Callable[[str], str]  # the text that a type alias stands for


Replacement = tuple[int, int, str]
Rewrite = Callable[[str, Surroundings], Iterator[Replacement]]


def without_comments(text: str, *, strings: bool = True) -> str:
    """Of the same length, with blanks for comments and, unless `strings`, for what is in quotes."""

    def blank(found: re.Match[str]) -> str:
        if found[0][0] == "/":
            return " " * len(found[0])
        return found[0] if strings else f'"{"_" * (len(found[0]) - 2)}"'

    return _STRING_OR_COMMENT.sub(blank, text)


class _Pointer(NamedTuple):
    end: int
    pointee: str
    opaque: str  # without the `!llvm.`


def _pointer_at(text: str, masked: str, start: int) -> _Pointer | None:
    """`start` is that of `ptr<`."""
    depth = 0
    for angle in _ANGLE.finditer(masked, start) if _POINTER.match(masked, start) else ():
        depth += {"<": 1, ">": -1, "->": 0}[angle[0]]
        if not depth:
            body = text[start + len("ptr<") : angle.start()].strip()
            space = re.search(r",\s*(\d+)$", body)
            pointee = body[: space.start()].rstrip() if space else body
            prefix = "!llvm." if re.match(r"(?:vec|ptr|struct|array|func)\b", pointee) else ""
            return _Pointer(angle.end(), prefix + pointee, f"ptr<{space[1]}>" if space and space[1] != "0" else "ptr")
    return None


def _typed_pointers(text: str, _: Surroundings) -> Iterator[Replacement]:
    masked, done = without_comments(text, strings=False), 0
    for found in _POINTER.finditer(masked):
        if found.start() >= done and (pointer := _pointer_at(text, masked, found.start())):
            done = pointer.end
            yield found.start(), pointer.end, pointer.opaque


def _accessed_types(text: str, around: Surroundings) -> Iterator[Replacement]:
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
    ending = re.search(_ENDING, masked[pointer.end if source is text else address.end() :], re.DOTALL)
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
    elif around.name == "llvm.alloca" and (count := re.search(r"%[\w$.#-]+\s+x(?=\s)", masked)):
        stated = masked[count.end() : colon].strip()
        if not stated or stated.startswith("{"):
            yield count.end(), count.end(), f" {pointer.pointee}"


def _with_entry(masked: str, colon: int, entry: str) -> Replacement:
    """Adds to the dictionary of an op in generic form, whose type follows `colon`."""
    brace = masked.find("{", 0, colon)
    return (brace + 1, brace + 1, f"{entry}, ") if brace >= 0 else (colon, colon, f"{{{entry}}} ")


def _null_pointers(text: str, around: Surroundings) -> Iterator[Replacement]:
    if around.name == "llvm.mlir.null" and (start := text.find(around.name)) >= 0:
        yield start, start + len(around.name), "llvm.mlir.zero"


def _moved_ops(text: str, around: Surroundings) -> Iterator[Replacement]:
    for found in _BARE_OP.finditer(without_comments(text, strings=False)):
        mnemonic = found["name"].rpartition(".")[2]
        yield *found.span("name"), f"{_MOVED_OPS[mnemonic]}.{mnemonic}"


def _alias_keyword(text: str, around: Surroundings) -> Iterator[Replacement]:
    if found := re.match(rf"{_ALIAS}\s*=\s*(type\s+)(?=\S)", text):
        yield *found.span(1), ""


def _cp_async(text: str, around: Surroundings) -> Iterator[Replacement]:
    masked = without_comments(text)
    if around.name != "nvvm.cp.async.shared.global" or re.search(r"\b(cache|modifier)\s*=", masked):
        return
    bypass = re.search(r"\s*\{\s*bypass_l1\s*\}|\bbypass_l1\s*,\s*|,\s*bypass_l1\b", masked)
    cache = "cg" if bypass else "ca"
    if f'"{around.name}"' in masked:
        if (bypass or _POINTER.search(masked)) and (size := re.search(r"\bsize\s*=", masked)):
            yield size.start(), size.start(), f"modifier = {around.spelt_case('nvvm.load_cache_modifier', cache)}, "
            yield from [(*bypass.span(), "")] if bypass else ()
    elif form := re.search(r"%[^\s,]+\s*,\s*%[^\s,]+\s*,\s*\d+(?=\s*(\{[^}]*\})?\s*(:|loc\b|\Z))", masked):
        yield form.end(), form.end(), f", cache = {cache}"
        yield from [(*bypass.span(), "")] if bypass else ()
        if form[2] != ":":
            end = max(form.end(), form.end(1))
            yield end, end, " : !llvm.ptr<3>, !llvm.ptr<1>"


def _flat_mma(text: str, around: Surroundings) -> Iterator[Replacement]:
    """The one shape that there was: m8n8k4 on f16, with two registers each for A and B."""
    masked = without_comments(text)
    form = re.search(r"nvvm\.mma\.sync\s+(%[^{]*?)\s*\{([^}]*)\}\s*:\s*\((.*?)\)\s*->", masked, re.DOTALL)
    layouts = dict(re.findall(r'\b([ab])layout\s*=\s*"(row|col)"', form[2])) if form else {}
    if form is None or len(layouts) != 2:
        return
    values, types = ([part.strip() for part in form[group].split(",")] for group in (1, 3))
    if len(values) != len(types) or len(values) not in (8, 12):
        return
    a, b, c = (", ".join(group) for group in (values[:2], values[2:4], values[4:]))
    entries = [f"layout{key.upper()} = {around.spelt_case('nvvm.mma_layout', layouts[key])}" for key in "ab"]
    comments = "".join(
        f"{found}\n" for found in _STRING_OR_COMMENT.findall(text[slice(*form.span())]) if found[0] == "/"
    )
    dictionary = f"{{{', '.join(entries)}, shape = #nvvm.shape<m = 8, n = 8, k = 4>}}"
    yield (
        form.start(1),
        form.end(3),
        f"A[{a}] B[{b}] C[{c}] {comments}{dictionary} : ({types[0]}, {types[2]}, {types[4]}",
    )


def _quoted_cases(text: str, around: Surroundings) -> Iterator[Replacement]:
    if not around.name.startswith("nvvm.") or around.spec is None:
        return
    for found in re.finditer(r'\b(\w+)\s*=\s*("(\w+)"|#nvvm<"\w+ (\w+)">)', without_comments(text)):
        attribute, case = around.spec.attributes.get(found[1]), found[3] or found[4]
        if attribute and attribute.enum and attribute.definition and case in attribute.enum.cases:
            yield *found.span(2), around.spelt_case(attribute.definition, case)


_POINTER_NOTE = (
    "MLIR 18 removed typed pointers: a pointer has only an address space, and each op states what it accesses"
)
# Those that read a pointer's element type come before the one that removes it.
_FORMS: list[tuple[Rewrite, str]] = [
    (_moved_ops, "since MLIR 15 this op is written with its dialect"),
    (_alias_keyword, "MLIR 15 dropped the word `type` from aliases"),
    (_flat_mma, "since MLIR 15 `nvvm.mma.sync` groups its operands as `A[...] B[...] C[...]` and states its shape"),
    (_quoted_cases, "since MLIR 15 this is an attribute of the nvvm dialect, not a string"),
    (_cp_async, "since MLIR 17 `cp.async` states `cache = ca` or `cg`, which replaced `bypass_l1`, and its types"),
    (_null_pointers, "MLIR 18 replaced `llvm.mlir.null` by `llvm.mlir.zero`"),
    (_accessed_types, _POINTER_NOTE),
    (_typed_pointers, _POINTER_NOTE),
]


def modernised(text: str, around: Surroundings) -> tuple[str, str]:
    """A part of an op's text without its early forms, and the note on the first of them; empty if it has none."""
    first_note = ""
    for rewrite, note in _FORMS:
        for start, end, replacement in sorted(rewrite(text, around), key=lambda edit: edit[:2])[::-1]:
            text, first_note = text[:start] + replacement + text[end:], first_note or note
    return text, first_note
