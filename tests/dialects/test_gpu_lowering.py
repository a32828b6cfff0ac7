import ctypes
import re
import struct
from itertools import product

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import codes
from support.judges import ptxas_errors
from support.lowering import llvm_ir, lowered, opcodes, ptx, refusals

SREG = "llvm.nvvm.read.ptx.sreg."


def kernel(arguments, body, tail="", name="k"):
    return f"gpu.module @m_{name} {{\ngpu.func @{name}({arguments}) {tail or 'kernel'} {{\n{body}\ngpu.return\n}}\n}}\n"


def returning(arguments, op, type_):
    return f"gpu.module @m {{\ngpu.func @f({arguments}) -> {type_} {{\n%r = {op}\ngpu.return %r : {type_}\n}}\n}}\n"


def registers(**values):
    return lambda name, _: values.get(name.removeprefix(SREG).replace(".", "_"))


def matrix(shape, role):
    return f'!gpu.mma_matrix<{shape}, "{role}">'


@pytest.mark.parametrize(
    ("op", "register", "chip"),
    [
        ("thread_id y", "%tid.y", "sm_75"),
        ("block_dim z", "%ntid.z", "sm_75"),
        ("block_id x", "%ctaid.x", "sm_75"),
        ("grid_dim y", "%nctaid.y", "sm_75"),
        ("lane_id", "%laneid", "sm_75"),
        ("cluster_id x", "%clusterid.x", "sm_90"),
        ("cluster_dim y", "%nclusterid.y", "sm_90"),
        ("cluster_block_id z", "%cluster_ctaid.z", "sm_90"),
        ("cluster_dim_blocks x", "%cluster_nctaid.x", "sm_90"),
    ],
)
def test_each_id_reads_its_register(op, register, chip):
    result = lowered(returning("", f"gpu.{op}", "index"))
    assert (register in result.text, result.target.chip) == (True, chip)


@pytest.mark.parametrize(
    ("op", "value"),
    [("global_id x", 7 * 20 + 3), ("subgroup_id : index", (3 + 20 * (2 + 3 * 1)) // 32), ("num_subgroups : index", 4)],
)
def test_derived_ids(op, value):
    gpu = registers(tid_x=3, tid_y=2, tid_z=1, ntid_x=20, ntid_y=3, ntid_z=2, ctaid_x=7)
    assert Program(returning("", f"gpu.{op}", "index"), gpu)("f") == value


def test_known_sizes_bound_the_launch_and_the_ids():
    sizes = "known_block_size = array<i32: 64, 2, 1>, known_cluster_size = array<i32: 2, 1, 1>"
    body = "%t = gpu.thread_id x\n%n = gpu.block_dim y\n%b = gpu.block_id x upper_bound 9"
    code = llvm_ir(kernel("", body, f"kernel attributes {{{sizes}}}"))
    assert re.findall(r"range\(i32 (\d+), (\d+)\)", code)[:3] == [("0", "64"), ("1", "3"), ("0", "9")]
    assert '"nvvm.cluster_dim"="2,1,1" "nvvm.maxntid"="64,2,1"' in code


def test_a_known_cluster_size_asks_for_a_chip_with_clusters():
    assert ".reqnctapercluster 2, 1, 1" in ptx(
        kernel("", "", "kernel attributes {known_cluster_size = array<i32: 2, 1, 1>}")
    )


def test_a_stated_launch_bound_comes_before_the_known_size():
    tail = "kernel attributes {known_block_size = array<i32: 64, 1, 1>, nvvm.reqntid = array<i32: 64, 1, 1>}"
    code = ptx(kernel("", "", tail))
    assert (".reqntid 64, 1, 1" in code, ptxas_errors(code)) == (True, "")


def test_attributions_are_distinct_buffers_in_their_own_memory():
    shared, private = "memref<2x4xf32, 3>", "memref<3xf32, #gpu.address_space<private>>"
    text = kernel(
        "%out: memref<3xf32>, %x: f32, %y: f32, %z: f32, %i: index",
        f"""
        %c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        memref.store %x, %a[%i, %i] : {shared}
        memref.store %y, %b[%i, %i] : {shared}
        memref.store %z, %own[%i] : {private}
        gpu.barrier
        %0 = memref.load %a[%i, %i] : {shared}
        %1 = memref.load %b[%i, %i] : {shared}
        %2 = memref.load %own[%i] : {private}
        memref.store %0, %out[%c0] : memref<3xf32>
        memref.store %1, %out[%i] : memref<3xf32>
        memref.store %2, %out[%c2] : memref<3xf32>
        """,
        f"workgroup(%a: {shared} {{llvm.align = 128}}, %b: {shared}) private(%own: {private}) kernel",
    )
    out = np.zeros(3, np.float32)
    Program(text)("k", *memref(out), 1.0, 2.0, 3.0, 1)
    assert out.tolist() == [1, 2, 3]
    code = ptx(text, level=0)
    assert re.findall(r"\.shared \.align (\d+) \.b8 \w+\[(\d+)\]", code) == [("128", "32"), ("4", "32")]
    assert ("bar.sync" in opcodes(code), ptxas_errors(code)) == (True, "")


def test_a_padded_attribution_has_room_for_its_last_row():
    assert "[35 x float]" in llvm_ir(kernel("", "", "workgroup(%a: memref<4x8xf32, strided<[9, 1]>, 3>) kernel"))


@pytest.mark.parametrize("buffer", ["memref<?xf32, 3>", "memref<4xf32, 1>"])
def test_an_attribution_without_a_place_is_refused(buffer):
    assert [found.code for found in refusals(kernel("", "", f"workgroup(%a: {buffer}) kernel"))] == ["ptx/no-lowering"]


def test_a_memref_attribute_goes_to_the_aligned_pointer():
    text = kernel("%m: memref<4xf32> {llvm.align = 16, llvm.noalias}", "")
    assert "(ptr %m_allocated, ptr noalias align 16 %m_aligned, i64" in llvm_ir(text)
    assert "(ptr noalias align 16 %m)" in llvm_ir(text, bare_pointers=True)


@pytest.mark.parametrize(("beside", "alignment"), [("", 16), ("nvvm.wgmma.fence.aligned", 1024)])
def test_dynamic_shared_memory_is_what_the_launch_sizes(beside, alignment):
    type_ = "memref<?xi8, #gpu.address_space<workgroup>>"
    code = ptx(
        kernel(
            "%x: i8, %i: index",
            f"{beside}\n%m = gpu.dynamic_shared_memory : {type_}\nmemref.store %x, %m[%i] : {type_}",
        )
    )
    assert re.search(rf"\.extern \.shared \.align {alignment} \.b8 \w+\[\];", code)
    assert ptxas_errors(code) == ""


def test_printf_promotes_its_arguments_as_c_does():
    text = kernel(
        "%a: i8, %b: i1, %c: f32, %d: index, %e: ui16",
        'gpu.printf "\\"é\\" %d %d %f %lld %u\\n", %a, %b, %c, %d, %e : i8, i1, f32, index, ui16',
    )
    seen = []

    def vprintf(_, arguments):
        seen.extend([ctypes.string_at(arguments[0]), struct.unpack("iidqi", ctypes.string_at(arguments[1], 28))])

    Program(text, vprintf)("k", -3, 1, 1.5, 1 << 40, -1)
    assert seen == ['"é" %d %d %f %lld %u\n'.encode(), (-3, 1, 1.5, 1 << 40, 65535)]
    assert ptxas_errors(ptx(text + kernel("", 'gpu.printf "none"', name="plain"))) == ""


def test_host_ops_are_refused_in_device_code():
    (found,) = refusals(kernel("", "%m = gpu.alloc () : memref<4xf32>"))
    assert "runs on the host" in found.message


def product_kernel(shape, element, accumulator, flag="", name="k"):
    m, n, k = shape
    a, b, c = (
        matrix(f"{m}x{k}x{element}", "AOp"),
        matrix(f"{k}x{n}x{element}", "BOp"),
        matrix(f"{m}x{n}x{accumulator}", "COp"),
    )
    source, target = f"memref<64x64x{element.lstrip('su')}>", f"memref<64x128x{accumulator}>"
    body = f"""
        %a = gpu.subgroup_mma_load_matrix %in[%i, %j] {{leadDimension = 64 : index {flag and ", transpose"}}} : {source} -> {a}
        %b = gpu.subgroup_mma_load_matrix %in[%j, %i] {{leadDimension = 64 : index}} : {source} -> {b}
        %c = gpu.subgroup_mma_load_matrix %out[%i, %j] {{leadDimension = 128 : index}} : {target} -> {c}
        %d = gpu.subgroup_mma_compute %a, %b, %c {{{flag}}} : {a}, {b} -> {c}
        gpu.subgroup_mma_store_matrix %d, %out[%i, %j] {{leadDimension = 128 : index}} : {c}, {target}
    """
    return kernel(f"%in: {source}, %out: {target}, %i: index, %j: index", body, name=name)


def test_every_wmma_product_assembles():
    types = [("f16", "f16"), ("f16", "f32"), ("si8", "i32"), ("ui8", "i32")]
    forms = [(shape, *pair) for shape, pair in product([(16, 16, 16), (32, 8, 16), (8, 32, 16)], types)]
    for chip, group in {"sm_75": forms, "sm_80": [((16, 16, 8), "f32", "f32"), ((8, 8, 4), "f64", "f64")]}.items():
        result = lowered("".join(product_kernel(*form, name=f"k{n}") for n, form in enumerate(group)))
        shapes = re.findall(r"wmma\.mma\.sync\.aligned\.row\.row\.m(\d+)n(\d+)k(\d+)", result.text)
        assert [tuple(map(int, shape)) for shape in shapes] == [form[0] for form in group]
        assert (result.target.chip, ptxas_errors(result.text)) == (chip, "")


def test_a_product_gets_its_addresses_strides_and_registers():
    source, target = np.zeros((64, 64), np.int8), np.zeros((64, 128), np.int32)
    answers = {"load.a": (1, 2), "load.b": (3, 4), "load.c": tuple(range(10, 18)), "mma.col": tuple(range(20, 28))}
    program = Program(
        product_kernel((16, 16, 16), "si8", "i32", "a_transpose"),
        lambda name, _: answers.get(".".join(name.split(".")[4:6])),
    )
    program("k", *memref(source), *memref(target), 16, 32)
    tile = target[16:, 32:].ctypes.data
    assert [(name.removeprefix("llvm.nvvm.wmma.m16n16k16."), values) for name, values in program.calls] == [
        ("load.a.col.stride.s8.p0", [source[16:, 32:].ctypes.data, 64]),
        ("load.b.row.stride.s8.p0", [source[32:, 16:].ctypes.data, 64]),
        ("load.c.row.stride.s32.p0", [tile, 128]),
        ("mma.col.row.s8", [1, 2, 3, 4, *range(10, 18)]),
        ("store.d.row.stride.s32.p0", [tile, *range(20, 28), 128]),
    ]


def test_the_stride_over_a_memref_of_vectors_counts_matrix_elements():
    tile, source = matrix("16x16xf16", "COp"), "memref<32x4xvector<4xf32>>"
    load = f"%t = gpu.subgroup_mma_load_matrix %m[%i, %i] {{leadDimension = 4 : index}} : {source} -> {tile}"
    assert re.search(r"wmma.*load.*, i32 32\)", llvm_ir(kernel(f"%m: {source}, %i: index", load)))


@pytest.mark.parametrize(
    ("element", "kind", "expected"),
    [
        ("f32", "maxf", 5),
        ("f32", "subf", -3),
        ("f32", "divf", 0.4),
        ("f16", "negatef", -2),
        ("i32", "negates", -2),
        ("i32", "muli", 10),
    ],
)
def test_elementwise_operations_reach_each_element(element, kind, expected):
    tile, names = matrix(f"16x16x{element}", "COp"), ["%a"] if kind.startswith("negate") else ["%a", "%b"]
    text = f"""
        gpu.module @m {{
          gpu.func @f(%x: {element}, %y: {element}, %z: {element}, %i: index) -> {element} {{
            %others = gpu.subgroup_mma_constant_matrix %z : {tile}
            %a = gpu.subgroup_mma_insert_thread_local %x, %others[%i] : {element}, {tile} -> {tile}
            %b = gpu.subgroup_mma_constant_matrix %y : {tile}
            %c = gpu.subgroup_mma_elementwise {kind} {", ".join(names)} : ({", ".join([tile] * len(names))}) -> {tile}
            %r = gpu.subgroup_mma_extract_thread_local %c[%i] : {tile} -> {element}
            gpu.return %r : {element}
          }}
        }}
    """
    program = Program(text)
    assert [program("f", 2, 5, 9, position) for position in range(8)] == pytest.approx([expected] * 8)
    assert ptxas_errors(ptx(text)) == ""


def test_a_matrix_that_wmma_lacks_is_an_error_only_for_a_chip():
    text = product_kernel((8, 8, 8), "f16", "f16")
    assert codes(text) == []
    assert "is 16x16, 32x16 or 8x16" in refusals(text)[0].message
    assert set(codes(product_kernel((8, 8, 4), "f64", "f64"), target="sm_75")) == {"ptx/chip"}
