"""Derives a fact about a value from the facts about its operands, without recursion: chains can be very long."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from nvvm_lsp.ir.operations import Operation, Value

Fact = TypeVar("Fact")
_Key = tuple[Operation, int, int]


def key_of(value: Value) -> _Key:
    """Cheaper to hash than the value, which holds its types."""
    return value.owner, value.binding.hole, value.number


class Tracer(Generic[Fact]):
    """`derive` may ask `known` about the values that `inputs` named. The answer is None only on a cycle."""

    def __init__(self, inputs: Callable[[Value], Iterable[Value | None]], derive: Callable[[Value], Fact]) -> None:
        self._inputs = inputs
        self._derive = derive
        self._facts: dict[_Key, Fact] = {}

    def known(self, value: Value | None) -> Fact | None:
        return self._facts.get(key_of(value)) if value else None

    def trace(self, value: Value) -> Fact:
        facts = self._facts
        if (known := facts.get(key_of(value))) is not None:
            return known
        stack, opened = [value], set()
        while stack:
            key = key_of(stack[-1])
            if key in facts:
                stack.pop()
            elif key in opened:
                facts[key] = self._derive(stack.pop())
            else:
                opened.add(key)
                stack += [source for source in self._inputs(stack[-1]) if source and key_of(source) not in opened]
        return facts[key_of(value)]
