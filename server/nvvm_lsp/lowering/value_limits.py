"""Refuses values that are too large to compile in time. LLVM gives each element a register and its own instructions."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.types import ArrayType, StructType, Type, VectorType


class ValueLimits(NamedTuple):
    elements: int
    rows: int  # the 1-D vectors that LLVM makes of an n-D one

    def complaint(self, type_: Type) -> str | None:
        for count, limit, noun in zip(_elements_and_rows(type_), self, self._fields, strict=True):
            if count > limit:
                return f"a thread would hold {count:,} {noun} in one value, and the limit is {limit:,}"
        return None

    def require(self, types: Iterable[Type]) -> None:
        for complaint in filter(None, map(self.complaint, types)):
            raise CannotLowerError(f"{complaint}; work on smaller pieces in a loop")


# LLVM's time grows with the square of both counts.
FOR_COMPILING = ValueLimits(elements=8192, rows=1024)
FOR_PRINTING = ValueLimits(elements=65536, rows=65536)


def _elements_and_rows(type_: Type) -> tuple[int, int]:
    match type_:
        case VectorType(shape):
            return math.prod(shape), math.prod(shape[:-1])
        case ArrayType(count, element):
            elements, rows = _elements_and_rows(element)
            return count * elements, count * rows
        case StructType(fields):
            counts = [_elements_and_rows(field) for field in fields]
            return sum(elements for elements, _ in counts), sum(rows for _, rows in counts)
    return 1, 0
