"""Completes op names, from any part of the name."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from nvvm_lsp.ide.completion.items import BEST, FORBIDDEN, UNLIKELY, USUAL, Completion, Place
from nvvm_lsp.ide.manuals import op_manual
from nvvm_lsp.ide.snippets import generic_snippet, op_snippet

_FIRST_DIALECTS = ("nvvm", "nvgpu", "gpu", "llvm")
# Each is offered once it has been typed, or Enter after it would put a longer name in its place.
_SHORT_NAMES = {"return": "func.return", "call": "func.call", "module": "builtin.module"}
_MOST_OPS = 150


def op_names(place: Place) -> Iterator[Completion]:
    so_far, tools = place.so_far, place.so_far.document.toolchain
    if not so_far.starts_op or place.word[:1] in ("%", "^", "#", "!", "@"):
        return
    word = place.word.lstrip('"')
    typed, dot, _ = word.partition(".")
    known = tools.catalog.dialect_names
    dialects = [typed] if dot and typed in known else [*_FIRST_DIALECTS, *sorted(known.difference(_FIRST_DIALECTS))]
    names = [name for dialect in dialects for name in tools.catalog.op_names(dialect)]
    written = so_far.document.text[slice(*place.span)]
    if word and written in _SHORT_NAMES:
        names.append(written)
    matching = sorted(
        filter(place._replace(word=word).matches, names),
        key=lambda name: (name != written.strip('"'), _closeness(word, name), _spread(word, name)),
    )
    chips = {target.chip for target in so_far.targets if target.chip}
    is_quoted, has_rest, own_name = written.startswith('"'), place.has_rest, written * place.is_in_valid_op
    for name in itertools.islice(matching, _MOST_OPS):
        full_name = _SHORT_NAMES.get(name, name)
        spec, knowledge = tools.catalog.op(full_name), tools.registry.op(full_name)
        if spec is None or (so_far.names_results and not spec.results):
            continue
        needs = knowledge.requires if knowledge else None
        lacking = needs is not None and not chips <= needs.chips
        detail = f"needs {needs.describe_chips()}" if needs and lacking else ""
        if has_rest or name == own_name or name in _SHORT_NAMES:  # only the name is being changed
            snippet = f'"{name}"' * is_quoted
        else:
            snippet = (generic_snippet if is_quoted else op_snippet)(tools, spec, names_results=so_far.names_results)
        rank = FORBIDDEN if lacking else _closeness(word, name)
        yield Completion(name, "op", snippet, detail, op_manual(tools, full_name) or "", rank)


def _closeness(word: str, name: str) -> int:
    dotted, plain = (text.replace("_", ".") for text in (name, word))
    return BEST if f".{plain}" in f".{dotted}" else USUAL if plain in dotted else UNLIKELY


def _spread(word: str, name: str) -> int:
    """How far into the name the typed letters reach."""
    end = 0
    for letter in word.lower().replace("_", ""):
        end = name.lower().find(letter, end) + 1
    return end
