"""Limits that thread ids, loop bounds and launches break, each from both sides."""

import pytest

from support.fixtures import codes, problems

OUTSIDE, MISALIGNED, LIMIT = ["ptx/out-of-bounds"], ["ptx/misaligned"], ["ptx/launch-limit"]
CONSTANTS = "".join(
    f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 4, 32, 64, 65, 128, 1000, 1001, 2048, 65536)
)
BLOCK = "attributes {known_block_size = array<i32: 64, 1, 1>}"


def kernel(body, attributes=BLOCK, host=""):
    return f"""module attributes {{gpu.container_module}} {{
        gpu.module @kernels {{
          gpu.func @k(%m: memref<1000xf32>, %n: index) workgroup(%tile: memref<64xf32, 3>) kernel {attributes} {{
            {CONSTANTS}%t = gpu.thread_id x
            {body.replace(" | ", chr(10))}
            gpu.return
          }}
        }}
        func.func @main(%m: memref<1000xf32>, %n: index) {{\n{CONSTANTS}{host}\nreturn\n}}
    }}"""


def load(index):
    return f"%v = memref.load %tile[{index}] : memref<64xf32, 3>"


def loop(bounds, body="%v = memref.load %m[%i] : memref<1000xf32>"):
    return f"scf.for %i = {bounds} {{ | {body} | }}"


NEXT = "%next = arith.addi %t, %c1 : index"
WIDE = "%v = vector.load %m[{}] {{alignment = 16}} : memref<1000xf32>, vector<4xf32>"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (load("%t"), []),
        (f"%w = gpu.subgroup_id : index | %i = arith.muli %w, %c64 : index | {load('%i')}", OUTSIDE),
        (f"{NEXT} | {load('%next')}", OUTSIDE),
        (f"{NEXT} | %in = arith.cmpi ult, %next, %c64 : index | scf.if %in {{ | {load('%next')} | }}", []),
        (f"{NEXT} | %in = arith.cmpi ult, %next, %n : index | scf.if %in {{ | {load('%next')} | }}", []),
        (f"{NEXT} | %in = arith.minui %next, %c32 : index | {load('%in')}", []),
        ("%v = affine.load %tile[symbol(%t) - 1] : memref<64xf32, 3>", OUTSIDE),
        (
            "affine.if affine_set<()[s] : (s - 1 >= 0)>()[%t] { | %v = affine.load %tile[symbol(%t) - 1] : memref<64xf32, 3> | }",
            [],
        ),
        ("%v = vector.load %tile[%t] : memref<64xf32, 3>, vector<2xf32>", OUTSIDE),
        (loop("%c0 to %c1000 step %c1"), []),
        (loop("%c0 to %c1001 step %c1"), OUTSIDE),
        (loop("%t to %c1000 step %c64"), []),
        (loop("%t to %c1001 step %c64"), OUTSIDE),
        (loop("%c0 to %n step %c1000"), []),
        (loop("%c0 to %c65 step %c1", f"%in = arith.cmpi ult, %i, %n : index | scf.if %in {{ | {load('%i')} | }}"), []),
        ("affine.for %i = 0 to 65 { | %v = affine.load %tile[%i] : memref<64xf32, 3> | }", OUTSIDE),
        (loop("%c0 to %c0 step %c1", load("%c64")), []),
        (loop("%c0 to %n step %c1", load("%c64")), OUTSIDE),
        (f"scf.parallel (%i) = (%c0) to (%n) step (%c1) {{ | {load('%c64')} | }}", OUTSIDE),
        (WIDE.format("%t"), MISALIGNED),
        ("%i = arith.muli %t, %c4 : index | " + WIDE.format("%i"), []),
    ],
)
def test_an_index(body, expected):
    assert codes(kernel(body)) == expected


def test_thread_ids_prove_nothing_without_a_block_size():
    assert codes(kernel(f"%far = arith.muli %t, %c4 : index | {load('%far')}", attributes="")) == []


def launch(grid="%c1, %c1, %c1", block="%c64, %c1, %c1", more="", cluster=""):
    sizes = f"{cluster} blocks in ({grid}) threads in ({block}) {more}"
    return f"gpu.launch_func @kernels::@k {sizes} args(%m : memref<1000xf32>, %n : index)"


def shared(size):
    return f"%bytes = arith.constant {size} : i32\n" + launch(more="dynamic_shared_memory_size %bytes")


AT_MOST = "attributes {nvvm.maxntid = array<i32: 64>}"


@pytest.mark.parametrize(
    ("attributes", "host", "expected"),
    [
        (BLOCK, launch(), []),
        (BLOCK, launch(block="%n, %c1, %c1"), []),
        (BLOCK, launch(block="%c32, %c2, %c1"), LIMIT),
        (AT_MOST, launch(block="%c32, %c2, %c1"), []),
        (AT_MOST, launch(block="%c128, %c1, %c1"), LIMIT),
        ("", "%many = arith.muli %c64, %c32 : index\n" + launch(block="%many, %c1, %c1"), LIMIT),
        ("", launch(block="%c1, %c1, %c65"), LIMIT),
        ("", launch(grid="%c65536, %c1, %c1"), []),
        ("", launch(grid="%c1, %c65536, %c1"), LIMIT),
        ("attributes {known_grid_size = array<i32: 1, 1, 70000>}", "", LIMIT),
        ("", launch(cluster="clusters in (%c2, %c1, %c1)"), ["ptx/ignored-bound"]),
        ("", shared(99 * 1024), []),
        ("", shared(99 * 1024 + 1), ["ptx/memory-size"]),
    ],
)
def test_a_launch(attributes, host, expected):
    assert [found.code for found in problems(kernel("", attributes, host), target="sm_86")] == expected


@pytest.mark.parametrize(("version", "expected"), [("8.5", ["ptx/version"]), ("8.6", [])])
def test_a_chip_needs_its_ptx_version(version, expected):
    stated = f'gpu.module @m [#nvvm.target<chip = "sm_100a", features = "+ptx{version.replace(".", "")}">] {{\n}}'
    bare = "llvm.func @k() attributes {nvvm.kernel} {\nllvm.return\n}"
    assert codes(stated) == [found.code for found in problems(bare, target="sm_100a", ptx=version)] == expected


@pytest.mark.parametrize(("linkage", "expected"), [("internal", ["ptx/empty-shared-buffer"]), ("external", [])])
def test_only_an_external_empty_buffer_is_dynamic_memory(linkage, expected):
    user = """llvm.func @{}(%x: i32) attributes {{nvvm.kernel}} {{
        %pool = llvm.mlir.addressof @pool : !llvm.ptr<3>
        llvm.store %x, %pool : i32, !llvm.ptr<3>
        llvm.return\n}}\n"""
    pool = f"llvm.mlir.global {linkage} @pool() {{addr_space = 3 : i32}} : !llvm.array<0 x i32>\n"
    assert (codes(pool), codes(pool + user.format("one") + user.format("two"))) == ([], expected)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("nvvm.mbarrier.init %bar, %zero : !llvm.ptr<3>, i32", ["ptx/operand-range"]),
        (
            'nvvm.inline_ptx "mov.b32 {$rw0}, 32;" rw(%zero : i32)\nnvvm.mbarrier.init %bar, %zero : !llvm.ptr<3>, i32',
            [],
        ),
        ("%last = nvvm.shfl.sync idx %all, %zero, %all, %zero : i32 -> i32", []),
    ],
)
def test_a_constant_that_is_changed_or_cut_on_purpose(line, expected):
    constants = "%zero = llvm.mlir.constant(0 : i32) : i32\n%all = llvm.mlir.constant(-1 : i32) : i32"
    assert codes(f"llvm.func @f(%bar: !llvm.ptr<3>) {{\n{constants}\n{line}\nllvm.return\n}}") == expected


def test_a_comment_that_describes_a_launch_is_no_mistake():
    assert codes("// nvvm-lsp: run --grid 2 --arg f32[4,8]=0\n") == []
    assert codes("// nvvm-lsp: running\n") == ["ptx/settings-comment"]
