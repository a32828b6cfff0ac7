"""Each limit from both sides. Where a finding is an error, LLVM or `ptxas` must fail too, and elsewhere must not."""

import re

import pytest

from nvvm_lsp.documents.document import Document
from nvvm_lsp.documents.lowering import RejectedError
from nvvm_lsp.ir.spans import Span
from support.fixtures import assert_marks, problems
from support.judges import tool
from support.lowering import lowered

ARGUMENTS = "%s: !llvm.ptr<3>, %g: !llvm.ptr<1>, %c: !llvm.ptr<4>, %t: !llvm.ptr<6>, %x: i32, %f: f32, %d: f64"
POOL = "llvm.mlir.global internal @pool() {addr_space = 3 : i32, alignment = 128} : !llvm.array<1024 x i8>\n"


def kernel(body="", attributes="", arguments=ARGUMENTS, name="k"):
    """`%16` and `%-1` stand for those constants."""
    numbers = sorted(set(re.findall(r"%(-?\d+)", body)))
    constants = "".join(f"%n{number} = llvm.mlir.constant({number} : i32) : i32\n" for number in numbers)
    body = re.sub(r"%(-?\d+)", r"%n\1", body)
    marks = ", ".join(filter(None, ["nvvm.kernel", attributes]))
    return f"llvm.func @{name}({arguments}) attributes {{{marks}}} {{\n{constants}{body}\nllvm.return\n}}\n"


def in_pool(offset, body):
    address = (
        f"%p = llvm.getelementptr %pool[{offset}] : (!llvm.ptr<3>{', i32' * ('%' in str(offset))}) -> !llvm.ptr<3>, i8"
    )
    start = (
        "%pool = llvm.mlir.addressof @pool : !llvm.ptr<3>\n%x16 = llvm.mul %x, %16 : i32\n%y = llvm.add %x16, %8 : i32"
    )
    return POOL + kernel(f"{start}\n{address}\n{body}")


def shared(size, space=3):
    value = f'"{"x" * (size - 1)}y"' if space == 4 else ""
    definition = f"llvm.mlir.global internal @m({value}) {{addr_space = {space} : i32}} : !llvm.array<{size} x i8>\n"
    return definition + kernel(
        f"""
        %m = llvm.mlir.addressof @m : !llvm.ptr<{space}>
        %p = llvm.getelementptr %m[%x] : (!llvm.ptr<{space}>, i32) -> !llvm.ptr<{space}>, i8
        %v = llvm.load volatile %p : !llvm.ptr<{space}> -> i8
        llvm.store %v, %g : i8, !llvm.ptr<1>""",
        arguments="%g: !llvm.ptr<1>, %x: i32",
    )


def by_value(size):
    return kernel(arguments=f"%p: !llvm.ptr {{llvm.byval = !llvm.array<{size} x i8>}}")


def stored(call, type_="f32"):
    return kernel(f"%r = {call}\nllvm.store %r, %g : {type_}, !llvm.ptr<1>")


def verdict(text, target):
    return [(found.code, found.severity) for found in problems(text, target=target) if found.code[:5] != "sync/"]


def assembles(text, target):
    tool("ptxas")
    try:
        return bool(lowered(text, "cubin", target).cubin)
    except RejectedError:
        return False


BULK = "nvvm.cp.async.bulk.global.shared.cta %g, {}, %{} : !llvm.ptr<1>, !llvm.ptr<3>"
ALLOC = "nvvm.tcgen05.alloc %s, %{} : !llvm.ptr<3>, i32"
PAIRED = "\nnvvm.tcgen05.relinquish_alloc_permit {group = #nvvm.cta_group<cta_2>}"
COPY = "nvvm.cp.async.shared.global {}, %g, 8, cache = ca, %{} : !llvm.ptr<3>, !llvm.ptr<1>, i32"
SHUFFLE = "%r = nvvm.shfl.sync bfly %{}, %x, %{}, %{} : i32 -> i32"
BLOCK = "nvvm.reqntid = array<i32: 64>"
AFN = "{fastmathFlags = #llvm.fastmath<afn>}"
INVALIDATE = "nvvm.mbarrier.inval %p : !llvm.ptr<3>"
CALL = "llvm.call @callee() : () -> ()"
CALLEE = "llvm.func @callee() attributes {{no_inline{}}} {{\nnvvm.barrier\nllvm.return\n}}\n"


def pair(template, wrong, right, **options):
    return tuple(kernel(template.format(value), **options) for value in (wrong, right))


def bounds(wrong, right):
    return kernel(attributes=wrong), kernel(attributes=right)


REFUSED = [
    ("operand-range", *pair("nvvm.barrier id = %{}", 16, 15)),
    ("operand-range", *pair("nvvm.barrier.arrive id = %1 number_of_threads = %{}", 0, 32)),
    ("operand-range", *pair("nvvm.barrier id = %1 number_of_threads = %{}", 40, 64)),
    ("operand-range", *pair(COPY.format("%s", "{}"), 9, 8)),
    ("mixed-cta-group", kernel(ALLOC.format(32) + PAIRED), kernel(PAIRED)),
    ("kernel-name", kernel(name='"2d"'), kernel(name="_2d$")),
    ("parameter-size", by_value(32765), by_value(4352)),
    ("launch-limit", *bounds("nvvm.maxnreg = 0", "nvvm.maxnreg = 32")),
    ("launch-limit", *bounds("nvvm.reqntid = array<i32: 32, 0>", "nvvm.reqntid = array<i32: 32, 1>")),
    ("launch-limit", *bounds(f"{BLOCK}, nvvm.minctasm = 0", f"{BLOCK}, nvvm.minctasm = 1")),
    ("launch-limit", *bounds("nvvm.cluster_dim = array<i32: 2>, nvvm.cluster_max_blocks = 2", "")),
    ("memory-size", shared(65537, 4), shared(65536, 4)),
    ("memory-size", shared(227 * 1024 + 1), shared(227 * 1024)),
    ("register-budget", *pair("nvvm.setmaxregister decrease {}", 136, 128, attributes="nvvm.maxnreg = 128")),
    (
        "register-budget",
        *pair(
            "nvvm.setmaxregister decrease {}", 176, 168, attributes="nvvm.maxntid = array<i32: 384>, nvvm.minctasm = 1"
        ),
    ),
    ("math-intrinsic", stored("llvm.intr.sin(%f) : (f32) -> f32"), stored(f"llvm.intr.sin(%f) {AFN} : (f32) -> f32")),
    ("math-intrinsic", stored("llvm.intr.exp2(%d) : (f64) -> f64", "f64"), stored("llvm.intr.exp2(%f) : (f32) -> f32")),
    ("math-intrinsic", stored("llvm.intr.exp(%f) : (f32) -> f32"), kernel("%r = llvm.intr.exp(%f) : (f32) -> f32")),
    ("inline-ptx", *pair('nvvm.inline_ptx "membar.gl{}"', "", "; // done")),
]
UNDEFINED = [
    ("operand-range", *pair("nvvm.mbarrier.try_wait.parity %s, %{}, %99 : !llvm.ptr<3>, i32, i32", 2, 1)),
    ("operand-range", *pair("%a = nvvm.mbarrier.arrive %s, %{} : !llvm.ptr<3> -> i64", 0, 1)),
    ("operand-range", *pair("%a = nvvm.mbarrier.test.wait %s, %{} : !llvm.ptr<3>, i32 -> i1", 2, 1)),
    ("operand-range", *pair(BULK.format("%s", "{}"), 24, 32)),
    ("operand-range", *pair(ALLOC, 96, 128)),
    ("constant-write", *pair("llvm.store %x, {}", "%c : i32, !llvm.ptr<4>", "%g : i32, !llvm.ptr<1>")),
    ("operand-range", *pair("%z = llvm.zext %{} : i32 to i64\nnvvm.st.bulk %s, size = %z : !llvm.ptr<3>", 12, 16)),
    ("operand-range", *pair("nvvm.mbarrier.init %s, %{} : !llvm.ptr<3>, i32", 1048576, 1048575)),
    ("operand-range", *pair("nvvm.mbarrier.expect_tx %s, %{} : !llvm.ptr<3>, i32", -1, 0)),
    ("operand-range", *pair("nvvm.tcgen05.dealloc %t, %{} : !llvm.ptr<6>, i32", 96, 64)),
    ("operand-range", *pair("nvvm.nanosleep %{}", 1000001, 1000000)),
    ("operand-range", *pair(SHUFFLE.format(-1, "{}", 31), 32, 16)),
    ("member-mask", *pair(SHUFFLE.format("{}", 1, 31), 0, 15)),
    ("member-mask", *pair(SHUFFLE.format("{}", 1, 31), 127, 255, attributes="nvvm.reqntid = array<i32: 8>")),
    ("barrier-threads", *pair("nvvm.barrier id = %1 number_of_threads = %{}", 1056, 1024)),
    (
        "barrier-threads",
        *pair("nvvm.barrier id = %1 number_of_threads = %{}", 96, 64, attributes="nvvm.maxntid = array<i32: 48>"),
    ),
    ("misaligned", in_pool(12, INVALIDATE), in_pool(16, INVALIDATE)),
    ("misaligned", in_pool("%y", BULK.format("%p", 16)), in_pool("%x", BULK.format("%p", 16))),
    ("misaligned", *(in_pool(2, f"llvm.store %x, %p {hint} : i32, !llvm.ptr<3>") for hint in ("", "{alignment = 2}"))),
    ("out-of-bounds", in_pool(1008, BULK.format("%p", 32)), in_pool(1008, BULK.format("%p", 16))),
    ("launch-limit", *bounds("nvvm.reqntid = array<i32: 1, 1, 65>", "nvvm.reqntid = array<i32: 1, 1, 64>")),
    ("launch-limit", *bounds("nvvm.cluster_dim = array<i32: 8, 4>", "nvvm.cluster_dim = array<i32: 8, 2>")),
    ("ignored-bound", *bounds("nvvm.maxnreg = 257", "nvvm.maxnreg = 256")),
    ("register-range", *pair("%r = nvvm.read.ptx.sreg.ntid.x range <i32, 1, {}> : i32", 64, 65, attributes=BLOCK)),
    ("register-budget", *pair("nvvm.setmaxregister increase {}", 64, 136, attributes="nvvm.maxnreg = 128")),
    ("kernel-call", CALLEE.format(", nvvm.kernel") + kernel(CALL), CALLEE.format("") + kernel(CALL)),
    (
        "address-space",
        *pair(
            "%p = llvm.addrspacecast {} to !llvm.ptr\nnvvm.fence.proxy.acquire #nvvm.mem_scope<gpu> %p, %128",
            "%s : !llvm.ptr<3>",
            "%g : !llvm.ptr<1>",
        ),
    ),
]
CASES = [(*case, "error") for case in REFUSED] + [(*case, "warning") for case in UNDEFINED]


@pytest.mark.parametrize(
    ("code", "wrong", "right", "severity"), CASES, ids=[f"{case[0]}-{at}" for at, case in enumerate(CASES)]
)
def test_a_limit_holds_exactly(code, wrong, right, severity):
    assert verdict(wrong, "sm_100a") == [(f"ptx/{code}", severity)]
    assert verdict(right, "sm_100a") == []
    assert assembles(wrong, "sm_100a") == (severity == "warning")
    assert severity == "warning" or assembles(right, "sm_100a")


@pytest.mark.parametrize(
    ("target", "most"), [("sm_90", 48), ("sm_100f", 48), ("sm_107a", 227), ("sm_120a", 99), (None, 227)]
)
def test_static_shared_memory_depends_on_the_chip(target, most):
    assert verdict(shared(most * 1024), target) == []
    assert verdict(shared(most * 1024 + 1), target) == [("ptx/memory-size", "error")]


def test_large_parameters_need_a_recent_ptx_version():
    found = [[one.code for one in problems(by_value(4353), target="sm_80", ptx=ptx)] for ptx in ("8.0", "8.1")]
    assert found == [["ptx/parameter-size"], []]


def test_nvgpu_indices_and_rows():
    assert_marks("""
        func.func @f(%tile: memref<32x20xf16, 3>, %padded: memref<32x24xf16, 3>) {
          %c0 = arith.constant 0 : index
          %c2 = arith.constant 2 : index
          %lane = gpu.lane_id
          %even = arith.muli %lane, %c2 : index
          %a = nvgpu.ldmatrix %tile[%lane, %c0] {numTiles = 1 : i32, transpose = false}
          //                  ^^^^^ ptx/misaligned
            : memref<32x20xf16, 3> -> vector<1x2xf16>
          %b = nvgpu.ldmatrix %tile[%even, %c0] {numTiles = 1 : i32, transpose = false}
            : memref<32x20xf16, 3> -> vector<1x2xf16>
          %c = nvgpu.ldmatrix %padded[%lane, %c0] {numTiles = 1 : i32, transpose = false}
            : memref<32x24xf16, 3> -> vector<1x2xf16>
          %group = nvgpu.mbarrier.create -> !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 2>
          nvgpu.mbarrier.init %group[%c2], %c2 : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 2>
          //                         ^^^ ptx/out-of-bounds
          return
        }""")


HOST = "func.func @f(%m: memref<4xf32>) {{\n%i = arith.constant 4 : index\n{}\nreturn\n}}"
LOAD = "%v = memref.load %m[%i] : memref<4xf32>"
GUARDED = f"%in = arith.cmpi ult, %i, %i : index\nscf.if %in {{\n{LOAD}\n}}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HOST.format(LOAD), []),
        (f"gpu.module @m {{\n{HOST.format(LOAD)}\n}}", [("ptx/out-of-bounds", "warning")]),
        (f"gpu.module @m [#rocdl.target] {{\n{HOST.format(LOAD)}\n}}", []),
        (f"gpu.module @m {{\n{HOST.format(GUARDED)}\n}}", []),
        ("func.func @f(%x: f32) -> f32 attributes {gpu.kernel} {\nreturn %x : f32\n}", []),
        (kernel("llvm.br ^b\n^b:\n" + SHUFFLE.format(1, 1, 31), BLOCK), [("ptx/member-mask", "warning")]),
    ],
)
def test_only_what_is_proved_of_device_code_is_reported(text, expected):
    assert verdict(text, None) == expected


@pytest.mark.parametrize(
    ("code", "is_wrong"),
    [
        ("mov.b64 {$r0}, {{$r0}, {$r0}}", True),
        ("ld.global.b32 $0, [$0;", True),
        ("mov.b32 $0, 1\\0Amov.b32 $0, 2;", True),
        ("{ .reg .pred p; setp.eq.b32 p, $0, 0; }", False),
        ("{ .reg .b32 open;", False),
        ("mov.b32 $0,\\0A 1; AGAIN:", False),
        ("add.s32\\0A$0, $0, 1; /* ( */", False),
        ("", False),
    ],
)
def test_slips_in_inline_ptx(code, is_wrong):
    assert verdict(kernel(f'nvvm.inline_ptx "{code}" ro(%x : i32)'), None) == [("ptx/inline-ptx", "error")] * is_wrong


def test_a_ptx_error_hides_no_mlir_error():
    text = kernel('nvvm.inline_ptx "membar.gl" {nvvm.kernel}')
    assert sorted(code for code, _ in verdict(text, None)) == ["mlir/kernel-attribute", "ptx/inline-ptx"]


@pytest.mark.parametrize(
    ("attribute", "fix"),
    [
        ("nvvm.max_nreg = 32", "nvvm.maxnreg"),
        ("nvvm.maxclusterrank = 2", "nvvm.cluster_max_blocks"),
        ("nvvm.zzz", None),
    ],
)
def test_a_misspelt_attribute_gets_a_fix(attribute, fix):
    [found] = problems(kernel(attributes=attribute))
    assert (found.code, found.fix) == ("ptx/unknown-attribute", fix)


def test_an_edit_to_a_global_rechecks_the_kernel():
    document = Document("// nvvm-lsp: target=sm_80\n" + shared(40000))
    assert document.diagnostics() == []
    at = document.text.index("40000")
    document.edit(Span(at, at + 1), "5")
    assert [found.code for found in document.diagnostics()] == ["ptx/memory-size"]
