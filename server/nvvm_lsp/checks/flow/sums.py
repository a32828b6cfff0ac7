"""An integer in all threads of a block at once: a constant plus multiples of symbols."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache
from itertools import cycle, islice

from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.ir.operations import Value
from nvvm_lsp.ir.records import Record

Numbers = tuple[int, ...]  # one for each thread, or a single one for all
_MOST_TERMS = 8  # a longer sum is given up, so that the work for each op stays bounded


class Symbol(Record, eq=False):
    """Either a number that is known in each thread, such as its index, or a value that nothing is known about."""

    numbers: Numbers | None
    value: Value | None = None


Terms = tuple[tuple[Symbol, int], ...]


class Sum(Record):
    """`constant + factor * symbol + ...`. With terms, it holds only as long as nothing overflows."""

    constant: int = 0
    terms: Terms = ()

    @property
    def exact(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def numbers(self) -> Numbers | None:
        """What it is in each thread, if that is known."""
        return None if self.unknown else self.known

    @property
    def known(self) -> Numbers:
        """What it is in each thread, without its unknown terms."""
        return _added(self.constant, tuple(term for term in self.terms if term[0].numbers))

    @property
    def unknown(self) -> Terms:
        return tuple(term for term in self.terms if not term[0].numbers)

    @property
    def is_small(self) -> bool:
        numbers = (self.constant, *(factor for _, factor in self.terms))
        return len(self.terms) <= _MOST_TERMS and max(map(abs, numbers)) < 1 << 64

    def __add__(self, other: Sum) -> Sum:
        if not (self.terms and other.terms):
            return Sum(self.constant + other.constant, self.terms or other.terms)
        merged = dict(self.terms)
        for symbol, factor in other.terms:
            merged[symbol] = merged.get(symbol, 0) + factor
        return Sum(self.constant + other.constant, tuple(term for term in merged.items() if term[1]))

    def __mul__(self, scale: int) -> Sum:
        terms = tuple((symbol, factor * scale) for symbol, factor in self.terms) if scale else ()
        return Sum(self.constant * scale, terms)

    def __sub__(self, other: Sum) -> Sum:
        return self + other * -1


def unknown(value: Value | None) -> Sum:
    """A new symbol, equal to no other."""
    return Sum(0, ((Symbol(None, value), 1),))


@lru_cache(maxsize=1024)
def by_thread(numbers: Numbers) -> Sum:
    return Sum(numbers[0]) if len(numbers) == 1 else Sum(0, ((Symbol(numbers), 1),))


@lru_cache(maxsize=1024)
def _added(constant: int, terms: Terms) -> Numbers:
    total = [constant]
    for symbol, factor in terms:
        total = [sofar + factor * number for sofar, number in zip(cycle(total), symbol.numbers or ())]
    return tuple(total)


def linear(operation: str, left: Sum, right: Sum, width: int) -> Sum | None:
    """The result of an instruction that keeps a sum a sum."""
    one, other = left.exact, right.exact
    if operation in ("add", "sub"):
        return left + right if operation == "add" else left - right
    if operation == "shl" and other is not None and 0 <= other < width:
        return left * (1 << other)
    if operation == "mul" and (scale := other if one is None else one) is not None:
        return (left if one is None else right) * scale
    return Sum(0) if operation == "and" and 0 in (one, other) else None


# By LLVM's names for instructions and comparisons, and by the operators of affine expressions.
_ON_SIGNED: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne", "floordiv", "mod")},
    **{f"s{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    **{"and": operator.and_, "or": operator.or_, "shl": operator.lshift, "ashr": operator.rshift},
    **{"smin": min, "smax": max, "sext": int, "copy": int},
    "sdiv": lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1),
    "srem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "ceildiv": lambda a, b: -(-a // b),
    "select": lambda condition, chosen, other: chosen if condition else other,
}
_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    **{f"u{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    **{"lshr": operator.rshift, "udiv": operator.floordiv, "urem": operator.mod, "umin": min, "umax": max, "zext": int},
    "uceildiv": _ON_SIGNED["ceildiv"],
}
FOLDED = frozenset({*_ON_SIGNED, *_ON_UNSIGNED})


@lru_cache(maxsize=4096)
def folded(operation: str, operands: tuple[Numbers, ...], width: int, result_width: int) -> Numbers | None:
    """The result in each thread, or None where it is undefined in one. Numbers are signed, but an i1 is 0 or 1."""
    compute, bias = (_ON_SIGNED[operation], 1 << width - 1) if operation in _ON_SIGNED else (_ON_UNSIGNED[operation], 0)
    rows = list(islice(zip(*map(cycle, operands), strict=False), max(map(len, operands))))
    results: dict[Numbers, int] = {}
    for row in set(rows):
        numbers = [(number + bias) % (1 << width) - bias for number in row]
        if operation in ("shl", "lshr", "ashr") and not 0 <= numbers[1] < width:
            return None
        try:
            results[row] = wrapped(compute(*numbers), result_width)
        except ZeroDivisionError:
            return None
    return tuple(map(results.__getitem__, rows))
