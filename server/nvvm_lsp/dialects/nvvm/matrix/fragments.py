"""Shapes, and fragments: the share of a matrix that one thread holds in registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.attributes import DialectAttr
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import F16, F32, F64, I32, StructType, Type, VectorType, listed

F16X2 = VectorType((2,), F16)
WARP_SIZE = 32

INT8 = ("s8", "u8")
INT4 = ("s4", "u4")
FLOAT8 = ("e4m3", "e5m2")
NARROW_FLOATS = (*FLOAT8, "e3m2", "e2m3", "e2m1")

# The room that a value takes in a register. The 6-bit and 4-bit floats are padded to a byte.
ELEMENT_BITS = {
    "f64": 64,
    **dict.fromkeys(("f32", "tf32", "s32"), 32),
    **dict.fromkeys(("f16", "bf16"), 16),
    **dict.fromkeys(INT8 + NARROW_FLOATS, 8),
    **dict.fromkeys(INT4, 4),
    "b1": 1,
}
_OWN_REGISTERS: dict[str, Type] = {"f16": F16X2, "f32": F32, "f64": F64}


class Shape(NamedTuple):
    """A is m by k, B is k by n, and the accumulator is m by n."""

    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"m{self.m}n{self.n}k{self.k}"

    @property
    def attribute(self) -> str:
        return f"#nvvm.shape<m = {self.m}, n = {self.n}, k = {self.k}>"


def shape_of(op: Statement) -> Shape:
    shape = op.attribute("shape", DialectAttr)
    return Shape(shape["m"], shape["n"], shape["k"])


class Fragment(NamedTuple):
    size: int  # in registers
    register: Type

    def __str__(self) -> str:
        return f"{self.size} x {self.register}"

    @property
    def types(self) -> tuple[Type, ...]:
        return (self.register,) * self.size

    @property
    def struct(self) -> StructType:
        return StructType(self.types)

    @property
    def result(self) -> Type:
        """What a load returns: a struct, but one register stands alone."""
        return self.register if self.size == 1 else self.struct


def fragment(element: str, values: int) -> Fragment:
    """The registers for that many values of a PTX type. Most types are packed into i32."""
    bits = ELEMENT_BITS[element]
    return Fragment(values * bits // max(bits, 32), _OWN_REGISTERS.get(element, I32))


def describe_registers(types: Sequence[Type]) -> str:
    if not types:
        return "none"
    return str(Fragment(len(types), types[0])) if len(set(types)) == 1 else listed(list(types))


def register_bits(type_: Type) -> int | None:
    if isinstance(type_, VectorType):
        return type_.count * (bit_width(type_.element) or 0) or None
    return bit_width(type_)


def as_registers(emit: Emitter, values: Sequence[LlvmValue], wanted: Fragment, matrix: str) -> list[LlvmValue]:
    """Reinterprets values of the right size, such as `vector<2xbf16>` for i32."""
    if [register_bits(value.type) for value in values] != [register_bits(wanted.register)] * wanted.size:
        found = describe_registers([value.type for value in values])
        raise CannotLowerError(f"the instruction takes {matrix} as {wanted}, not {found}")
    return [emit.cast("bitcast", value, wanted.register) for value in values]
