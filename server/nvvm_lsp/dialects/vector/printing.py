"""`vector.print`, which in device code goes through the driver's `vprintf`."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.printf import print_formatted
from nvvm_lsp.dialects.vector.values import elements_of
from nvvm_lsp.ir.attributes import StringAttr
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width, element_of, shape_of
from nvvm_lsp.ir.types import INDEX, FloatType, IntegerType, Type

family = Family(effects=[])

_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}
_MOST_NUMBERS = 32  # the device's `printf` takes no more arguments

family.cases(
    "PrintPunctuation",
    {
        "no_punctuation": "Nothing follows the value.",
        "newline": "The line ends after the value.",
        "comma": "A comma and a space follow the value.",
        "open": "An opening parenthesis.",
        "close": "A closing parenthesis.",
    },
)
print_ = family.op("vector.print", "Prints a scalar, a vector or a string, from each thread that reaches it.")


def _conversion(element: Type) -> str:
    if isinstance(element, FloatType):
        return "%g"
    width = bit_width(element) or 64
    if width not in (*range(1, 33), 64):
        raise CannotLowerError(f"`printf` has no format for {element}")
    unsigned = element == INDEX or (isinstance(element, IntegerType) and element.sign == "u")
    return f"%{'ll' * (width == 64)}{'u' if unsigned else 'd'}"


@print_.lowering
def _lower_print(op: Statement, emit: Emitter) -> None:
    literal, punctuation = op.find("stringLiteral", StringAttr), _PUNCTUATION[op.case("punctuation")]
    if not op.has("source"):
        print_formatted(emit, literal.value.replace("%", "%%") if literal else punctuation, [])
        return
    element, shape = element_of(op.type_of("source")), shape_of(op.type_of("source"))
    numbers = elements_of(emit, emit.operand("source"))
    conversion = text = _conversion(element)
    for size in reversed(() if shape is None else shape or (1,)):
        text = f"( {', '.join([text] * (size or 1))} )"
    *leads, tail = (text + punctuation).split(conversion)
    for first in range(0, len(numbers), _MOST_NUMBERS):
        last = first + _MOST_NUMBERS
        part = "".join(lead + conversion for lead in leads[first:last]) + tail * (last >= len(numbers))
        print_formatted(emit, part, [(number, element) for number in numbers[first:last]])
