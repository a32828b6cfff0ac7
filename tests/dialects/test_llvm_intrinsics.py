"""The intrinsics whose arguments are not simply their operands become the same calls as in `mlir-translate`."""

import re

from support.fixtures import function
from support.judges import run
from support.lowering import llvm_ir

ARGUMENTS = "%n: i32, %x: f32, %p: !llvm.ptr, %v: vector<4xf32>, %m: vector<4xi1>, %ps: vector<4x!llvm.ptr>, %b: i8"
USES = """
    %0 = "llvm.intr.abs"(%n) <{is_int_min_poison = true}> : (i32) -> i32
    "llvm.intr.prefetch"(%p) <{rw = 0 : i32, hint = 3 : i32, cache = 1 : i32}> : (!llvm.ptr) -> ()
    %1 = llvm.intr.invariant.start 16, %p : !llvm.ptr
    llvm.intr.invariant.end %1, 16, %p : !llvm.ptr
    %2 = llvm.intr.vector.extract %v[2] : vector<2xf32> from vector<4xf32>
    %3 = llvm.intr.vector.insert %2, %v[0] : vector<2xf32> into vector<4xf32>
    "llvm.intr.memcpy.inline"(%p, %p) <{isVolatile = true, len = 12 : i32}> : (!llvm.ptr, !llvm.ptr) -> ()
    "llvm.intr.memset"(%p, %b, %n) <{arg_attrs = [{llvm.align = 16}, {}, {}], isVolatile = false}>
        : (!llvm.ptr, i8, i32) -> ()
    %4 = llvm.intr.expect.with.probability %n, %0, 0.75 : i32
    %5 = "llvm.intr.vector.reduce.fadd"(%x, %v) <{fastmathFlags = #llvm.fastmath<reassoc>}>
        : (f32, vector<4xf32>) -> f32
    %6 = llvm.intr.frexp(%x) : (f32) -> !llvm.struct<(f32, i32)>
    %7 = llvm.intr.sincos(%x) : (f32) -> !llvm.struct<(f32, f32)>
    %8 = "llvm.intr.umul.with.overflow"(%n, %0) : (i32, i32) -> !llvm.struct<(i32, i1)>
    %9 = llvm.intr.masked.gather %ps, %m, %v {alignment = 8 : i32}
        : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    llvm.intr.masked.scatter %v, %ps, %m {alignment = 4 : i32} : vector<4xf32>, vector<4xi1> into vector<4x!llvm.ptr>
    %10 = llvm.intr.masked.load %p, %m {alignment = 16 : i32} : (!llvm.ptr, vector<4xi1>) -> vector<4xf32>
    %11 = "llvm.intr.masked.expandload"(%p, %m, %v) : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    %12 = llvm.intr.matrix.multiply %v, %3 {lhs_rows = 1 : i32, lhs_columns = 4 : i32, rhs_columns = 1 : i32}
        : (vector<4xf32>, vector<4xf32>) -> vector<1xf32>
    %13 = llvm.intr.matrix.transpose %v {rows = 4 : i32, columns = 1 : i32} : vector<4xf32> into vector<4xf32>
    %14 = llvm.intr.experimental.constrained.fptrunc %x towardzero ignore : f32 to f16
    %15 = llvm.intr.experimental.constrained.fpext %x strict : f32 to f64
    %16 = "llvm.intr.vp.fadd"(%v, %3, %m, %n) : (vector<4xf32>, vector<4xf32>, vector<4xi1>, i32) -> vector<4xf32>
    %17 = llvm.intr.stepvector : vector<4xi32>
    llvm.intr.ubsantrap <{failureKind = 3 : i8}>
"""


def calls(ir):
    """With each value numbered by its first mention, since the two name them differently."""
    lines, numbers = "\n".join(re.findall(r"^(?:define .*\)|  .*call .*\))", ir, re.MULTILINE)), {}
    return re.sub(r"%[\w.]+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", lines).split("\n")


def test_the_calls_are_those_of_mlir_translate():
    text = function(ARGUMENTS, USES, "llvm.func")
    expected = calls(run("mlir-translate-22", "--mlir-to-llvmir", text=text).stdout)
    assert len(expected) == 1 + USES.count("llvm.intr.")
    assert calls(llvm_ir(text)) == expected
