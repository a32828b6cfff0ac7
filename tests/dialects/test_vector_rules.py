import pytest

from nvvm_lsp.ir.statements import Kind
from nvvm_lsp.ir.types import UNKNOWN
from support.fixtures import analysed, assert_agrees_with_mlir, assert_marks, problems
from support.variants import in_functions

MATRIX = "%v@vector<2x4xf32>@"
# Some variants of each are valid, and some are not.
OPS = [
    f"%r = vector.extract {MATRIX}[«|1|2|-1|-2|%i|1, 3|1, 4|0, 0, 0»] : «f32|vector<f32>|vector<1xf32>|vector<4xf32>|$v» from $v",
    f"%r = vector.insert %x@«f32|vector<f32>|vector<4xf32>|vector<3xf32>»@, {MATRIX}[«|1|2|%i, 3|1, 4»] : $x into $v",
    "%r = vector.extract %v@vector<2x«1|[1]|2»xf32>@[«0|0, 0»] : «f32|vector<1xf32>|vector<[1]xf32>|vector<1x1xf32>» from $v",
    "%r = vector.broadcast %x@«f32|i32|vector<f32>|vector<1xf32>|vector<[1]xf32>|vector<4xf32>|vector<2x1xf32>»@ : $x "
    "to vector<«4|2x4|2x[4]|3x2»xf32>",
    f"%r = vector.shape_cast {MATRIX} : $v to vector<«8xf32|6xf32|[8]xf32|8xi32|1x4x2xf32»>",
    f"%r = vector.bitcast {MATRIX} : $v to vector<«2x8xf16|2x4xf16|4x4xf16|2x2xindex|8xi32»>",
    "%r = vector.type_cast %m@memref<2x4xf32«|, strided<[4, 1]>|, strided<[8, 1]>»>@ : $m to "
    "memref<«vector<2x4xf32>|2xvector<4xf32>|vector<8xf32>|vector<2x4xi32>|vector<2x4xf32>, 3»>",
    "%r = vector.shuffle %a@vector<«|2x|2x4x»f32>@, %b@vector<«|3x|3x4x»f32>@ [«|0, 1|-1, 4|5»] : $a, $b",
    f"%r = vector.transpose {MATRIX}, [«1, 0|0, 1|0, 0|0|1, 2»] : $v to vector<«4x2|2x4|8»xf32>",
    "%r:2 = vector.deinterleave %v@vector<«4|5»xf32>@ : $v -> vector<2xf32>",
    "%r = vector.extract_strided_slice %v@vector<«4|[4]»x8xf32>@ {offsets = [«0|2|3|0, 0»], sizes = [«2|4|0»], "
    "strides = [«1|2»]} : $v to vector<«2|[4]»x8xf32>",
    "%r = vector.insert_strided_slice %p@vector<«2|[4]|2x2|2x2x2»xf32>@, %v@vector<2x«4|[4]»xf32>@ "
    "{offsets = [«0, 0|1, 2|0, 3|0»], strides = [«1|1, 1»]} : $p into $v",
    "%r = vector.scalable.extract %v@vector<[8]xf32>@[«0|2|4»] : vector<4xf32> from $v",
    "%r = vector.constant_mask [«|0|1|2, 4|0, 4|2, 3|3, 4»] : vector<«|2x|2x4x|2x[4]x»i1>",
    "%r = vector.create_mask «|%i|%i, %j» : vector<«|2x|2x4x»i1>",
    "%r = vector.load %m@memref<«8xf32|8xf16|8xf32, strided<[2]>|8xvector<4xf32>|8xvector<2x4xf32>»>@[«%i|%i, %j»] : $m, "
    "vector<«|1x|4x|2x4x»f32>",
    "vector.store %v@vector<«|1x|4x|2x4x»f32>@, %m@memref<«f32|8xf32|8xi32|8xf32, strided<[?]>»>@[«|%i»] : $m, $v",
    "%r = vector.«maskedload|expandload» %m@memref<8x«f32|i32»>@[«|%i»], %k@vector<«4|8»xi1>@, %p@vector<«4|8»xf32>@ "
    ": $m, $k, $p into vector<4xf32>",
    "vector.«maskedstore|compressstore» %m@memref<8x«f32|i32»>@[«|%i»], %k@vector<«4|8»xi1>@, %v@vector<4xf32>@ : $m, $k, $v",
    "%r = vector.gather %m@«memref|tensor»<«8|*»xf32>@[%i][%d@vector<«4|8»xi32>@], %k@vector<«4|8»xi1>@, "
    "%p@vector<4xf32>@ : $m, $d, $k, $p into $p",
    "%r = vector.reduction <«add|xor|maxsi|minimumf»>, %v@vector<«4|2x4»x«f32|index»>@ : $v into «f32|index»",
    f"%r = vector.multi_reduction <add>, {MATRIX}, %a@«f32|vector<2xf32>|vector<4xf32>»@ [«0|1|0, 1»] : $v to $a",
    f"%r:2 = vector.scan <«add|or»>, {MATRIX}, %a@vector<«2|4|2x4»xf32>@ {{inclusive = true, reduction_dim = «0|1|2»}} : $v, $a",
    "%r = vector.outerproduct %a@vector<«2|[2]|2x2»xf32>@, %b@«f32|vector<4xf32>|vector<[4]xf32>|vector<4xf16>»@"
    "«|, %c@vector<2x4xf32>@» «|{kind = #vector.kind<and>}» : $a, $b",
    "%r = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> («k, n|n, k|k, k|k»)>, "
    'affine_map<(m, n, k) -> («m, n|n, m»)>], iterator_types = ["parallel", "parallel"«, "reduction"|, "parallel"|, "sum"|»]} '
    "%a@vector<2x4xf16>@, %b@vector<4x3xf16>@, %c@vector<«2x3|3x2|2x4»xf32>@ : $a, $b into $c",
    "%r = vector.transfer_read %m@«memref<?x?xf32>|tensor<8x8xf32>|memref<*xf32>|memref<8x8xvector<4xf32>>»@[%i«|, %j»], "
    "%p@«f32|vector<4xf32>»@ «|{in_bounds = [true]}» : $m, vector<«4xf32|2x4xf32|2x2x4xf32|3xi8»>",
    "%r = vector.transfer_read %m@memref<f32>@[], %p@f32@ «|{permutation_map = affine_map<() -> (0)>}» : $m, vector<«|1x|4x»f32>",
    "%r = vector.transfer_read %m@memref<?x?xf32>@[%i, %j], %p@f32@«|, %k@vector<2x4xi1>@|, %k@vector<4x2xi1>@|"
    ", %k@vector<4xi1>@» {permutation_map = affine_map<(a, b) -> («a, b|b, a|0, a|1, a|a, a|a + b, b|a»)>} : $m, vector<2x4xf32>",
    f"«|%r = »vector.transfer_write {MATRIX}, %m@«memref|tensor»<?x?xf32>@[%i, %j] "
    "{permutation_map = affine_map<(a, b«|, c») -> («b, a|0, a»)>«|, in_bounds = [true]|, in_bounds = [true, false]»} : $v, $m",
    "%r = vector.mask %k@vector<«4|8»xi1>@«|, %p@f32@» { «vector.reduction <add>, %v@vector<4xf32>@ : $v into f32|"
    "%s = vector.reduction <add>, %v@vector<4xf32>@ : $v into f32\nvector.yield %s : f32|vector.yield %x@f32@ : f32|"
    "arith.negf %x@f32@ : f32|» } : $k -> «f32|i32»",
    "%r = vector.mask %k@vector<«4|8»xi1>@«|, %p» { vector.gather %m@memref<8xf32>@[%i][%d@vector<4xi32>@], "
    "%l@vector<4xi1>@, %p@vector<4xf32>@ : $m, $d, $l, $p into $p } : $k -> $p",
]


@pytest.mark.parametrize("template", OPS, ids=lambda template: template.partition("vector.")[2].split()[0])
def test_each_variant_is_judged_as_by_mlir(template):
    texts = list(in_functions(template))
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)
    for text in (text for text in texts if not problems(text)):
        for op in analysed(text).sections[0].walk():
            assert op.statement.kind is not Kind.OPAQUE
            assert UNKNOWN not in op.statement.operand_types + op.statement.result_types


def test_a_position_out_of_range_is_marked_on_its_entry():
    assert_marks("""
        func.func @f(%v: vector<2x4xf32>) {
          %x = vector.extract %v[1, 4] : f32 from vector<2x4xf32>
          //                        ^ mlir/vector-position
          return
        }
    """)
