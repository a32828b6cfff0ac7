import itertools
import re

import pytest

from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function
from support.judges import ptxas_errors
from support.lowering import ptx, refusals

CLUSTER = "nvvm.cluster_dim = array<i32: 2, 1, 1>"
BLOCKS_ARE_CLUSTERS = f"{CLUSTER}, nvvm.reqntid = array<i32: 32, 1, 1>, nvvm.blocksareclusters"
GRID_CONSTANT = """
llvm.func @read(!llvm.ptr)
llvm.func @f(%map: !llvm.ptr {llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant}) attributes {nvvm.kernel} {
  llvm.call @read(%map) : (!llvm.ptr) -> ()
  llvm.return
}
"""


def kernel(attributes):
    return function("", "", "llvm.func", f"nvvm.kernel, {attributes}")


def target_of(code):
    return re.search(r"\.version (\S+)\n\.target (\w+)", code).group(2, 1)


def test_function_attributes_are_judged_as_by_mlir_wherever_they_stand():
    names = ("kernel", "maxntid", "reqntid", "cluster_dim", "minctasm", "maxnreg", "cluster_max_blocks", "other")
    values = ("unit", "2", "true", "-1 : i8", "2.0", '"2"', "[2]", "array<i32>", "array<i32: 2>", "array<i64: 2>")
    attributes = [f"nvvm.{name} = {value}" for name in names for value in (*values, "array<i32: 1, 2, 3, 4>")]
    attributes += [f"nvvm.blocksareclusters, {rest}" for rest in (CLUSTER, "nvvm.reqntid = array<i32: 1>")]
    places = (
        "llvm.func @f() attributes {{{}}}",
        "func.func private @f() attributes {{{}}}",
        "module attributes {{{}}} {{\n}}",
    )
    texts = [place.format(attribute) for place in places for attribute in (*attributes, BLOCKS_ARE_CLUSTERS)]
    assert assert_agrees_with_mlir(texts) == 3 * 56 + 2 * 11


def test_grid_constant_is_judged_as_by_mlir():
    texts = [
        f"{kind} @f(!llvm.ptr {{{byval}nvvm.grid_constant{value}}}) attributes {{{marker}}}"
        for kind, byval, value, marker in itertools.product(
            ("llvm.func", "func.func private"), ("", "llvm.byval = i32, "), ("", " = true"), ("", "nvvm.kernel")
        )
    ]
    assert assert_agrees_with_mlir([*texts, "llvm.func @f() -> (!llvm.ptr {nvvm.grid_constant})"]) == 15


def test_a_malformed_bound_is_marked_on_its_value():
    assert_marks("""
        llvm.func @f() attributes {nvvm.kernel, nvvm.maxntid = [256]}
        //                                                     ^^^^^ mlir/launch-bounds
    """)


def test_only_a_kernel_is_an_entry():
    assert ".entry f(" in ptx(function("", "", "llvm.func", "nvvm.kernel"))
    assert ".entry" not in ptx(function("", "", "llvm.func"))


@pytest.mark.parametrize(
    ("attributes", "directive", "target"),
    [
        ("nvvm.maxntid = array<i32: 64, 2>", ".maxntid 64, 2", ("sm_75", "6.3")),
        ("nvvm.reqntid = array<i32: 32, 2, 4>", ".reqntid 32, 2, 4", ("sm_75", "6.3")),
        ("nvvm.maxntid = array<i32: 64>, nvvm.minctasm = 3", ".minnctapersm 3", ("sm_75", "6.3")),
        ("nvvm.maxnreg = 40 : i32", ".maxnreg 40", ("sm_75", "6.3")),
        (CLUSTER, ".reqnctapercluster 2, 1, 1", ("sm_90", "7.8")),
        ("nvvm.cluster_max_blocks = 4", ".maxclusterrank 4", ("sm_90", "7.8")),
        (BLOCKS_ARE_CLUSTERS, ".blocksareclusters", ("sm_90", "9.0")),
    ],
)
def test_each_bound_becomes_its_directive_on_the_inferred_target(attributes, directive, target):
    code = ptx(kernel(attributes))
    assert directive in code
    assert target_of(code) == target
    assert ptxas_errors(code) == ""


def test_a_gpu_kernels_cluster_size_counts_in_inference():
    body = "gpu.func @f() kernel attributes {known_cluster_size = array<i32: 2, 1, 1>} {\ngpu.return\n}"
    assert ".reqnctapercluster 2, 1, 1" in ptx(f"gpu.module @m {{\n{body}\n}}")


def test_a_cluster_attribute_is_no_error_where_llvm_drops_it():
    assert not [code for code in codes(kernel(BLOCKS_ARE_CLUSTERS), target="sm_80") if code == "ptx/chip"]
    assert target_of(ptx(kernel(BLOCKS_ARE_CLUSTERS), target="sm_80")) == ("sm_80", "7.0")
    assert target_of(ptx(kernel(CLUSTER), ptx="7.0")) == ("sm_75", "7.0")
    assert target_of(ptx(function("", "", "llvm.func", CLUSTER))) == ("sm_75", "6.3")


@pytest.mark.parametrize("target", [None, "sm_80"])
def test_a_grid_constant_is_used_in_place_and_not_copied(target):
    code = ptx(GRID_CONSTANT, target=target)
    assert "cvta.param" in code
    assert ".local" not in code
    assert target_of(code) == (target or "sm_75", "7.7")


@pytest.mark.parametrize("bound", ["nvvm.maxntid = array<i32: -1>", "nvvm.maxnreg = 4294967296"])
def test_a_bound_that_is_no_count_is_refused(bound):
    (refusal,) = refusals(kernel(bound))
    assert "holds counts from 0" in refusal.message
