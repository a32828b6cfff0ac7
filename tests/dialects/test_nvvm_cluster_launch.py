from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function

QUERIES = ("is_canceled", "get_first_cta_id_x", "get_first_cta_id_y", "get_first_cta_id_z")


def test_each_query_and_result_type_is_judged_as_by_mlir():
    queries = (
        f"%v = nvvm.clusterlaunchcontrol.query.cancel query = {query}, %response : {type_}"
        for query in QUERIES
        for type_ in ("i1", "i32", "i64")
    )
    assert assert_agrees_with_mlir(function("%response: i128", query) for query in queries) == 8


def test_the_response_comes_before_the_barrier():
    request = "nvvm.clusterlaunchcontrol.try.cancel multicast, %response, %bar"
    program = Program(function("%response: !llvm.ptr<3>, %bar: !llvm.ptr<3>", request, "llvm.func"))
    program("f", 0x100, 0x200)
    assert program.calls == [("llvm.nvvm.clusterlaunchcontrol.try_cancel.async.multicast.shared", [0x100, 0x200])]
