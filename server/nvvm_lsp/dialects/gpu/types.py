"""The gpu dialect's types, which its definitions leave to hand-written syntax."""

from __future__ import annotations

import re

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.types import F16, F32, F64, DialectType, IntegerType, Type
from nvvm_lsp.ir.wording import code_list, one_of
from nvvm_lsp.syntax.reader import Reader

family = Family()

MMA_MATRIX_TYPE = Rule(
    "mlir/gpu-mma-matrix-type",
    "A `!gpu.mma_matrix` has two sizes, elements of si8, ui8, i32, f16, f32 or f64, and one of the roles `AOp`, `BOp` "
    "and `COp`.",
    wrong='func.func private @use(!gpu.mma_matrix<16x16xi8, "AOp">)',
    right='func.func private @use(!gpu.mma_matrix<16x16xsi8, "AOp">)',
)

ASYNC_TOKEN = DialectType("gpu.async.token")
MMA_ROLES = ("AOp", "BOp", "COp")
_MMA_ELEMENTS = (IntegerType(8, "s"), IntegerType(8, "u"), IntegerType(32), F16, F32, F64)
_HANDLES = ("async.token", "sparse.dntensor_handle", "sparse.spmat_handle", "sparse.spgemmop_handle")
_SIZE = re.compile(r"(\d{1,18})\s*x")

for _handle in _HANDLES:
    family.literal_syntax(f"!gpu.{_handle}")(lambda _reader, name=f"gpu.{_handle}": DialectType(name))


def mma_matrix(shape: tuple[int, ...], element: Type, operand: str) -> DialectType:
    body = f'<{"".join(f"{size}x" for size in shape)}{element}, "{operand}">'
    return DialectType("gpu.mma_matrix", (("element", element), ("operand", operand), ("shape", shape)), body)


@family.literal_syntax("!gpu.mma_matrix")
def _read_mma_matrix(reader: Reader) -> Type:
    reader.expect("<")
    shape = []
    while size := _SIZE.match(reader.text, reader.start, reader.limit):  # `16x16xf16` is not made of tokens
        shape.append(int(size[1]))
        reader.seek(size.end())
    element = reader.type()
    reader.expect(",")
    reader.expected += [f'"{role}"' for role in MMA_ROLES]
    operand = reader.string()
    reader.expect(">")
    return mma_matrix(tuple(shape), element, operand)


@family.literal_rule("!gpu.mma_matrix")
def _check_mma_matrix(matrix: DialectType, span: Span) -> Findings:
    element = matrix["element"]
    if matrix["operand"] not in MMA_ROLES:
        yield MMA_MATRIX_TYPE.at(span, f"a matrix's role is {code_list(MMA_ROLES)}, not `{matrix['operand']}`")
    if len(matrix["shape"]) != 2:
        yield MMA_MATRIX_TYPE.at(span, f"a matrix has two sizes, as in `16x16xf16`, not {len(matrix['shape'])}")
    is_32_bit_integer = isinstance(element, IntegerType) and element.width == 32
    if element not in _MMA_ELEMENTS and not is_32_bit_integer and not is_vague(element):
        yield MMA_MATRIX_TYPE.at(span, f"a matrix holds {one_of(_MMA_ELEMENTS)}, not {element}")
