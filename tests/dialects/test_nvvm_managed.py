import re

import pytest

from support.fixtures import codes, pinned, problems
from support.judges import ptxas_errors
from support.lowering import ptx


def variable(name, mark=", nvvm.managed", space=1):
    return f"llvm.mlir.global @{name}(1 : i32) {{addr_space = {space} : i32{mark}}} : i32\n"


KERNEL = "llvm.func @k() attributes {nvvm.kernel} {\nllvm.return\n}\n"


@pytest.mark.parametrize(("release", "managed"), [(22, []), (23, ["first", "last"]), (24, ["first", "last"])])
@pytest.mark.parametrize("level", [0, 3])
def test_the_marked_variables_are_managed_from_mlir_23_on(release, managed, level):
    code = ptx(pinned(release, variable("first") + variable("plain", "") + variable("last") + KERNEL), level=level)
    assert sorted(re.findall(r"\.attribute\(\.managed\).* (\w+) =", code)) == managed
    assert ptxas_errors(code) == ""


def test_mlir_22_neither_knows_nor_suggests_it():
    (unknown,) = problems(pinned(22, variable("v", space=4)))
    assert unknown.code == "ptx/unknown-attribute" and "from MLIR 23 on" in unknown.message
    for release, is_suggested in ((22, False), (23, True)):
        (slip,) = problems(pinned(release, variable("v", ", nvvm.manged")))
        assert ("nvvm.managed" in slip.message) == is_suggested


@pytest.mark.parametrize(("space", "severities"), [(1, []), (0, ["warning"]), (4, ["error"])])
def test_only_global_memory_can_be_managed(space, severities):
    assert [found.severity for found in problems(pinned(24, variable("v", space=space)))] == severities


@pytest.mark.parametrize("name", ["abi_preserve", "l1_eviction", "l2_cache_hint"])
def test_names_that_only_llvm_ir_has_stay_unknown(name):
    text = f"llvm.func @f() attributes {{nvvm.{name} = 1 : i32}}"
    assert codes(pinned(24, text)) == ["ptx/unknown-attribute"]
