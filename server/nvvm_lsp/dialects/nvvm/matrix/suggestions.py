"""The shapes that completion offers for an mma."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from nvvm_lsp.dialects.family import Suggestions
from nvvm_lsp.dialects.nvvm.matrix.fragments import Shape
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import Form, fragments_of
from nvvm_lsp.ir.types import Type


def shapes_by_type(forms: Iterable[tuple[Shape, Iterable[str]]], spell: Callable[[Shape], str]) -> dict[str, str]:
    """Each shape, with the types that it is for."""
    types: dict[Shape, dict[str, None]] = {}
    for shape, multiplicands in forms:
        types.setdefault(shape, {}).update(dict.fromkeys(multiplicands))
    return {spell(shape): f"{shape} on {', '.join(names)}" for shape, names in types.items()}


def mma_shapes(forms: Iterable[Form], *, sparse: bool = False, scaled: bool = False) -> Suggestions:
    """The shapes that fit the registers given so far, or all where none does."""
    known, extra_operands = list(forms), 2 * sparse + 6 * scaled

    def fits(form: Form, operands: tuple[Type, ...]) -> bool:
        a, b, accumulators = fragments_of(form, sparse=sparse)
        lists = (a.types + b.types + c.types for c in accumulators.values())
        return any(operands[: len(operands) - extra_operands] == wanted for wanted in lists)

    def suggest(attribute: str, operands: tuple[Type, ...]) -> dict[str, str]:
        fitting = [form for form in known if fits(form, operands)] or known
        pairs = ((form.shape, form.multiplicands) for form in fitting if attribute == "shape")
        return shapes_by_type(pairs, lambda shape: shape.attribute)

    return suggest
