import itertools

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, codes, function, pinned
from support.judges import ptxas_errors
from support.kernels import assert_sync, kernel
from support.lowering import ptx

TO_SHARED = "nvvm.store.async.shared {}, {}, mbarrier = {} : <7>, {}, <7>"


def test_each_scope_and_mode_is_judged_as_by_mlir():
    modes = itertools.product(("cta", "cluster", "gpu", "sys"), ("", "multimem = true"), ("", "mmio = true"))
    stores = [f"nvvm.store.async.global %p, %x scope = {' '.join(mode)} : <1>, i32" for mode in modes]
    assert assert_agrees_with_mlir(pinned(24, function("%p: !llvm.ptr<1>, %x: i32", store)) for store in stores) == 11


def test_the_value_stands_between_the_two_addresses():
    body = TO_SHARED.format("%p", "%x", "%bar", "i64")
    program = Program(pinned(24, function("%p: !llvm.ptr<7>, %x: i64, %bar: !llvm.ptr<7>", body)))
    program("f", 16, 7, 32)
    assert program.calls == [("st.async.shared::cluster.mbarrier::complete_tx::bytes.b64 [$0], $1, [$2];", [16, 7, 32])]


def test_constants_of_the_narrowest_and_widest_type_assemble():
    body = f"""
        %narrow = arith.constant -3 : i8
        %wide = arith.constant -3 : i128
        nvvm.store.async.global %g, %narrow scope = gpu : <1>, i8
        nvvm.store.async.global %g, %narrow scope = sys : <1>, i8
        {TO_SHARED.format("%p", "%wide", "%p", "i128")}
    """
    assert ptxas_errors(ptx(pinned(24, function("%g: !llvm.ptr<1>, %p: !llvm.ptr<7>", body)))) == ""


def test_a_misaligned_store_is_found():
    body = f"""
        %odd = llvm.getelementptr %tile[4] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i8
        %p = llvm.addrspacecast %odd : !llvm.ptr<3> to !llvm.ptr<7>
        %b = llvm.addrspacecast %bar : !llvm.ptr<3> to !llvm.ptr<7>
        {TO_SHARED.format("%p", "%d", "%b", "i64")}
    """
    assert "ptx/misaligned" in codes(pinned(24, kernel(body)))
    assert "ptx/misaligned" not in codes(pinned(24, kernel(body.replace("[4]", "[8]"))))


def test_an_exchange_with_another_block_gets_no_finding():
    body = f"""
        INIT(%bar, %c128)
        nvvm.fence.mbarrier.init
        nvvm.cluster.arrive
        nvvm.cluster.wait
        EXPECT(%bar, %c4)
        %p = nvvm.mapa %own, %n : !llvm.ptr<3> -> !llvm.ptr<7>
        %b = nvvm.mapa %bar, %n : !llvm.ptr<3> -> !llvm.ptr<7>
        {TO_SHARED.format("%p", "%tid", "%b", "i32")}
        AWAIT(%bar, %c0)
        READ(%mirror)
    """
    assert assert_sync(pinned(24, kernel(body))) == []
