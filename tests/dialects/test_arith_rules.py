import itertools

from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function

SCALARS = ("i1", "i16", "i32", "index", "f16", "bf16", "f32")
CASTS = ("extsi", "extui", "trunci", "extf", "truncf", "bitcast", "index_cast", "sitofp", "fptoui")


def cast(name, source, target):
    return function(f"%x: {source}", f"%y = {name} %x : {source} to {target}")


def test_each_scalar_cast_is_judged_as_by_mlir():
    names = [f"arith.{name}" for name in CASTS] + ["index.casts"]
    texts = [cast(*choice) for choice in itertools.product(names, SCALARS, SCALARS)]
    assert len(texts) - assert_agrees_with_mlir(texts) == 57


def test_a_cast_keeps_the_container_and_its_shape():
    containers = ("{}", "vector<4x{}>", "vector<2x{}>", "tensor<4x{}>", "tensor<?x{}>", "memref<4x{}>", "memref<?x{}>")
    casts = [("arith.extsi", "i8", "i32"), ("arith.bitcast", "i32", "f32"), ("arith.index_cast", "i32", "index")]
    texts = [
        cast(name, one.format(source), other.format(target))
        for (name, source, target), one, other in itertools.product(casts, containers, containers)
    ]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_a_cast_in_the_wrong_direction_is_marked_on_its_result_type():
    assert_marks("""
        func.func @f(%x: f32) {
          %y = arith.extf %x : f32 to f16
          //                          ^^^ mlir/arith-cast-types
          return
        }
    """)


def test_constants_are_judged_as_by_mlir():
    valid = ["1 : i8", "1.5 : f16", "true", "dense<1> : vector<2xui8>", "dense<[1, 1]> : vector<[2]xi32>"]
    invalid = ["1 : si8", "1 : f32", "array<i32: 1>", "dense<[1, 2]> : vector<[2]xi32>"]
    assert assert_agrees_with_mlir(function("", f"%c = arith.constant {v}") for v in valid + invalid) == len(invalid)


def test_selects_are_judged_as_by_mlir():
    conditions, values = ("i1", "i32", "vector<4xi1>", "tensor<?xi1>"), ("f32", "vector<4xf32>", "tensor<4xf32>")
    texts = [
        function(f"%c: {condition}, %x: {value}", f"%y = arith.select %c, %x, %x : {condition}, {value}")
        for condition, value in itertools.product(conditions, values)
    ]
    assert assert_agrees_with_mlir(texts) == 8


def test_the_result_of_a_select_has_its_type():
    body = "%y = arith.select %c, %x, %x : f32\n%z = arith.addi %y, %y : i32"
    assert codes(function("%c: i1, %x: f32", body)) == ["mlir/value-type"]


def test_an_op_that_linalg_names_in_braces_needs_no_operands():
    body = "%r = linalg.map {arith.negf} ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>)"
    assert codes(function("%t: tensor<4xf32>", body)) == []
