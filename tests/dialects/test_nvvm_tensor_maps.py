import itertools
import re

import pytest

from nvvm_lsp.documents.toolchain import toolchain
from support.fixtures import assert_agrees_with_mlir, codes, function, pinned
from support.lowering import ptx, refusals
from support.older import upgraded

ARGUMENTS = "%map: !llvm.ptr<1>, %i32: i32, %i64: i64"
CATALOG = toolchain("24").catalog
FIELDS = list(CATALOG.attribute("nvvm.tensormap_field").enum.cases)


def replacing(field, value):
    types = "!llvm.ptr<1>" + (f", {value[1:]}" if value[0] == "%" else "")
    return f"nvvm.tensormap.replace field = {field}, new_value = {value} in %map : {types}"


def in_release(release, body):
    return pinned(release, function(ARGUMENTS, body, "llvm.func"))


@pytest.mark.parametrize("release", [23, 24])
def test_each_field_takes_the_value_and_the_dimension_that_mlir_gives_it(release):
    values = ("%i32", "%i64", "#nvvm.tensormap_elemtype<f32.ftz>", "#nvvm.tensormap_swizzle_mode<b32>")
    ops = [replacing(field + at, value) for field, at, value in itertools.product(FIELDS, ("", "[1]"), values)]
    ops += [replacing(f"box_dim[{at}]", "%i32") for at in (0, 4, 5, 6)]
    assert len(ops) - assert_agrees_with_mlir(in_release(release, op) for op in ops) == 8 + 2


def test_each_case_becomes_the_number_that_it_has_in_mlir_and_ptx():
    enums = {field: CATALOG.attribute(f"nvvm.tensormap_{field}") for field in FIELDS}
    cases = [(field, *case) for field, found in enums.items() if found for case in found.enum.cases.items()]
    code = ptx(in_release(24, "\n".join(replacing(f, f"#nvvm.tensormap_{f}<{case}>") for f, case, _ in cases)))
    assert len(cases) == 30
    assert re.findall(r"replace\.tile\.(\w+)\S+\s+\[\S+\], (\d+);", code) == [(f, str(n)) for f, _, n in cases]


def test_the_dimension_comes_before_the_value():
    assert re.search(r"global_stride\S+\s+\[\S+\], 3, %rd", ptx(in_release(24, replacing("global_stride[3]", "%i64"))))


def test_the_sixth_dimension_that_mlir_23_takes_is_refused():
    assert "from 0 to 4, not 5" in refusals(in_release(23, replacing("box_dim[5]", "%i32")))[0].message


@pytest.mark.parametrize(("rank", "found"), [(4, []), (5, ["ptx/operand-range"])])
def test_the_rank_is_one_less_than_the_dimensions(rank, found):
    body = f"%c = llvm.mlir.constant({rank} : i32) : i32\n" + replacing("rank", "%i32").replace("%i32", "%c")
    assert codes(in_release(24, body)) == found


def test_an_upgrade_keeps_the_enum_of_the_new_value():
    value = "#nvvm.tensormap_swizzle_mode<b32>"
    old = '"nvvm.tensormap.replace"(%map) <{field = #nvvm<tensormap_field swizzle_mode>, new_value_attr = VALUE}>'
    new = upgraded(function(ARGUMENTS, f"{old.replace('VALUE', value)} : (!llvm.ptr<1>) -> ()"), "24")
    assert value in new
    assert assert_agrees_with_mlir([pinned(24, new)]) == 0
