"""Short kernels for the `sync/` rules. A line that ends in `// CODE` expects that finding, and no other line any."""

import re
import textwrap

from support.fixtures import analysed

_CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : i32" for n in (0, 1, 2, 4, 16, 32, 64, 127, 128, 256))
_FRAME = """\
llvm.mlir.global internal @tile() {{addr_space = 3 : i32, alignment = 128 : i64}} : !llvm.array<2048 x i32>
llvm.mlir.global internal @spare() {{addr_space = 3 : i32, alignment = 128 : i64}} : !llvm.array<2048 x i32>
llvm.mlir.global internal @bar() {{addr_space = 3 : i32, alignment = 8 : i64}} : !llvm.array<4 x i64>
llvm.func @helper()
llvm.func @f(%g: !llvm.ptr<1>, %n: i32, %flag: i1, %d: i64) attributes {{{attributes}}} {{
{constants}
%tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
%spare = llvm.mlir.addressof @spare : !llvm.ptr<3>
%bar = llvm.mlir.addressof @bar : !llvm.ptr<3>
%bar1 = llvm.getelementptr %bar[1] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i64
%tid = nvvm.read.ptx.sreg.tid.x : i32
%first = arith.cmpi eq, %tid, %c0 : i32
%warp0 = arith.cmpi ult, %tid, %c32 : i32
%rest = arith.cmpi uge, %tid, %c32 : i32
%flipped = arith.subi %c127, %tid : i32
%own = llvm.getelementptr %tile[%tid] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, vector<4xi32>
%mirror = llvm.getelementptr %tile[%flipped] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, vector<4xi32>
%upper = llvm.getelementptr %own[128] : (!llvm.ptr<3>) -> !llvm.ptr<3>, vector<4xi32>
%anywhere = llvm.getelementptr %tile[%n] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, vector<4xi32>
{body}
llvm.return
}}
"""
_SUMS = "!llvm.struct<(f32, f32, f32, f32)>"
# Words in capitals stand for these, with their arguments in the braces.
_SHORTHANDS = {
    "COPY": "nvvm.cp.async.shared.global {}, %g, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>",
    "COMMIT": "nvvm.cp.async.commit.group",
    "WAIT": "nvvm.cp.async.wait.group {}",
    "READ": "llvm.load {} : !llvm.ptr<3> -> i32",
    "WRITE": "llvm.store %n, {} : i32, !llvm.ptr<3>",
    "CALL": "llvm.call @helper() : () -> ()",
    "LOOP": "scf.for %i = %c0 to {} step %c1 : i32",
    "INIT": "nvvm.mbarrier.init {}, {}, predicate = %first : !llvm.ptr<3>, i32, i1",
    "ARRIVE": "nvvm.mbarrier.arrive {} : !llvm.ptr<3>",
    "AWAIT": "nvvm.mbarrier.try_wait.parity {}, {}, %c256 : !llvm.ptr<3>, i32, i32",
    "EXPECT": "nvvm.mbarrier.arrive.expect_tx {}, {} : !llvm.ptr<3>, i32",
    "FETCH": "nvvm.cp.async.bulk.shared.cluster.global {}, %g, {}, {} : !llvm.ptr<3>, !llvm.ptr<1>",
    "SEND": "nvvm.cp.async.bulk.global.shared.cta %g, {}, {} : !llvm.ptr<1>, !llvm.ptr<3>",
    "PROXY": "nvvm.fence.proxy {{kind = #nvvm.proxy_kind<{}>}}",
    "SUMS": _SUMS,
    "WGMMA": "nvvm.wgmma.mma_async %d, %d, {}, #nvvm.shape<m = 64, n = 8, k = 16>, D [<f32>, <one>], "
    f"A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : {_SUMS} -> {_SUMS}",
}
_SHORTHAND = re.compile(rf"\b({'|'.join(_SHORTHANDS)})\b(?:\(([^()]*)\))?")


def kernel(body, threads=128, *, is_kernel=True):
    body = _SHORTHAND.sub(lambda m: _SHORTHANDS[m[1]].format(*(m[2] or "").split(", ")), textwrap.dedent(body))
    attributes = ["nvvm.kernel"] * is_kernel + [f"nvvm.reqntid = array<i32: {threads}>"] * bool(threads and is_kernel)
    return _FRAME.format(attributes=", ".join(attributes), constants=_CONSTANTS, body=body)


def assert_sync(text):
    """Returns the findings, each with the text of its related ops."""
    document = analysed(text)
    found = document.diagnostics()
    assert [f.message for f in found if f.severity == "error" and not f.code.startswith("ptx/")] == []
    found = [f for f in found if f.code.startswith("sync/")]
    lines = enumerate(document.text.split("\n"))
    expected = [(number, f"sync/{mark[1]}") for number, line in lines if (mark := re.search(r"// ([a-z-]+)$", line))]
    assert [(document.lines.line_of(f.span.start), f.code) for f in found] == expected, [f.message for f in found]
    return [(f.message, [document.text[span.start : span.end] for span, _ in f.related]) for f in found]


def check(steps, threads=128, **options):
    """Steps are lines, or are parted by ` | `."""
    return assert_sync(kernel(textwrap.dedent(steps).replace(" | ", "\n"), threads, **options))
