"""A number as a constant plus multiples of values that are not known."""

from __future__ import annotations

import math

from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.ir.operations import Value
from nvvm_lsp.ir.records import Record


class Sum(Record):
    """`constant + factor * value + ...`. With terms, it holds only as long as nothing overflows."""

    constant: int = 0
    terms: tuple[tuple[Value, int], ...] = ()

    @staticmethod
    def of(value: Value) -> Sum:
        return Sum(0, ((value, 1),))

    @property
    def exact(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def stride(self) -> int:
        """Whatever the values are, the number is `constant` plus a multiple of this. 0 where it is exact."""
        return math.gcd(*(factor for _, factor in self.terms))

    def __add__(self, other: Sum) -> Sum:
        if not (self.terms and other.terms):
            return Sum(self.constant + other.constant, self.terms or other.terms)
        merged = {key_of(value): (value, factor) for value, factor in self.terms}
        for value, factor in other.terms:
            merged[key_of(value)] = (value, factor + merged.get(key_of(value), (value, 0))[1])
        return Sum(self.constant + other.constant, tuple(term for term in merged.values() if term[1]))

    def __mul__(self, scale: int) -> Sum:
        terms = tuple((value, factor * scale) for value, factor in self.terms) if scale else ()
        return Sum(self.constant * scale, terms)

    def __sub__(self, other: Sum) -> Sum:
        return self + other * -1

    @property
    def is_small(self) -> bool:
        """Larger ones are given up, so that the work for each op stays bounded."""
        return len(self.terms) <= 8 and all(abs(n) < 1 << 64 for n in (self.constant, *(f for _, f in self.terms)))
