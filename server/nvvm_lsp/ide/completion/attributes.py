"""Completes keywords, enum cases, attributes and types."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nvvm_lsp.catalog.chips import CHIPS, OLDEST_DEFAULT_CHIP, chip_number
from nvvm_lsp.catalog.constraints import describe
from nvvm_lsp.catalog.specs import AttributeSpec
from nvvm_lsp.ide import snippets
from nvvm_lsp.ide.completion.existing import fitted
from nvvm_lsp.ide.completion.items import BEST, FORBIDDEN, UNLIKELY, USUAL, Completion, Place
from nvvm_lsp.ide.snippets import Fields
from nvvm_lsp.ir.attributes import Attribute, LocationAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.queries import op_forms
from nvvm_lsp.queries.partial_statement import A_KEY, A_TYPE, AN_ATTRIBUTE, EnumChoice
from nvvm_lsp.queries.trials import objections

_USUAL_DIALECTS = ("nvvm", "nvgpu", "gpu")
_COMMON_TYPES = {
    **{name: name for name in ("i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64", "!llvm.ptr")},
    **{f"!llvm.ptr<{space}>": f"!llvm.ptr<{space}>" for space in (1, 3)},
    "vector": "vector<${1:4}x${2:f32}>",
    "memref": "memref<${1:?}x${2:f32}>",
    "!llvm.struct": "!llvm.struct<(${1:i32})>",
    "!llvm.array": "!llvm.array<${1:4} x ${2:i32}>",
}
_AFTER_CHIP_KEY = re.compile(r"\bchip\s*=\s*$")


def enum_cases(place: Place) -> Iterator[Completion]:
    tools = place.so_far.document.toolchain
    for choice in (one for one in place.so_far.expected if isinstance(one, EnumChoice)):
        meanings, spellings = tools.case_meanings(choice.enum), choice.spellings()
        sample = fitted(place, Completion(next(iter(spellings.values()), "none"), "case"))
        replaced = Span(place.span.start, sample.end) if sample else place.span
        against = objections(place.so_far, replaced, list(spellings.values()))
        for case, spelling in spellings.items():
            label = spelling if choice.style in ("full", "quoted") else case
            meaning = meanings.get(case, "")
            rank, detail = (FORBIDDEN, against[spelling]) if spelling in against else (BEST, meaning)
            yield Completion(label, "case", snippets.escaped(spelling) * (spelling != label), detail, meaning, rank)


def keywords(place: Place) -> Iterator[Completion]:
    words = [one for one in place.so_far.expected if isinstance(one, str) and one[0].isalpha()]
    return (Completion(word, "keyword") for word in words)


def dictionary_keys(place: Place) -> Iterator[Completion]:
    so_far, parts = place.so_far, place.so_far.parts
    if parts is None or parts.open_keys is None or not so_far.wants(A_KEY):
        return
    tools, spec = so_far.document.toolchain, parts.spec
    generic = so_far.document.text[parts.name_span.start] == '"'
    placed = [] if generic else [piece.text for piece in op_forms.pieces_of(tools, spec)]
    takes_own = parts.in_own_dictionary and (generic or not spec.has_strict_dictionary)
    for name, attribute in spec.attributes.items() if takes_own else ():
        if name not in (*parts.open_keys, *parts.attributes, *placed):
            snippet, rank = snippets.entry_snippet(tools, attribute, Fields()), USUAL if attribute.optional else BEST
            yield Completion(name, "key", snippet, describe(attribute.constraint, "#"), rank=rank)
    family = tools.registry.dialect("nvvm")
    for name in (
        (family.attribute_rules if parts.in_own_dictionary else family.argument_rules)
        if "function" in spec.traits
        else ()
    ):
        if name not in parts.open_keys:
            yield Completion(name, "key", documentation=family.attribute_docs.get(name, ""), rank=BEST)


def _open_attribute(place: Place) -> AttributeSpec | None:
    parts = place.so_far.parts
    return parts.spec.attributes.get(parts.part) if parts else None


def suggested_values(place: Place) -> Iterator[Completion]:
    """What the op's family suggests, such as the shapes of an mma, from wherever the value has got to."""
    so_far, spec = place.so_far, _open_attribute(place)
    if _AFTER_CHIP_KEY.search(so_far.text[-40:]):
        for chip in CHIPS:
            yield Completion(f'"{chip}"', "case", rank=USUAL if chip_number(chip) >= OLDEST_DEFAULT_CHIP else UNLIKELY)
    knowledge = so_far.document.toolchain.registry.op(so_far.parts.spec.name) if so_far.parts else None
    if not (spec and knowledge and knowledge.suggestions and so_far.expected):
        return
    is_short = so_far.parts and so_far.parts.open_keys is None and so_far.parts.spec.has_strict_dictionary
    for whole, note in knowledge.suggestions(spec.name, so_far.operand_types()).items():
        value = whole.removeprefix(f"#{spec.definition}") if is_short and spec.definition else whole
        rest = _rest_of(value, so_far.text, spec.name)
        if rest:
            yield Completion(rest, "attribute", detail=note, rank=BEST)


def _rest_of(value: str, text: str, key: str) -> str:
    """What `value` has beyond its beginning, with which `text` ends; empty where it is not being written."""
    written = "".join(text.split())
    for cut in range(len(value) - 1, -1, -1):
        begun = "".join(value[:cut].split())
        if written.endswith(f"{key}={begun}") or (cut and value[0] in "#<" and written.endswith(begun)):
            return value[cut:].lstrip()
    return ""


def _dialects(place: Place) -> list[str]:
    typed = place.word[1:].partition(".")[0]
    known = place.so_far.document.toolchain.catalog.dialect_names
    return [typed] if typed in known else list(_USUAL_DIALECTS)


def attribute_values(place: Place) -> Iterator[Completion]:
    so_far, spec, tools = place.so_far, _open_attribute(place), place.so_far.document.toolchain
    if spec and not spec.enum and so_far.wants(AN_ATTRIBUTE) and so_far.text.rstrip().endswith("="):
        if spec.type == "i1":
            yield from (Completion(word, "keyword", rank=BEST) for word in ("true", "false"))
        elif spec.definition:
            snippet = snippets.value_snippet(tools, spec, Fields(), in_dictionary=True)
            yield Completion(f"#{spec.definition}", "attribute", snippet)
    if not place.word.startswith("#") or any(isinstance(one, EnumChoice) for one in so_far.expected):
        return
    for name, value in so_far.aliases.items():
        if isinstance(value, Attribute) and not isinstance(value, LocationAttr) and place.matches(name):
            yield Completion(name, "attribute", detail=str(value))
    for dialect in filter(None, map(tools.catalog.dialect, _dialects(place))):
        for definition in dialect.attributes.values():
            yield Completion(f"#{definition.name}", "attribute", snippets.literal_snippet("#", definition, Fields()))


def types(place: Place) -> Iterator[Completion]:
    so_far = place.so_far
    if not so_far.wants(A_TYPE) and not place.word.startswith("!"):
        return
    for name, value in so_far.aliases.items():
        if name.startswith("!"):
            yield Completion(name, "type", detail=str(value))
    yield from (Completion(label, "type", snippet * (snippet != label)) for label, snippet in _COMMON_TYPES.items())
    for dialect in filter(None, map(so_far.document.toolchain.catalog.dialect, _dialects(place))):
        for definition in dialect.types.values() if dialect.name != "llvm" else ():
            yield Completion(f"!{definition.name}", "type", snippets.literal_snippet("!", definition, Fields()))
