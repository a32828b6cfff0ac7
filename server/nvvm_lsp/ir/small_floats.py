"""The floats of 8 bits and fewer: their layouts, and the code of a number in each."""

from __future__ import annotations

import math

from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.types import FloatType, Type


class Format(Record):
    """The codes are of magnitudes, without the sign bit."""

    width: int
    mantissa: int  # bits
    bias: int
    largest: int  # the code of the largest finite value
    overflow: int  # the code of a value beyond that
    nan: int | None

    @property
    def sign(self) -> int:
        return 1 << self.width - 1

    @property
    def has_infinity(self) -> bool:
        return self.overflow not in (self.largest, self.nan)


SCALE = FloatType("f8E8M0FNU")  # only an exponent: no sign, no mantissa and no zero
FORMATS: dict[Type, Format] = {
    FloatType("f8E5M2"): Format(8, 2, 15, 0x7B, 0x7C, 0x7E),
    FloatType("f8E4M3"): Format(8, 3, 7, 0x77, 0x78, 0x7C),
    FloatType("f8E3M4"): Format(8, 4, 3, 0x6F, 0x70, 0x78),
    FloatType("f8E4M3FN"): Format(8, 3, 7, 0x7E, 0x7F, 0x7F),
    # The one NaN of these three takes the place of a negative zero.
    FloatType("f8E5M2FNUZ"): Format(8, 2, 16, 0x7F, 0x80, 0x80),
    FloatType("f8E4M3FNUZ"): Format(8, 3, 8, 0x7F, 0x80, 0x80),
    FloatType("f8E4M3B11FNUZ"): Format(8, 3, 11, 0x7F, 0x80, 0x80),
    FloatType("f6E2M3FN"): Format(6, 3, 1, 0x1F, 0x1F, None),
    FloatType("f6E3M2FN"): Format(6, 2, 3, 0x1F, 0x1F, None),
    FloatType("f4E2M1FN"): Format(4, 1, 1, 0x7, 0x7, None),
    SCALE: Format(8, 0, 127, 0xFE, 0xFF, 0xFF),
}


def encoded(value: float, type_: Type) -> int:
    """Rounded to nearest, ties to even. The value is a decimal literal's, so it is no NaN."""
    format_, magnitude = FORMATS[type_], min(abs(value), 2.0**200)
    least_exponent = -format_.bias if type_ == SCALE else 1 - format_.bias
    exponent = max(math.frexp(magnitude)[1] - 1, least_exponent) if magnitude else least_exponent
    # The significand's leading one adds itself to the exponent's field, and so does a carry.
    significand = round(math.ldexp(magnitude, format_.mantissa - exponent))
    code = max((exponent + format_.bias - 1 << format_.mantissa) + significand, 0)
    code = code if code <= format_.largest else format_.overflow
    has_sign = type_ != SCALE and (code != 0 or format_.nan != format_.sign)
    return code | format_.sign if has_sign and math.copysign(1, value) < 0 else code
