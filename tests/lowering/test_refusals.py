"""A refusal names its cause, and what it advises works."""

import re

import pytest
from shapes import vector_add

from support.fixtures import function
from support.judges import ptxas_errors, run
from support.lowering import llvm_ir, ptx, refusals

LAUNCH = """\
  %one = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    memref.store %x, %out[%tx] : memref<?xf32>
    gpu.terminator
  }
"""


def test_a_host_function_in_the_old_spelling_is_the_cause_and_not_its_arguments():
    text = f"func @main(%x: f32, %out: memref<?xf32>) {{\n{LAUNCH}  return\n}}\n"
    (found,) = refusals(text)
    assert (found.code, text[slice(*found.span)], found.fix) == ("mlir/older-spelling", "func", "func.func")


def test_a_value_from_an_op_of_another_dialect_names_that_op():
    found = refusals(f"tile.func @main(%x: f32, %out: memref<?xf32>) {{\n{LAUNCH}}}\n")
    assert found and all("`tile.func`" in one.message for one in found)


TENSOR, MEMREF = "tensor<4xf32>", "memref<4xf32>"
NEEDS_PASSES = {
    "linalg": function(f"%a: {MEMREF}", f"linalg.add ins(%a, %a : {MEMREF}, {MEMREF}) outs(%a : {MEMREF})"),
    "tensor": function(
        f"%x: f32, %i: index, %out: {MEMREF}",
        f"%t = tensor.splat %x : {TENSOR}\n%e = tensor.extract %t[%i] : {TENSOR}\nmemref.store %e, %out[%i] : {MEMREF}",
    ),
    "bufferization": function(f"%a: {MEMREF}", f"%b = bufferization.clone %a : {MEMREF} to {MEMREF}"),
    "complex": function(
        f"%x: f32, %i: index, %out: {MEMREF}",
        f"%z = complex.create %x, %x : complex<f32>\n%r = complex.abs %z : complex<f32>\nmemref.store %r, %out[%i] : {MEMREF}",
    ),
}


@pytest.mark.parametrize("dialect", NEEDS_PASSES)
def test_the_passes_that_a_refusal_names_make_the_file_lower(dialect):
    text = NEEDS_PASSES[dialect]
    passes = re.search(r"first run `mlir-opt ([^`]*)`", refusals(text)[0].message)[1]
    converted = run("mlir-opt-22", *passes.split(), text=text)
    assert converted.stderr == ""
    assert ptxas_errors(ptx(converted.stdout)) == ""


def adding(type_):
    return function(f"%x: {type_}, %out: !llvm.ptr", f"%sum = arith.addf %x, %x : {type_}")


@pytest.mark.parametrize(
    ("text", "at", "said"),
    [
        (vector_add(257), "vector.transfer_read", "8,224 elements"),
        (vector_add(1 << 30), "vector.transfer_read", "the limit is 8,192"),
        (adding("vector<1024x1024xf32>"), "func.func", "1,048,576 elements"),
        (adding("vector<1025x1xf32>"), "func.func", "1,025 rows"),
        (function("", "%v = arith.constant dense<1.0> : vector<99999x99999xf32>"), "arith.constant", "9,999,800,001"),
        (function("%p: !llvm.ptr", "%v = llvm.load %p : !llvm.ptr -> !llvm.struct<(i8, array<8192 x f32>)>"), "llvm.load", "8,193"),
    ],
    ids=range(6),
)  # fmt: skip
def test_a_value_past_the_limit_is_refused_where_it_is_made(text, at, said):
    found = refusals(text)
    assert {(one.code, text[slice(*one.span)]) for one in found} == {("ptx/no-lowering", at)}
    assert said in found[0].message


def test_a_value_up_to_the_limit_is_compiled():
    assert ptx(vector_add(32)).count("add.rn.f32") == 32 * 32
    assert ".func f(" in ptx(adding("vector<256x32xf32>"))


def test_llvm_ir_that_is_only_printed_has_a_higher_limit():
    assert llvm_ir(vector_add(512)).count("fadd <32 x float>") == 512
    assert "the limit is 65,536" in refusals(vector_add(2049), emit="llvm")[0].message
    assert "the limit is 8,192" in refusals(vector_add(512), emit="llvm", level=2)[0].message


def test_memory_is_not_held_to_the_limit():
    table = "!llvm.array<100000 x f32>"
    text = f"llvm.mlir.global @table() {{addr_space = 1 : i32}} : {table} {{\n%0 = llvm.mlir.zero : {table}\nllvm.return %0 : {table}\n}}\n"
    assert "table[400000]" in ptx(text)
