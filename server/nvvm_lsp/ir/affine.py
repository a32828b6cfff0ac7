"""Affine expressions, as maps, sets and memref layouts hold them."""

from __future__ import annotations

from nvvm_lsp.ir.records import Record


class AffineInput(Record):
    kind: str  # "d" for a dimension, "s" for a symbol
    position: int

    def __str__(self) -> str:
        return f"{self.kind}{self.position}"


class AffineBinary(Record):
    operator: str  # "+", "*", "floordiv", "ceildiv" or "mod"
    left: AffineExpr
    right: AffineExpr

    def __str__(self) -> str:
        sides = [
            f"({side})" if isinstance(side, AffineBinary) and self.operator != "+" else str(side)
            for side in (self.left, self.right)
        ]
        return f" {self.operator} ".join(sides)


AffineExpr = int | AffineInput | AffineBinary
# The factor of each input; the key None holds the constant term.
LinearForm = dict[AffineInput | None, int]


def uses_dimension(expression: AffineExpr) -> bool:
    if isinstance(expression, AffineBinary):
        return uses_dimension(expression.left) or uses_dimension(expression.right)
    return isinstance(expression, AffineInput) and expression.kind == "d"


def linear_form(expression: AffineExpr) -> LinearForm | None:
    """Returns None where the expression divides, or multiplies two inputs."""
    if not isinstance(expression, AffineBinary):
        return {expression: 1} if isinstance(expression, AffineInput) else {None: expression} if expression else {}
    left, right = linear_form(expression.left), linear_form(expression.right)
    if left is None or right is None:
        return None
    if expression.operator == "+":
        terms = {term: left.get(term, 0) + right.get(term, 0) for term in left | right}
    elif expression.operator == "*" and (left.keys() <= {None} or right.keys() <= {None}):
        constant, other = (left, right) if left.keys() <= {None} else (right, left)
        terms = {term: factor * constant.get(None, 0) for term, factor in other.items()}
    else:
        return None
    return {term: factor for term, factor in terms.items() if factor}
