"""Sorts a flat list of operands, results, regions or successors into the groups that the catalog names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn, TypeVar

from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import I32
from nvvm_lsp.ir.wording import code_list, counted
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.op_parser import OpParser

T = TypeVar("T")


def grouped(p: OpParser, noun: str, arities: dict[str, str], flat: Sequence[T]) -> dict[str, list[T]]:
    segmented = f"{noun}-segments" in p.spec.traits
    sizes = _stated_sizes(p, noun, arities, len(flat)) if segmented else _implied_sizes(p, noun, arities, len(flat))
    groups, start = {}, 0
    for name, size in zip(arities, sizes, strict=True):
        groups[name] = list(flat[start : start + size])
        start += size
    return groups


def _fail(span: Span, message: str) -> NoReturn:
    raise SyntaxFault(rules.COUNT.at(span, message))


def _implied_sizes(p: OpParser, noun: str, arities: dict[str, str], count: int) -> list[int]:
    flexible = [arity for arity in arities.values() if arity != "single"]
    fixed = len(arities) - len(flexible)
    most = None if "variadic" in flexible else len(arities)
    if count < fixed or (most is not None and count > most):
        allowed = f"at least {fixed}" if most is None else f"{fixed} or {most}" if flexible else str(fixed)
        names = f" ({code_list(arities, 'and')})" if arities else ""
        _fail(p.name_span, f"`{p.spec.name}` has {counted(count, noun)} here, but takes {allowed}{names}")
    share = (count - fixed) // len(flexible) if flexible else 0  # several flexible groups are of one size
    return [1 if arity == "single" else share for arity in arities.values()]


def _stated_sizes(p: OpParser, noun: str, arities: dict[str, str], count: int) -> list[int]:
    name = f"{noun}SegmentSizes"
    if name not in p.attributes:
        name = f"{noun}_segment_sizes" if f"{noun}_segment_sizes" in p.attributes else name
    stated = p.attributes.pop(name, DenseArrayAttr(I32, (0,) * len(arities)))
    span = p.attribute_spans.get(name, p.name_span)
    if not isinstance(stated, DenseArrayAttr) or stated.element != I32 or len(stated.values) != len(arities):
        _fail(span, f"`{name}` must be an `array<i32: ...>` with a size for each of {code_list(arities, 'and')}")
    if sum(stated.values) != count:
        _fail(span, f"`{name}` must add up to the op's {counted(count, noun)}, not to {sum(stated.values)}")
    for (group, arity), size in zip(arities.items(), stated.values, strict=True):
        if size < (arity == "single") or (size > 1 and arity != "variadic"):
            allowed = {"single": "1", "optional": "0 or 1", "variadic": "0 or more"}[arity]
            _fail(span, f"`{name}` gives `{group}` a size of {size}; it must be {allowed}")
    return list(stated.values)
