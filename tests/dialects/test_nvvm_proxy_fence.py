import itertools

import pytest

from support.fixtures import assert_agrees_with_mlir, codes, function

KINDS = ("alias", "async", "async.global", "async.shared", "tensormap", "generic")
ACQUIRE = "nvvm.fence.proxy.acquire #nvvm.mem_scope<gpu> %map, %n"


def test_each_kind_and_space_is_judged_as_by_mlir():
    fences = [
        f"nvvm.fence.proxy {{kind = #nvvm.proxy_kind<{kind}>{space}}}"
        for kind, space in itertools.product(KINDS, ("", ", space = #nvvm.shared_space<cta>"))
    ]
    assert assert_agrees_with_mlir(function("", fence) for fence in fences) == 8


def test_each_direction_is_judged_as_by_mlir():
    fences = [
        f"{fence} {side}_proxy = #nvvm.proxy_kind<{kind}>"
        for fence in (ACQUIRE, "nvvm.fence.proxy.release #nvvm.mem_scope<cta>")
        for side, kind in itertools.product(("from", "to"), KINDS)
    ]
    assert assert_agrees_with_mlir(function("%map: !llvm.ptr, %n: i32", fence) for fence in fences) == 20


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("llvm.mlir.constant(128 : i32) : i32", []),
        ("llvm.mlir.constant(64 : i32) : i32", ["ptx/fence-acquire-size"]),
        ("llvm.load %map : !llvm.ptr -> i32", ["ptx/fence-acquire-size"]),
    ],
)
def test_an_acquire_takes_only_the_constant_size_of_a_tensor_map(size, expected):
    assert codes(function("%map: !llvm.ptr", f"%n = {size}\n{ACQUIRE}")) == expected
