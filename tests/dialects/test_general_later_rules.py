"""The dialects around nvvm in MLIR 23 and 24: what each release takes, and how earlier text is upgraded."""

import pytest

from support.fixtures import assert_agrees_with_mlir, codes, function, pinned
from support.judges import printed
from support.lowering import llvm_ir
from support.older import upgraded

VALUES = {
    "%x": "f32",
    "%h": "f16",
    "%n": "i32",
    "%p": "i1",
    "%z": "i0",
    "%i": "index",
    "%v": "vector<4xf32>",
    "%w": "vector<4xindex>",
    "%d": "vector<4xi32>",
    "%k": "vector<4xi1>",
    "%u": "vector<4x1xf32>",
    "%m": "memref<64xf32>",
    "%y": "memref<?xf32>",
    "%g": "memref<8xf32, strided<[2]>>",
    "%b": "memref<8xf32, strided<[-1]>>",
    "%o": "memref<1x8xf32, strided<[16, 1]>>",
    "%q": "memref<*xf32>",
    "%e": "memref<1xi32>",
    "%t": "memref<16x16xf16>",
    "%s": "!llvm.ptr",
}
MATRIX = '!gpu.mma_matrix<16x16xf16, "AOp">'
LEVELS = (
    "blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i) threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i)"
)
GATHER = (
    "vector.gather %m[%i][%d], %k, %v{} : memref<64xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>"
)
NAMED = (
    "%team = gpu.initialize_named_barrier %n : i32 -> !gpu.named_barrier\ngpu.barrier named(%team : !gpu.named_barrier)"
)
REDUCE = '%r = affine.parallel (%j) = (0) to (8) reduce ("{0}") -> {2} {{\naffine.yield {1} : {2}\n}}'

# By the releases that take them.
BODIES = {
    "22 23 24": [
        '%r = "affine.linearize_index"(%i, %i) <{disjoint = false, operandSegmentSizes = array<i32: 2, 0>, '
        "static_basis = array<i64: 2, 3>}> : (index, index) -> index",
        "%r = gpu.thread_id x",
    ],
    "22": [
        "%r = arith.addi %z, %z : i0",
        "%r = arith.extui %z : i0 to i8",
        "%r = vector.extract %u[0] : f32 from vector<4x1xf32>",
        "%r = memref.expand_shape %y [[0, 1]] output_shape [2, 4] : memref<?xf32> into memref<?x4xf32>",
        "affine.for %j = 0 to 4 step 0 {\n}",
        f"gpu.launch {LEVELS.replace(', %bz', '')} {{\ngpu.terminator\n}}",
    ],
    "22 23": [
        "%r = arith.addf %x, %x {fastmath = #arith.fastmath<fast>} : f32",
        "%r = arith.constant dense<1> : vector<2xui8>",
        "%r = memref.load %m[%i] {alignment = 4} : memref<64xf32>",
        "%r = affine.load %m[0] {alignment = 3} : memref<64xf32>",
        '%r = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index',
        "%r = memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [1] : memref<64xf32> to memref<?xf32>",
        "%r = memref.reshape %m(%e) : (memref<64xf32>, memref<1xi32>) -> memref<*xf32>",
        f"%r = vector.mask %k {{ {GATHER.format('')} }} : vector<4xi1> -> vector<4xf32>",
        "vector.maskedstore %g[%i], %k, %v : memref<8xf32, strided<[2]>>, vector<4xi1>, vector<4xf32>",
        "vector.scatter %b[%i][%d], %k, %v : memref<8xf32, strided<[-1]>>, vector<4xi32>, vector<4xi1>, vector<4xf32>",
        "%r = vector.multi_reduction <add>, %v, %x [0, 0] : vector<4xf32> to f32",
        "%r = vector.multi_reduction <add>, %v, %v [1] : vector<4xf32> to vector<4xf32>",
    ],
    "23 24": [
        "%r = arith.divf %x, %x downward fastmath<nnan> : f32",
        "%r = math.fma %x, %x, %x upward : f32",
        "%r = arith.uitofp %n nneg : i32 to f32",
        "%r = arith.convertf %h toward_zero : f16 to bf16",
        "%r = arith.flush_denormals %v : vector<4xf32>",
        "%r = gpu.ballot %p : i64",
        "gpu.barrier memfence [#gpu.address_space<workgroup>, #gpu.address_space<constant>]",
        f"gpu.launch {LEVELS} cooperative {{\ngpu.terminator\n}}",
        "%r = affine.linearize_index [%w, %w] by (%i, 4) : vector<4xindex>",
        "%r:2 = affine.delinearize_index %w into (%i, 4) : vector<4xindex>, vector<4xindex>",
        "%r = memref.cast %o : memref<1x8xf32, strided<[16, 1]>> to memref<1x8xf32>",
        "%r = memref.cast %q : memref<*xf32> to memref<*xf32>",
        REDUCE.format("xori", "%n", "i32"),
        REDUCE.format("minnumf", "%x", "f32"),
    ],
    "24": [
        "%r = arith.maximumnumf %x, %x : f32",
        "%r:2 = arith.subui_extended %n, %n : i32, i1",
        "%r = math.isnan %x fastmath<nsz> : f32",
        "%r = memref.load %m[%i] invariant(true) alignment(4) : memref<64xf32>",
        "%r = vector.load %m[%i] nontemporal = true alignment = 16 : memref<64xf32>, vector<4xf32>",
        "%r = vector.step : vector<4xi8>",
        "%r = vector.multi_reduction <minimumnumf>, %v, %x fastmath<nsz> [0] : vector<4xf32> to f32",
        "%r = gpu.subgroup_reduce maximumnumf %x : (f32) -> f32",
        '%r = "gpu.thread_id"() <{dimension = #gpu.dim<x>}> : () -> index',
        "gpu.barrier scope <subgroup> memfence []",
        NAMED,
        f"gpu.launch <%s : !llvm.ptr> {LEVELS} {{\ngpu.terminator\n}}",
        "scf.parallel unsigned (%j) = (%i) to (%i) step (%i) {\n}",
        REDUCE.format("maxs", "%n", "i32"),
        "%r = ub.poison : vector<4xf8E5M3FNU>",
    ],
    "": [
        "%r = arith.convertf %h : f16 to f16",
        "%r = arith.convertf %h : f16 to f32",
        "%r = gpu.ballot %p : index",
        "%r = gpu.subgroup_reduce minimumnumf %n : (i32) -> i32",
        "%r = vector.step : vector<4xi4>",
        "%r = memref.alloc() alignment = -4 : memref<4xf32>",
        "%r:2 = affine.delinearize_index %w into (%i, 4) : vector<4xindex>, index",
        "%r = affine.linearize_index [] by () : vector<4xindex>",
        "gpu.barrier memfence [3]",
        f"{NAMED} scope <cluster>",
        f"%r = gpu.launch <%s : !llvm.ptr> async {LEVELS} {{\ngpu.terminator\n}}",
        f"%r = gpu.subgroup_mma_load_matrix %t[%i, %i] transpose leadDimension 16 : memref<16x16xf16> -> {MATRIX}",
    ],
}
KERNEL = "gpu.module @kernels {{\ngpu.func @step() kernel attributes {{{}}} {{\ngpu.return\n}}\n}}\n"
LAUNCH = """
module attributes {{gpu.container_module}} {{
  gpu.module @kernels {{
    "gpu.func"() <{{function_type = () -> (){}}}> ({{
      gpu.return
    }}) {{sym_name = "step"{}}} : () -> ()
  }}
  func.func @main(%n: index, %token: !gpu.async.token) {{
    gpu.launch_func {} @kernels::@step blocks in (%n, %n, %n) threads in (%n, %n, %n) {}
    return
  }}
}}
"""
FILES = {
    "22": [KERNEL.format("known_block_size = array<i32: 0, 1, 1>")],
    "22 23": [LAUNCH.format("", ", gpu.kernel", "[%token]", "")],
    "23 24": [LAUNCH.format(", kernel", "", "", "cooperative")],
    "24": ['gpu.module "private" @kernels {\n}\n', 'module @outer <sym_visibility = "private"> {\n}\n'],
    "": [LAUNCH.format("", "", "", ""), 'gpu.module "secret" @kernels {\n}\n'],
}


def with_values(body):
    words = set(body.translate(str.maketrans("[](),<", "      ")).split())
    return function(", ".join(f"{name}: {type_}" for name, type_ in VALUES.items() if name in words), body)


@pytest.mark.parametrize("release", ["22", "23", "24"])
def test_each_release_takes_what_its_mlir_does(release):
    cases = [(takers, with_values(body)) for takers, bodies in BODIES.items() for body in bodies]
    cases += [(takers, text) for takers, texts in FILES.items() for text in texts]
    taken = [text for takers, text in cases if release in takers]
    refused = [text for takers, text in cases if release not in takers]
    assert assert_agrees_with_mlir(pinned(release, text) for text in refused) == len(refused)
    forms = taken + printed(taken, release) + printed(taken, release, "--mlir-print-op-generic")
    assert assert_agrees_with_mlir(pinned(release, text) for text in forms) == 0


EARLIER = [
    "%r = arith.mulf %x, %x {fastmath = #arith.fastmath<fast>} : f32",
    "%r = math.isinf %x {fastmath = #arith.fastmath<nsz>} : f32",
    "%r = memref.alloca() {alignment = 16 : i64} : memref<4xf32>",
    "%r = memref.load %m[%i] {nontemporal = true, alignment = 8, note.kept} : memref<64xf32>",
    "memref.store %x, %m[%i] {alignment = 8} : memref<64xf32>",
    "vector.store %v, %m[%i] {alignment = 16, nontemporal = true} : memref<64xf32>, vector<4xf32>",
    f"%r = {GATHER.format(' {alignment = 4}')}",
    "%r = vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>",
    "%r = vector.insert_strided_slice %v, %v {offsets = [0], strides = [1]} : vector<4xf32> into vector<4xf32>",
    "%zero = arith.constant dense<0.0> : vector<1xf32>\n"
    "%r:2 = vector.scan <add>, %u, %zero {inclusive = true, reduction_dim = 0} : vector<4x1xf32>, vector<1xf32>",
    f"%r = gpu.subgroup_mma_load_matrix %t[%i, %i] {{leadDimension = 16 : index, transpose}} : memref<16x16xf16> -> {MATRIX}",
    "%r:2 = gpu.shuffle xor %x, %n, %n : f32",
    "%r = gpu.subgroup_reduce add %x : (f32) -> f32",
    "func.call @f(%x) {no_inline} : (f32) -> ()",
    "call @f(%x) {no_inline} : (f32) -> ()",
]
EARLIER_FILES = [
    with_values(f"gpu.launch {LEVELS} workgroup(%tile: memref<4xf32, 3>) {{\ngpu.barrier\ngpu.terminator\n}}"),
    'module @outer attributes {sym_visibility = "private"} {\nfunc.func private @f()\n}\n',
    'module attributes {sym_visibility = "private"} {\nfunc.func private @f()\n}\n',
    'memref.global "private" @table : memref<4xf32> = uninitialized {alignment = 64 : i64}\n',
    KERNEL.format("known_block_size = array<i32: 32, 1, 1>"),
]


def test_an_upgrade_keeps_the_meaning_of_either_form():
    custom = [*map(with_values, EARLIER), *EARLIER_FILES]
    generic = printed(custom, "22", "--mlir-print-op-generic")
    from_custom, from_generic = (printed([upgraded(text, "24") for text in form], "24") for form in (custom, generic))
    assert [text for text, later in zip(custom, from_custom, strict=True) if later is None] == []
    assert from_custom == from_generic


def test_an_index_comparison_is_upgraded_only_in_generic_form():
    """The `mlir-opt` of 24 has no index dialect to ask."""
    generic = '%r = "index.cmp"(%i, %i) <{{pred = {}}}> : (index, index) -> i1'
    earlier, later = (
        with_values(generic.format(text)) for text in ("#index<cmp_predicate ne>", "#index.cmp_predicate<ne>")
    )
    assert upgraded(earlier, "24") == later
    assert codes(pinned(24, later)) == codes(pinned(24, with_values("%r = index.cmp ne(%i, %i)"))) == []


@pytest.mark.parametrize("body", EARLIER)
def test_an_upgraded_op_lowers_as_before(body):
    text = with_values(body)
    later = pinned(24, upgraded(text, "24"))
    assert codes(later) == codes(text)
    assert llvm_ir(later) == llvm_ir(pinned(22, text))
