"""Spellings of MLIR 14 to 18. No catalog describes them, so they are recognised and rewritten as text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from nvvm_lsp.releases.early_pointers import POINTER, accessed_types, atomic_addresses, null_pointers, typed_pointers
from nvvm_lsp.releases.early_text import (
    ALIAS,
    BEFORE_TYPE,
    ENDING,
    STRING_OR_COMMENT,
    VALUE,
    Replacement,
    Rewrite,
    Surroundings,
    without_comments,
)

_MOVED_OPS = {"func": "func", "constant": "func", "br": "cf", "cond_br": "cf", "switch": "cf", "assert": "cf"}
_MOVED_OPS |= {"select": "arith", "return": "func", "call": "func", "call_indirect": "func"}
_EXTRACT = rf"\bvector\.extract\s+{VALUE}\s*\[([\d,\s]*)\]{BEFORE_TYPE}(vector<[^<>]*>|{ALIAS}){ENDING}"
_NUMBER_TYPE = re.compile(r"\s*:\s*(?:index|i\d+)")
_BARE_OP = re.compile(
    r"(?:^[ \t]*|(?<==)[ \t]*)(?P<name>(?:std\.|builtin\.)?(?:func(?=\s+(?:(?:private|public|nested)\s+)?@)"
    r"|constant(?=\s+@)|br(?=\s+\^)|(?:cond_br|switch|assert|select)(?=\s+%))|std\.(?:return|call|call_indirect)\b)",
    re.MULTILINE,
)


def _moved_ops(text: str, around: Surroundings) -> Iterator[Replacement]:
    for found in _BARE_OP.finditer(without_comments(text, strings=False)):
        mnemonic = found["name"].rpartition(".")[2]
        yield *found.span("name"), f"{_MOVED_OPS[mnemonic]}.{mnemonic}"


def _alias_keyword(text: str, around: Surroundings) -> Iterator[Replacement]:
    if found := re.match(rf"{ALIAS}\s*=\s*(type\s+)(?=\S)", text):
        yield *found.span(1), ""


def _cp_async(text: str, around: Surroundings) -> Iterator[Replacement]:
    masked = without_comments(text)
    if around.name != "nvvm.cp.async.shared.global" or re.search(r"\b(cache|modifier)\s*=", masked):
        return
    bypass = re.search(r"\s*\{\s*bypass_l1\s*\}|\bbypass_l1\s*,\s*|,\s*bypass_l1\b", masked)
    cache = "cg" if bypass else "ca"
    if f'"{around.name}"' in masked:
        if (bypass or POINTER.search(masked)) and (size := re.search(r"\bsize\s*=", masked)):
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
        f"{found}\n" for found in STRING_OR_COMMENT.findall(text[slice(*form.span())]) if found[0] == "/"
    )
    dictionary = f"{{{', '.join(entries)}, shape = #nvvm.shape<m = 8, n = 8, k = 4>}}"
    yield (
        form.start(1),
        form.end(3),
        f"A[{a}] B[{b}] C[{c}] {comments}{dictionary} : ({types[0]}, {types[2]}, {types[4]}",
    )


def _quoted_cases(spelling: str, text: str, around: Surroundings) -> Iterator[Replacement]:
    if not around.name.startswith("nvvm.") or around.spec is None:
        return
    for found in re.finditer(rf"\b(\w+)\s*=\s*({spelling})", without_comments(text)):
        attribute, case = around.spec.attributes.get(found[1]), found[3]
        if attribute and attribute.enum and attribute.definition and case in attribute.enum.cases:
            yield *found.span(2), around.spelt_case(attribute.definition, case)


def _typed_positions(text: str, around: Surroundings) -> Iterator[Replacement]:
    masked = without_comments(text, strings=False)
    form = re.search(r"\bllvm\.(?:extractvalue|insertvalue|(shufflevector))\s[^\[]*\[([^\]]*)\]", masked)
    for typed in _NUMBER_TYPE.finditer(masked, *form.span(2)) if form else ():
        yield *typed.span(), ""
    if form and form[1] and (second := re.search(r"(?<=>),\s*(?:vector|!llvm\.vec)<.*>", masked)):
        yield *second.span(), ""


def _extracted_type(text: str, around: Surroundings) -> Iterator[Replacement]:
    form = re.search(_EXTRACT, without_comments(text, strings=False))
    source = form and re.fullmatch(r"vector<((?:\[?\d+\]?x)*)(.*)>", around.alias(form[2]).strip() or form[2])
    if form and source:
        kept = source[1].split("x")[len(re.findall(r"\d+", form[1])) : -1]
        result = f"vector<{'x'.join(kept)}x{source[2]}>" if kept else source[2]
        yield form.start(2), form.start(2), f"{result} from "


_POINTER_NOTE = (
    "MLIR 18 removed typed pointers: a pointer has only an address space, and each op states what it accesses"
)
# Those that read a pointer's element type come before the one that removes it.
_FORMS: list[tuple[Rewrite, str]] = [
    (_moved_ops, "since MLIR 15 this op is written with its dialect"),
    (_alias_keyword, "MLIR 15 dropped the word `type` from aliases"),
    (_flat_mma, "since MLIR 15 `nvvm.mma.sync` groups its operands as `A[...] B[...] C[...]` and states its shape"),
    (partial(_quoted_cases, r'"(\w+)"'), "since MLIR 14 this is an attribute of the nvvm dialect, not a string"),
    (partial(_quoted_cases, r'#nvvm<"\w+ (\w+)">'), "since MLIR 15 this attribute is written without quotes"),
    (_typed_positions, "since MLIR 16 these positions are plain numbers"),
    (atomic_addresses, "since MLIR 17 this op states the type of its pointer"),
    (_extracted_type, "since MLIR 18 `vector.extract` states its result's type, as in `f32 from vector<4xf32>`"),
    (_cp_async, "since MLIR 17 `cp.async` states `cache = ca` or `cg`, which replaced `bypass_l1`, and its types"),
    (null_pointers, "MLIR 18 replaced `llvm.mlir.null` by `llvm.mlir.zero`"),
    (accessed_types, _POINTER_NOTE),
    (typed_pointers, _POINTER_NOTE),
]


def modernised(text: str, around: Surroundings) -> tuple[str, str]:
    """A part of an op's text without its early forms, and the note on the first of them; empty if it has none."""
    first_note = ""
    for rewrite, note in _FORMS:
        for start, end, replacement in sorted(rewrite(text, around), key=lambda edit: edit[:2])[::-1]:
            text, first_note = text[:start] + replacement + text[end:], first_note or note
    return text, first_note
