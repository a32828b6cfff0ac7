import pytest

from nvvm_lsp.ir.statements import Kind
from support.fixtures import analysed, assert_agrees_with_mlir, assert_marks, function, problems
from support.variants import in_functions, variants

# Some variants of each are valid, and some are not.
OPS = [
    "%r = memref.load %m@memref<«|4x|4x?x»f32>@[«|%i|%i, %j»] : $m",
    "memref.store %x@«f32|f16»@, %m@memref<4x4xf32>@[«%i|%i, %j»] : $m",
    "memref.prefetch %m@memref<4xf32>@[«|%i»], «read|write|both», locality<«3|4»>, «data|instr» : $m",
    "%r = memref.«alloc|alloca»(«|%i»)«|[%j]» : memref<«4|?»xf32«|, strided<[?]>»>",
    "%r = memref.realloc %m@memref<4xf32«|, strided<[1]>|, strided<[2]>»>@«|(%i)» : $m to memref<«8|?»x«f32|f16|f32, 1»>",
    "%r = memref.alloca_scope -> f32 {\n«|memref.alloca_scope.return|memref.alloca_scope.return %i : index|"
    "memref.alloca_scope.return %x@f32@ : f32»\n}",
    "%r = memref.cast %m@memref<«4x8xf32|?x8xf32, strided<[16, 1]>|1x8xf32, strided<[16, 1]>|*xf32»>@ : $m to "
    "memref<«?x?xf32|4x4xf32|?x8xf32|?x8xf32, strided<[?, 1], offset: ?>|?x?xf32, strided<[?, 1], offset: 2>|*xf32|"
    "?x?xf16|?x?xf32, 3|32xf32»>",
    "%r = memref.memory_space_cast %m@memref<«4|*»xf32, 3>@ : $m to memref<«4xf32|?xf32|*xf32|4xf32, strided<[2]>»>",
    "%r = memref.reinterpret_cast %m@memref<64xf32>@ to offset: [«0|%i|-1|0, 0»], sizes: [4«, 8|, %j|»], "
    "strides: [«8|9», 1] : $m to memref<4x«8xf32|?xf32, strided<[?, 1], offset: ?>|8xf32, 3»>",
    "%r = memref.view %m@memref<64xi8«|, 3|, strided<[1]>»>@[%i][«|%j»] : $m to memref<«2|?»xf32«|, strided<[2]>»>",
    "%r = memref.reshape %m@memref<8xf32>@(%s@memref<«1|2|?»xi32>@) : ($m, $s) -> memref<«?x?xf32|*xf32|?x?xi32»>",
    "%r = memref.subview %m@memref<8x16xf32>@[«0|2|%i|8|-1», 0] [«4|8», 16] [«1|2», 1] : $m to "
    "memref<4x16xf32«|, strided<[16, 1], offset: 32>|, strided<[32, 1]>|, strided<[16, 1], offset: ?>»>",
    "%r = memref.subview %m@memref<8x4x2xf32>@[0, 0, 0] [1, «1|4», «1|2»] [1, 1, 1] : $m to "
    "memref<«f32|1xf32, strided<[8]>|1xf32, strided<[2]>|1xf32, strided<[3]>|4xf32, strided<[2]>|4xf32|4x2xf32|2xf32»>",
    "%r = memref.subview %m@memref<«0|4»x«0|4|?»xf32>@[0, 0] [«0|1», 0] [1, 1] : $m to "
    "memref<«0|1»x0xf32, strided<[«0|4|?», 1]>>",
    "%r = memref.subview %m@memref<8x8xf32, affine_map<(i, j)[s] -> (i * s + j)>>@[«0|1», 0] [2, 2] [1, 1] : $m to "
    "memref<2x2xf32, strided<[«?|8», 1], offset: «0|?»>>",
    "%r = memref.expand_shape %m@memref<«8|?»xf32«|, strided<[2]>»>@ [«[0, 1]|[0], [1]|[1, 0]»] "
    "output_shape [«2|%i», 4] : $m into memref<«2|?»x4xf32«|, strided<[8, 2]>»>",
    "%r = memref.collapse_shape %m@memref<«2|1»x«4|1|?»xf32«|, strided<[4, 1]>|, strided<[8, 1]>»>@ [[0, 1]] : $m "
    "into memref<«8|2|?»xf32«|, strided<[1]>|, strided<[?]>|, strided<[8]>»>",
    "%r = memref.collapse_shape %m@memref<«1|2»x1xf32>@ [] : $m into memref<f32>",
    "%r = memref.transpose %m@memref<2x4xf32>@ «(i, j) -> (j, i)|(i, j) -> (i, j)|(i, j) -> (i, i)|(i) -> (i)» : $m to "
    "memref<«4x2xf32|2x4xf32|4x2xf32, strided<[1, 4]>|4x2xf32, affine_map<(i, j) -> (i + j * 4)>»>",
    "%r:4 = memref.extract_strided_metadata %m@memref<«4|4x4»xf32, 3>@ : $m -> memref<f32«|, 3»>, index, index, index",
    "%r = memref.assume_alignment %m@memref<4xf32>@, «0|1|12|16» : $m",
    "%r«|:2» = memref.distinct_objects %m@memref<4xf32>@, %n@memref<?xi8>@ : $m, $n",
    "%r = memref.atomic_rmw «addf|addi|assign|maxs|minnumf|xori» %x@«f32|i32»@, %m@memref<4x«f32|i32»>@[«|%i»] "
    ": ($x, $m) -> $x",
    "%r = memref.generic_atomic_rmw %m@memref<4xf32>@[%i] : $m {\n^new(«%old: f32|%old: i32|»):\n"
    "memref.atomic_yield %x@«f32|i32»@ : $x\n}",
    "memref.dma_start %a@memref<4xf32>@[«|%i»], %b@memref<4xf32, 1>@[%i«|, %j»], %i, %t@memref<i32>@[]«|, %i|, %i, %j» "
    ": $a, $b, $t",
    "memref.dma_wait %t@memref<1xi32>@[«|%i»], %j : $t",
]


@pytest.mark.parametrize("template", OPS, ids=lambda template: template.partition("memref.")[2].split()[0])
def test_each_variant_is_judged_as_by_mlir(template):
    texts = list(in_functions(template))
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)
    assert all(op.statement.kind is not Kind.OPAQUE for text in texts if not problems(text) for op in operations(text))


def operations(text):
    return [op for section in analysed(text).sections for op in section.walk()]


def test_globals_are_judged_as_by_mlir():
    definitions = variants(
        'memref.global «|"private"|"hidden"» «|constant» @g : memref<«2|?»xf32>'
        " «|= uninitialized|= dense<1.0>|= dense<[1.0, 2.0, 3.0]>|= 1.0»"
    )
    uses = variants(
        "«memref.global @g : memref<2xf32, 3>|func.func private @g()|»\n"
        + function("", "%g = memref.get_global @g : memref<2xf32«|, 3»>")
    )
    assert assert_agrees_with_mlir(definitions + uses) == len(definitions + uses) - 2 * 2 * 3 - 1


def test_a_subview_out_of_bounds_is_marked_on_the_entry():
    assert_marks("""
        func.func @f(%m: memref<4x8xf32>) {
          %v = memref.subview %m[0, 4] [4, 6] [1, 1] : memref<4x8xf32> to memref<4x6xf32, strided<[8, 1], offset: 4>>
          //                               ^ mlir/memref-subview-bounds
          return
        }
    """)


def test_the_fix_for_a_subviews_type_keeps_its_rank():
    subview = "%v = memref.subview %m[%i, 2] [1, 4] [1, 2] : memref<4x16xf16, 3> to memref<4xf16>"
    (found,) = problems(function("%m: memref<4x16xf16, 3>, %i: index", subview))
    assert found.fix == "memref<4xf16, strided<[2], offset: ?>, 3>"
