from itertools import product

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, problems
from support.lowering import opcodes, ptx
from support.matrices import HALVES, wmma_load, wmma_mma, wmma_store

SHAPES = ((16, 16, 16), (32, 8, 16), (8, 32, 16), (16, 16, 8), (8, 8, 4))
TYPES = ("f16", "f32", "tf32", "bf16", "s8", "u8", "s32", "f64")
SUMS = {"f16": ("f16", "f32"), "tf32": ("f32",), "s8": ("s32",), "u8": ("s32",), "f64": ("f64",)}
DOUBLES = ((8, 8, 4), "f64", "f64", (1, "f64"), (1, "f64"), (2, "f64"))


def plausible(shape, matrix, element):
    """The registers that the matrix would have if it existed."""
    m, n, k = shape
    if element == "f16":
        return (4 if matrix == "c" else 8, HALVES)
    values = {"a": m * k, "b": k * n, "c": m * n}[matrix] // 32
    packed = {"bf16": 2, "s8": 4, "u8": 4}.get(element, 1)
    return (max(values // packed, 1), element if element in ("f32", "f64") else "i32")


def accepted(samples):
    """How many of them `mlir-opt` accepts. We agree on each, and those all become an instruction."""
    count = len(samples) - assert_agrees_with_mlir(sample.text() for sample in samples)
    texts = [sample.text(f"f{number}") for number, sample in enumerate(samples)]
    code = ptx("".join(text for text in texts if not problems(text)))
    assert sum(opcode.startswith("wmma.") for opcode in opcodes(code)) == count
    return count


def test_each_load_and_store_is_judged_as_by_mlir():
    assert accepted([wmma_load(*form, plausible(*form)) for form in product(SHAPES, "abc", TYPES)]) == 33
    assert accepted([wmma_store(s, element, plausible(s, "c", element)) for s, element in product(SHAPES, TYPES)]) == 11


def test_each_product_is_judged_as_by_mlir():
    samples = [
        wmma_mma(shape, element, sums, *map(plausible, [shape] * 3, "abc", (element, element, sums)))
        for shape, element, sums in product(SHAPES, TYPES, ("f16", "f32", "s32", "f64"))
        if shape == (16, 16, 16) or sums in SUMS.get(element, ())
    ]
    assert accepted(samples) == 14


def test_registers_and_address_spaces_are_judged_as_by_mlir():
    fragments = [(1, "f64"), (2, "f64"), (3, "f64"), (2, "f32")]
    samples = [wmma_load((8, 8, 4), matrix, "f64", fragment) for matrix in "ac" for fragment in fragments]
    samples += [wmma_store((8, 8, 4), "f64", fragment) for fragment in fragments]
    samples += [wmma_mma(*DOUBLES[:5], c, d) for c, d in product(fragments, repeat=2)]
    samples += [wmma_store((8, 8, 4), "f64", (2, "f64"), space=space) for space in range(8)]
    assert accepted(samples) == 7


def test_the_dimension_that_fits_no_shape_is_marked():
    assert_marks("""
        func.func @f(%p: !llvm.ptr, %stride: i32) {
          %a = nvvm.wmma.load %p, %stride {m = 8 : i32, n = 16 : i32, k = 4 : i32, eltype = #nvvm.mma_type<f64>,
          //                                                ^^^^^^^^ mlir/wmma-form
            frag = #nvvm.mma_frag<a>, layout = #nvvm.mma_layout<row>} : (!llvm.ptr) -> f64
          return
        }
    """)


def test_a_load_of_one_register_returns_it_in_a_struct():
    program = Program(wmma_load((8, 32, 16), "a", "s8", (1, "i32"), "col").text(), gpu=lambda name, arguments: 77)
    assert program("f", 512, 32) == (77,)
    [(name, arguments)] = program.calls
    assert name.startswith("llvm.nvvm.wmma.m8n32k16.load.a.col.stride.s8")
    assert arguments == [512, 32]


def test_a_store_passes_its_stride_last():
    program = Program(wmma_store((8, 8, 4), "f64", (2, "f64")).text())
    program("f", 512, 8, 1.5, 2.5)
    [(name, arguments)] = program.calls
    assert name.startswith("llvm.nvvm.wmma.m8n8k4.store.d.row.stride.f64")
    assert arguments == [512, 1.5, 2.5, 8]


def test_a_product_passes_a_then_b_then_c():
    sample = wmma_mma((32, 8, 16), "u8", "s32", (4, "i32"), (1, "i32"), (8, "i32"), layouts=("col", "row"))
    program = Program(sample.text(), gpu=lambda name, arguments: tuple(range(50, 58)))
    assert program("f", *range(13)) == tuple(range(50, 58))
    assert program.calls == [("llvm.nvvm.wmma.m32n8k16.mma.col.row.u8", list(range(13)))]
