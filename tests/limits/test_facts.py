import pytest

from nvvm_lsp.checks.flow.steps import flow_of
from nvvm_lsp.checks.function import Function, functions_in
from support.fixtures import analysed, function

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (0, 2, 7, 32)) + "%m7 = arith.constant -7 : i32\n"


def last_value(text):
    """The flow of the last function, and its value named `%it`."""
    document = analysed(text)
    assert not [found for found in document.diagnostics() if found.code.startswith(("mlir/", "internal"))]
    op = list(functions_in(document.sections[0].items))[-1]
    flow = flow_of(Function(op, document.targets, document.toolchain.registry, {}))
    return flow, next(value for inner in op.walk() for value in inner.results() if value.name.endswith("it"))


def last_sum(text):
    flow, value = last_value(text)
    return flow.values.of(value, flow.values.whole)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%it = llvm.mul %c7, %c32 : i32", 224),
        ("%it = arith.divsi %m7, %c2 : i32", -3),
        ("%it = arith.floordivsi %m7, %c2 : i32", -4),
        ("%it = arith.ceildivsi %m7, %c2 : i32", -3),
        ("%it = arith.ceildivui %m7, %c2 : i32", 2147483645),
        ("%it = arith.minui %m7, %c2 : i32", 2),
        ("%it = arith.remsi %m7, %c2 : i32", -1),
        ("%it = arith.divui %m7, %c2 : i32", 2147483644),
        ("%it = arith.shrsi %m7, %c2 : i32", -2),
        ("%it = llvm.zext %m7 : i32 to i64", 4294967289),
        ("%it = arith.index_cast %m7 : i32 to index", -7),
        ("%a = llvm.shl %c32, %c2 : i32\n%it = llvm.trunc %a : i32 to i8", -128),
        ("%a = arith.constant true\n%it = arith.extsi %a : i1 to i32", -1),
        ("%a = arith.addi %x, %c7 : i32\n%it = arith.subi %a, %x : i32", 7),
        ("%it = arith.divsi %c7, %c0 : i32", None),
        ("%it = llvm.shl %c7, %c32 : i32", None),
        ("%it = arith.addi %x, %c7 : i32", None),
    ],
)
def test_constants(body, expected):
    assert last_sum(function("%x: i32", CONSTANTS + body)).exact == expected


def test_a_long_chain_needs_no_recursion():
    chain = "".join(f"%v{n + 1} = arith.addi %v{n}, %c2 : i32\n" for n in range(3000))
    total = last_sum(function("%v0: i32", CONSTANTS + chain + "%it = arith.muli %v3000, %c2 : i32"))
    assert (total.constant, [factor for _, factor in total.terms]) == (12000, [2])


def test_a_cycle_is_unknown():
    assert (
        last_sum(function("", "return\n^dead:\n%it = llvm.add %b, %b : i32\n%b = llvm.add %it, %it : i32")).exact
        is None
    )


GLOBALS = """
llvm.mlir.global internal @pool() {addr_space = 3 : i32, alignment = 16} : !llvm.array<64 x struct<(i8, f64)>>
memref.global "private" @tile : memref<8x32xf16, 3>
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            """%a = llvm.mlir.addressof @pool : !llvm.ptr<3>
            %b = llvm.addrspacecast %a : !llvm.ptr<3> to !llvm.ptr
            %it = llvm.getelementptr %b[%x, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i8, f64)>""",
            ("@pool", "global", 3, 16, 1024, 8, 16),
        ),
        (
            """%a = memref.get_global @tile : memref<8x32xf16, 3>
            %it = memref.subview %a[%i, 4] [1, 8] [1, 1]
                : memref<8x32xf16, 3> to memref<8xf16, strided<[1], offset: ?>, 3>""",
            ("@tile", "global", 3, 2, 512, 8, 64),
        ),
        (
            """%a = memref.alloca() {alignment = 32} : memref<256xi8>
            %shift = arith.constant 48 : index
            %b = memref.view %a[%shift][] : memref<256xi8> to memref<8xf32>
            %it = memref.reinterpret_cast %b to offset: [2], sizes: [2], strides: [1]
                : memref<8xf32> to memref<2xf32, strided<[1], offset: 2>>""",
            ("%a", "allocation", 5, 32, 256, 56, 0),
        ),
        ("%it = llvm.getelementptr %p[3] : (!llvm.ptr) -> !llvm.ptr, i16", ("%p", "argument", 0, 8, None, 6, 0)),
        ("%it = llvm.load %p : !llvm.ptr -> !llvm.ptr<1>", ("%it", "unknown", 1, 1, None, 0, 0)),
    ],
)
def test_addresses(body, expected):
    flow, value = last_value(GLOBALS + function("%x: i32, %i: index, %p: !llvm.ptr {llvm.align = 8}", body))
    address = flow.addresses.of(value, flow.values.whole)
    buffer, offset = address.buffer, address.offset
    found = (
        buffer.name,
        buffer.kind,
        buffer.space,
        buffer.alignment,
        buffer.size,
        offset.constant,
        sum(f for _, f in offset.terms),
    )
    assert found == expected
