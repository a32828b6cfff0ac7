"""The `gpu.subgroup_mma_*` ops, which become `wmma`. A matrix is the struct of one thread's registers."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.catalog.chips import Requirement, no_chip
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.memrefs import Descriptor, memref_type
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.types import MMA_ROLES
from nvvm_lsp.dialects.nvvm.matrix import wmma_instruction as wmma
from nvvm_lsp.dialects.nvvm.matrix.fragments import Shape, register_bits
from nvvm_lsp.dialects.nvvm.matrix.wmma_tables import MATRICES, extent, shapes_with_extent
from nvvm_lsp.ir.attributes import AffineMap
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, strided_layout
from nvvm_lsp.ir.types import F32, DialectType, FloatType, IntegerType, StructType, Type, VectorType
from nvvm_lsp.ir.wording import counted, one_of

family = Family(effects=[])

_A, _B, _C = (f'!gpu.mma_matrix<16x16xf16, "{role}">' for role in MMA_ROLES)
MMA_OPERANDS = Rule(
    "mlir/gpu-mma-operands",
    "A product takes an `AOp` of M by K, a `BOp` of K by N and a `COp` of M by N, in that order. Only a `COp` can be "
    "stored.",
    given=f"%a: {_A}, %b: {_B}, %c: {_C}",
    wrong=f"%d = gpu.subgroup_mma_compute %b, %a, %c : {_B}, {_A} -> {_C}",
    right=f"%d = gpu.subgroup_mma_compute %a, %b, %c : {_A}, {_B} -> {_C}",
)
_LOAD = f"%a = gpu.subgroup_mma_load_matrix MEMREF[%i, %i] {{leadDimension = 32 : index}} : TYPE -> {_A}"
MMA_MEMREF = Rule(
    "mlir/gpu-mma-memref",
    "A matrix is loaded from, or stored to, a memref whose last dimension has stride 1. To read columns, use the "
    "`transpose` attribute.",
    given="%rows: memref<32x32xf16>, %columns: memref<32x32xf16, strided<[1, 32]>>, %i: index",
    wrong=_LOAD.replace("MEMREF", "%columns").replace("TYPE", "memref<32x32xf16, strided<[1, 32]>>"),
    right=_LOAD.replace("MEMREF", "%rows").replace("TYPE", "memref<32x32xf16>"),
)

_PTX_ELEMENTS = {"si8": "s8", "ui8": "u8", "i32": "s32", "si32": "s32"}
_FLOAT_OPERATIONS = {
    **{"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv"},
    **{"maxf": "llvm.maximum", "minf": "llvm.minimum", "negatef": "fneg"},
}
_INTEGER_OPERATIONS = {"addi": "add", "subi": "sub", "muli": "mul", "divs": "sdiv", "divu": "udiv", "negates": "sub"}


def _matrix_type(op: Statement, name: str) -> DialectType:
    type_ = op.type_of(name)
    assert isinstance(type_, DialectType)
    return type_


def _ptx_element(matrix: DialectType) -> str:
    is_tf32 = matrix["element"] == F32 and matrix["operand"] != "COp"
    return "tf32" if is_tf32 else _PTX_ELEMENTS.get(str(matrix["element"]), str(matrix["element"]))


def _wmma_matrix(matrix: DialectType, *, transposed: bool = False) -> wmma.WmmaMatrix:
    letter, element = matrix["operand"][0].lower(), _ptx_element(matrix)
    if shapes := shapes_with_extent(letter, element, *matrix["shape"]):
        return wmma.WmmaMatrix(shapes[0], letter, element, "col" if transposed else "row")
    sizes = dict.fromkeys("x".join(map(str, extent(shape, letter))) for shape in MATRICES[letter].get(element, ()))
    others = (
        f"its `{matrix['operand']}` of {matrix['element']} is {one_of(sizes)}" if sizes else "no size has that role"
    )
    raise CannotLowerError(f"wmma has no {matrix}; {others}")


@family.type_conversion("gpu.mma_matrix")
def _convert_mma_matrix(matrix: DialectType, convert: Callable[[Type], Type]) -> Type:
    return _wmma_matrix(matrix).fragment.result


def _needs(matrix: DialectType) -> Requirement:
    try:
        return _wmma_matrix(matrix).requirement
    except CannotLowerError as error:
        return no_chip(str(error))


load = family.op(
    "gpu.subgroup_mma_load_matrix",
    "The warp loads a matrix that starts at the indices. `leadDimension` is the distance from row to row, in the "
    "memref's elements. An `AOp` or `BOp` of f32 is multiplied as tf32.",
)
store = family.op("gpu.subgroup_mma_store_matrix", "The warp stores a `COp` matrix, starting at the indices.")
compute = family.op(
    "gpu.subgroup_mma_compute",
    "The warp computes A * B + C. `a_transpose` and `b_transpose` must match the `transpose` of the loads.",
)

load.effects(effects.Reads("srcMemref", "indices", for_warp=True), effects.JoinsLanes())
store.effects(effects.Writes("dstMemref", "indices", for_warp=True), effects.JoinsLanes())
compute.effects(effects.JoinsLanes())
load.requirement(lambda op: _needs(_matrix_type(op, "res")))
store.requirement(lambda op: _needs(_matrix_type(op, "src")))


@(load | store).rule
def _check_mma_memref(op: Statement) -> Findings:
    name = "srcMemref" if "srcMemref" in op.operand_groups else "dstMemref"
    memref = memref_type(op, name)
    layout = strided_layout(memref)
    if isinstance(memref.layout, AffineMap) and len(memref.layout.results) != 1:
        yield MMA_MEMREF.at(
            op.operand(name).type_span, f"the last dimension needs stride 1, and {memref} has no strides"
        )
    if layout is not None and layout.strides[-1:] not in ((), (1,)):
        message = f"the last dimension needs stride 1, and in {memref} it has {layout.strides[-1] or 'no fixed one'}"
        yield MMA_MEMREF.at(op.operand(name).type_span, message)


@store.rule
def _check_store(op: Statement) -> Findings:
    if (role := _matrix_type(op, "src")["operand"]) != "COp":
        yield MMA_OPERANDS.at(op.operand("src").type_span, f"only a `COp` matrix can be stored, not one of `{role}`")


def _place(op: Statement, emit: Emitter, name: str, matrix: DialectType) -> tuple[LlvmValue, LlvmValue]:
    """The matrix's address, and the distance of its rows in its own elements, which is how `wmma` counts."""
    memref, indices = Descriptor.of(emit, name), emit.operands("indices")
    if len(indices) != len(memref.shape):
        raise CannotLowerError(
            f"{memref.type} takes {counted(len(memref.shape), 'index', 'indices')}, not {len(indices)}"
        )
    stride = op.integer("leadDimension")
    if isinstance(memref.element, VectorType):
        stride = stride * (register_bits(memref.element) or 0) // matrix["element"].width
    return memref.address(indices), constant(stride)


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    matrix = _matrix_type(op, "res")
    place = _place(op, emit, "srcMemref", matrix)
    emit.define(wmma.emit_wmma_load(emit, _wmma_matrix(matrix, transposed=op.flag("transpose")), *place))


def _registers(emit: Emitter, matrix: LlvmValue) -> list[LlvmValue]:
    return emit.unpack(matrix) if isinstance(matrix.type, StructType) else [matrix]


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    matrix = _matrix_type(op, "src")
    address, stride = _place(op, emit, "dstMemref", matrix)
    stored = _wmma_matrix(matrix, transposed=op.flag("transpose"))
    wmma.emit_wmma_store(emit, stored, address, _registers(emit, emit.operand("src")), stride)


@compute.rule
def _check_compute(op: Statement) -> Findings:
    names = ("opA", "opB", "opC")
    a, b, c = matrices = [_matrix_type(op, name) for name in names]
    for name, matrix, role in zip(names, matrices, MMA_ROLES, strict=True):
        if matrix["operand"] != role:
            message = f"the matrices come as `AOp`, `BOp`, `COp`, so this must be `{role}`, not `{matrix['operand']}`"
            yield MMA_OPERANDS.at(op.operand(name).type_span, message)
    (m, k), (inner, n) = a["shape"], b["shape"]
    if inner != k:
        yield MMA_OPERANDS.at(op.operand("opB").type_span, f"A has {k} columns, so B needs {k} rows, not {inner}")
    if c["shape"] != (m, n):
        yield MMA_OPERANDS.at(op.result.span, f"the product is {m}x{n}, but C is {'x'.join(map(str, c['shape']))}")


def _product(op: Statement) -> wmma.WmmaProduct:
    a, c = _matrix_type(op, "opA"), _matrix_type(op, "opC")
    (m, n), (_, k) = c["shape"], a["shape"]
    first, second = ("col" if op.flag(name) else "row" for name in ("a_transpose", "b_transpose"))
    return wmma.WmmaProduct(Shape(m, n, k), _ptx_element(a), _ptx_element(c), (first, second))


@compute.requirement
def _compute_requirement(op: Statement) -> Requirement:
    a, b = (_matrix_type(op, name)["element"] for name in ("opA", "opB"))
    return _product(op).requirement if a == b else no_chip(f"wmma multiplies one type, not {a} by {b}")


@compute.lowering
def _lower_compute(op: Statement, emit: Emitter) -> None:
    emit.define(wmma.emit_wmma_mma(emit, _product(op), *(_registers(emit, matrix) for matrix in emit.operands())))


def _elements_type(emit: Emitter, matrix: DialectType) -> VectorType:
    fragment, element = _wmma_matrix(matrix).fragment, matrix["element"]
    return VectorType(
        (fragment.size * (register_bits(fragment.register) or 0) // element.width,), emit.convert(element)
    )


def _elements(emit: Emitter, matrix: DialectType, value: LlvmValue) -> LlvmValue:
    """One thread's share of a matrix, as a vector of its elements."""
    words = [emit.cast("bitcast", register, _word(register.type)) for register in _registers(emit, value)]
    packed = emit.pack(VectorType((len(words),), words[0].type), words)
    return emit.cast("bitcast", packed, _elements_type(emit, matrix))


def _word(register: Type) -> Type:
    return IntegerType(32) if isinstance(register, VectorType) else register


def _define_matrix(op: Statement, emit: Emitter, elements: LlvmValue) -> None:
    matrix = _matrix_type(op, "res")
    if elements.type != _elements_type(emit, matrix):
        raise CannotLowerError(f"this cannot give {matrix}, since a thread holds other elements of that")
    fragment = _wmma_matrix(matrix).fragment
    words = emit.unpack(emit.cast("bitcast", elements, VectorType((fragment.size,), _word(fragment.register))))
    registers = [emit.cast("bitcast", word, fragment.register) for word in words]
    emit.define(emit.pack(fragment.struct, registers) if fragment.size > 1 else registers[0])


@family.op("gpu.subgroup_mma_constant_matrix", "A matrix with the same value in every element.").lowering
def _lower_subgroup_mma_constant_matrix(op: Statement, emit: Emitter) -> None:
    type_ = _elements_type(emit, _matrix_type(op, "res"))
    _define_matrix(op, emit, emit.pack(type_, [emit.operand("value")] * type_.count))


@family.op("gpu.subgroup_mma_elementwise", "Applies one operation to each element of its matrices.").lowering
def _lower_subgroup_mma_elementwise(op: Statement, emit: Emitter) -> None:
    kind, matrix = op.case("opType"), _matrix_type(op, "res")
    if kind in ("extf", "truncf"):
        raise CannotLowerError("PTX leaves it undefined which f32 element of a thread matches which f16 element")
    name = (_FLOAT_OPERATIONS if isinstance(matrix["element"], FloatType) else _INTEGER_OPERATIONS).get(kind)
    wanted = 1 if kind.startswith("negate") else 2
    if name is None:
        raise CannotLowerError(f"`{kind}` does not apply to {matrix['element']}")
    if op.operand_types != (matrix,) * wanted:
        raise CannotLowerError(f"`{kind}` takes {counted(wanted, 'matrix', 'matrices')} of its result's type")
    first, *others = (_elements(emit, matrix, value) for value in emit.operands())
    if "." in name:
        result = emit.intrinsic(name, [first, *others], first.type)
    elif name == "fneg":
        result = emit.instruction(first.type, f"fneg {first}")
    else:
        result = emit.binary(name, first, others[0]) if others else emit.binary(name, constant(0, first.type), first)
    _define_matrix(op, emit, result)


def _own_position(op: Statement, emit: Emitter) -> LlvmValue:
    if len(op.group("indices")) != 1:
        raise CannotLowerError("a thread's elements form one row, so this takes one index")
    return emit.operand("indices")


@family.op(
    "gpu.subgroup_mma_extract_thread_local",
    "One of the elements that this thread holds. Its place in the matrix is not defined.",
).lowering
def _lower_subgroup_mma_extract_thread_local(op: Statement, emit: Emitter) -> None:
    elements = _elements(emit, _matrix_type(op, "matrix"), emit.operand("matrix"))
    emit.define(emit.instruction(element_of(elements.type), f"extractelement {elements}, {_own_position(op, emit)}"))


@family.op(
    "gpu.subgroup_mma_insert_thread_local",
    "Replaces one of the elements that this thread holds. Its place in the matrix is not defined.",
).lowering
def _lower_subgroup_mma_insert_thread_local(op: Statement, emit: Emitter) -> None:
    elements = _elements(emit, _matrix_type(op, "matrix"), emit.operand("matrix"))
    replaced = f"insertelement {elements}, {emit.operand('value')}, {_own_position(op, emit)}"
    _define_matrix(op, emit, emit.instruction(elements.type, replaced))
