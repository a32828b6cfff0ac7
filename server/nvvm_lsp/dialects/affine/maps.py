"""An affine map or set with the operands that fill its dimensions and symbols: syntax, rules and evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from nvvm_lsp.dialects.common import division, indexing
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.affine import AffineBinary, AffineExpr, AffineInput, uses_dimension
from nvvm_lsp.ir.attributes import AffineMap, IntegerSet
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.types import I64
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.builtin_literals import AffineValue
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.op_parser import OpParser, Use

MAP_SHAPE = Rule(
    "mlir/affine-map-shape",
    "An affine map or set takes one operand for each of its dimensions, in `( )`, and for each of its symbols, in "
    "`[ ]`. The op decides how many results the map must have.",
    given="%i: index, %n: index",
    wrong="%at = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%i, %n)",
    right="%at = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%i)[%n]",
)


def _describe_inputs(dimensions: int, symbols: int) -> str:
    return f"{counted(dimensions, 'dimension')} and {counted(symbols, 'symbol')}"


def read_inputs(p: OpParser, attribute: str, group: str, *, exact: bool = True) -> None:
    """`(%dimensions)[%symbols]` for the map or set just read. Unless `exact`, only their total matters."""
    start, takes = p.reader.start, p.attributes[attribute]
    given = len(p.operands(group, "(")), len(p.operands(group, "[") if p.at("[") else ())
    if exact and isinstance(takes, AffineMap | IntegerSet) and given != (takes.dimensions, takes.symbols):
        message = f"this gives {_describe_inputs(*given)}, but `{takes}` takes {takes.dimensions} and {takes.symbols}"
        raise SyntaxFault(MAP_SHAPE.at(p.reader.since(start), message))


class InlineMap:
    """Builds a map from expressions over values, such as the subscripts `[%i + 1, symbol(%n)]`.

    Statements are shared between lines that differ in their value names, so each mention is an input of its own.
    """

    def __init__(self, p: OpParser) -> None:
        self._p = p
        self._start = p.reader.start
        self._inputs: dict[str, list[Use]] = {"d": [], "s": []}
        self._results: list[AffineExpr] = []

    def read_result(self) -> None:
        start = self._p.reader.start
        expression = self._p.reader.affine_expression(self._p.use)
        self._results.append(self._bound(expression, self._p.reader.since(start)))

    def _bound(self, expression: AffineExpr, span: Span) -> AffineExpr:
        if isinstance(expression, AffineValue):
            if not isinstance(expression.source, Use):
                self._p.reader.reject(f"`{expression.source}` is not a value; write `%{expression.source}`", span)
            self._inputs[expression.kind].append(expression.source)
            return AffineInput(expression.kind, len(self._inputs[expression.kind]) - 1)
        if not isinstance(expression, AffineBinary):
            return expression
        operator, left, right = (
            expression.operator,
            self._bound(expression.left, span),
            self._bound(expression.right, span),
        )
        is_affine = operator == "+" or not uses_dimension(right) or (operator == "*" and not uses_dimension(left))
        if not is_affine and not self._inputs["s"]:  # after one `symbol(%n)`, a plain `%n` is that symbol too
            self._p.reader.reject(f"`{operator}` by a dimension is not affine; use a constant or `symbol(%n)`", span)
        return AffineBinary(operator, left, right)

    def finish(self, attribute: str, group: str) -> None:
        dimensions, symbols = self._inputs.values()
        map_ = AffineMap(len(dimensions), len(symbols), tuple(self._results))
        self._p.set(attribute, map_, self._p.reader.since(self._start))
        self._p.add_uses(group, dimensions + symbols)


def check_input_count(takes: AffineMap | IntegerSet, operands: Sequence[Operand], span: Span) -> Findings:
    if len(operands) != takes.dimensions + takes.symbols:
        inputs = _describe_inputs(takes.dimensions, takes.symbols)
        yield MAP_SHAPE.at(span, f"this has {inputs}, but is given {counted(len(operands), 'operand')}")


def remainder(emit: Emitter, dividend: LlvmValue, divisor: LlvmValue) -> LlvmValue:
    """The remainder of a division that rounds down, so it is never negative."""
    signed = emit.binary("srem", dividend, divisor)
    return emit.select(emit.compare("icmp slt", signed, 0), emit.binary("add", signed, divisor), signed)


_OPERATORS = {
    "+": indexing.plus,
    "*": indexing.times,
    "floordiv": division.floor_signed,
    "ceildiv": division.ceiling_signed,
    "mod": remainder,
}


def evaluate(emit: Emitter, expression: AffineExpr, dimensions: int, inputs: Sequence[LlvmValue]) -> LlvmValue:
    """`inputs` are that many dimensions, and then the symbols."""
    if isinstance(expression, int):
        return indexing.index(expression)
    if isinstance(expression, AffineInput):
        return inputs[expression.position + dimensions * (expression.kind == "s")]
    left, right = (evaluate(emit, side, dimensions, inputs) for side in (expression.left, expression.right))
    if expression.operator not in ("+", "*") and (divisor := indexing.number_in(right)) is not None and divisor <= 0:
        raise CannotLowerError(f"the right side of `{expression.operator}` must be positive, not {divisor}")
    return _OPERATORS[expression.operator](emit, left, right)


def results_of(emit: Emitter, attribute: str, inputs: Sequence[LlvmValue]) -> list[LlvmValue]:
    """Emits the results of one of the current op's maps."""
    map_ = emit.operation.statement.attribute(attribute, AffineMap)
    return [evaluate(emit, result, map_.dimensions, inputs) for result in map_.results]


def extreme(emit: Emitter, which: str, values: Sequence[LlvmValue]) -> LlvmValue:
    """`which` is "min" or "max"."""
    return reduce(lambda best, value: emit.intrinsic(f"llvm.s{which}", [best, value], I64), values)
