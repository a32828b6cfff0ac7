"""Lowered memref ops address the elements that NumPy's views do."""

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import function
from support.judges import ptxas_errors
from support.lowering import llvm_ir, opcodes, ptx, refusals

ANY_2D = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
ANY_3D = "memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>"


def numbered(*shape, dtype=np.int32):
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape)


def check_view(array, source, ops, view, expected, numbers=()):
    """`ops` make `%view` of `%source` and `%n0`, `%n1`, ... Its sizes and its elements must be those of `expected`."""
    rank = expected.ndim
    dynamic = f"memref<{'?x' * rank}i32, strided<[{', '.join('?' * rank)}], offset: ?>>"
    output = f"memref<{'?x' * rank}i32>"
    arguments = [f"%source: {source}", f"%out: {output}", f"%sizes: memref<{rank}xindex>"]
    arguments += [f"%n{n}: index" for n in range(len(numbers))]
    # Through the dynamic type every field is read from the descriptor, and through the op's own from the type.
    lines = [ops, f"%any = memref.cast %view : {view} to {dynamic}"]
    for d in range(rank):
        lines += [
            f"%d{d} = arith.constant {d} : index",
            f"%size{d} = memref.dim %any, %d{d} : {dynamic}",
            f"memref.store %size{d}, %sizes[%d{d}] : memref<{rank}xindex>",
        ]
    endings = {"static": f"%view, %out : {view}", "dynamic": f"%any, %out : {dynamic}"}
    program = Program(
        "".join(
            function(", ".join(arguments), "\n".join([*lines, f"memref.copy {ending} to {output}"])).replace(
                "@f", f"@{name}"
            )
            for name, ending in endings.items()
        )
    )
    for name in endings:
        copied, sizes = np.full(expected.shape, -1, np.int32), np.zeros(rank, np.int64)
        program(name, *memref(array), *memref(copied), *memref(sizes), *numbers)
        assert tuple(sizes) == expected.shape
        np.testing.assert_array_equal(copied, expected)


def test_a_static_subview_takes_steps():
    array, view = numbered(8, 16), "memref<3x4xi32, strided<[32, 3], offset: 18>>"
    ops = f"%view = memref.subview %source[1, 2] [3, 4] [2, 3] : memref<8x16xi32> to {view}"
    check_view(array, "memref<8x16xi32>", ops, view, array[1:7:2, 2:14:3])


def test_subviews_of_subviews_add_their_offsets():
    array = numbered(12, 20)[1:, ::2]
    ops = f"""
        %outer = memref.subview %source[%n0, 1] [9, %n1] [1, 1] : {ANY_2D} to {ANY_2D.replace("?x?", "9x?")}
        %view = memref.subview %outer[2, %n0] [%n2, %n2] [%n0, 1] : {ANY_2D.replace("?x?", "9x?")} to {ANY_2D}
    """
    check_view(array, ANY_2D, ops, ANY_2D, array[2:11, 1:9][2:8:2, 2:5], (2, 8, 3))


def test_a_subview_drops_dimensions_of_size_one():
    array, view = numbered(4, 5, 6), "memref<4x3xi32, strided<[30, 1], offset: ?>>"
    ops = f"%view = memref.subview %source[0, %n0, 2] [4, 1, 3] [1, 1, 1] : memref<4x5x6xi32> to {view}"
    check_view(array, "memref<4x5x6xi32>", ops, view, array[:, 3, 2:5], (3,))


def test_a_negative_step_runs_backwards():
    array, view = numbered(8), "memref<4xi32, strided<[-2], offset: 7>>"
    ops = f"%view = memref.subview %source[7] [4] [-2] : memref<8xi32> to {view}"
    check_view(array, "memref<8xi32>", ops, view, array[::-2])


def test_a_view_starts_at_a_byte_offset():
    words = numbered(32)
    ops = "%view = memref.view %source[%n0][%n1] : memref<128xi8> to memref<2x?x4xi32>"
    check_view(words.view(np.int8), "memref<128xi8>", ops, "memref<2x?x4xi32>", words[4:28].reshape(2, 3, 4), (16, 3))


def test_a_reinterpretation_ignores_the_sources_offset():
    array, tail = numbered(32), "memref<8xi32, strided<[1], offset: 9>>"
    ops = f"""
        %tail = memref.subview %source[9] [8] [1] : memref<32xi32> to {tail}
        %view = memref.reinterpret_cast %tail to offset: [%n0], sizes: [3, 2], strides: [1, %n1] : {tail} to {ANY_2D}
    """
    check_view(array, "memref<32xi32>", ops, ANY_2D, np.array([[2, 12], [3, 13], [4, 14]]), (2, 10))


def test_a_transposition_moves_no_data():
    array = numbered(2, 3, 8)[:, :, ::2]
    ops = f"%view = memref.transpose %source (i, j, k) -> (k, i, j) : {ANY_3D} to {ANY_3D}"
    check_view(array, ANY_3D, ops, ANY_3D, array.transpose(2, 0, 1))


def test_an_expansion_splits_a_strided_dimension():
    array, view = numbered(3, 12)[:, ::2], ANY_3D.replace("?x?x?", "?x?x3")
    ops = f"%view = memref.expand_shape %source [[0], [1, 2]] output_shape [%n0, %n1, 3] : {ANY_2D} into {view}"
    check_view(array, ANY_2D, ops, view, array.reshape(3, 2, 3), (3, 2))


@pytest.mark.parametrize("window", [np.s_[::2, :, :], np.s_[:, :, 1:2]], ids=["whole rows", "a last size of one"])
def test_a_collapse_keeps_the_stride_that_counts(window):
    array = numbered(4, 3, 5)[window]
    ops = f"%view = memref.collapse_shape %source [[0], [1, 2]] : {ANY_3D} into {ANY_2D}"
    check_view(array, ANY_3D, ops, ANY_2D, array.reshape(len(array), -1))


def test_a_reshape_reads_its_shape_from_memory():
    array = numbered(24)
    ops = """
        %shape = memref.alloca() : memref<2xindex>
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        memref.store %n0, %shape[%zero] : memref<2xindex>
        memref.store %n1, %shape[%one] : memref<2xindex>
        %view = memref.reshape %source(%shape) : (memref<24xi32>, memref<2xindex>) -> memref<?x?xi32>
    """
    check_view(array, "memref<24xi32>", ops, "memref<?x?xi32>", array.reshape(4, 6), (4, 6))


def test_a_memref_survives_losing_its_rank():
    array = numbered(4, 6)[1:, ::2]
    ops = f"""
        %unranked = memref.cast %source : {ANY_2D} to memref<*xi32>
        %view = memref.cast %unranked : memref<*xi32> to {ANY_2D}
    """
    check_view(array, ANY_2D, ops, ANY_2D, array)


def test_strided_metadata_puts_a_memref_together_again():
    array, part = numbered(6, 8), "memref<2x3xi32, strided<[16, 1], offset: 12>>"
    ops = f"""
        %part = memref.subview %source[1, 4] [2, 3] [2, 1] : memref<6x8xi32> to {part}
        %base, %offset, %size:2, %stride:2 = memref.extract_strided_metadata %part
            : {part} -> memref<i32>, index, index, index, index, index
        %view = memref.reinterpret_cast %base to offset: [%offset], sizes: [%size#1, %size#0],
            strides: [%stride#1, %stride#0] : memref<i32> to {ANY_2D}
    """
    check_view(array, "memref<6x8xi32>", ops, ANY_2D, array[1:5:2, 4:7].T)


def test_a_layout_map_with_symbols_has_dynamic_strides():
    array, source = numbered(6, 8)[::2, 2:7], "memref<3x5xi32, affine_map<(i, j)[s, o] -> (i * s + o + j)>>"
    check_view(array, source, f"%view = memref.cast %source : {source} to {ANY_2D}", ANY_2D, array)


def test_a_global_has_its_initial_value_and_keeps_what_is_stored():
    program = Program("""
        memref.global "private" @table : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
        memref.global constant @scale : memref<i32> = dense<10>
        func.func @swap(%i: index, %j: index) -> i32 {
          %table = memref.get_global @table : memref<2x3xi32>
          %scale = memref.get_global @scale : memref<i32>
          %old = memref.load %table[%i, %j] : memref<2x3xi32>
          %factor = memref.load %scale[] : memref<i32>
          %new = arith.muli %old, %factor : i32
          memref.store %new, %table[%i, %j] : memref<2x3xi32>
          return %old : i32
        }
    """)
    assert [program("swap", *at) for at in ((1, 0), (0, 2), (1, 0))] == [4, 3, 40]


def test_rank_and_sizes_are_read_at_run_time():
    program = Program("""
        func.func @sizes(%m: memref<?x5x?xi32>, %d: index) -> index {
          %unranked = memref.cast %m : memref<?x5x?xi32> to memref<*xi32>
          %rank = memref.rank %unranked : memref<*xi32>
          %one = memref.dim %m, %d : memref<?x5x?xi32>
          %other = memref.dim %unranked, %d : memref<*xi32>
          %square = arith.muli %one, %other : index
          %result = arith.addi %square, %rank : index
          return %result : index
        }
    """)
    assert [program("sizes", *memref(numbered(2, 5, 7)), d) for d in range(3)] == [4 + 3, 25 + 3, 49 + 3]


@pytest.mark.parametrize("allocation", ["alloca(%rows)", "alloc(%rows) {alignment = 256}"])
def test_a_new_buffer_holds_a_copy(allocation):
    array = numbered(3, 8)[:, ::2]
    ops = f"""
        %view = memref.{allocation} : memref<?x4xi32>
        memref.copy %source, %view : {ANY_2D} to memref<?x4xi32>
    """
    check_view(array, ANY_2D, ops.replace("%rows", "%n0"), "memref<?x4xi32>", array, (3,))


def test_a_heap_buffer_is_aligned_and_keeps_its_elements_when_it_grows():
    program = Program("""
        func.func @grow(%in: memref<4xi32>, %at: index) -> i32 {
          %small = memref.alloc() : memref<4xi32>
          memref.copy %in, %small : memref<4xi32> to memref<4xi32>
          %large = memref.realloc %small : memref<4xi32> to memref<4096xi32>
          %x = memref.load %large[%at] : memref<4096xi32>
          memref.dealloc %large : memref<4096xi32>
          return %x : i32
        }
        func.func @address() -> index {
          %buffer = memref.alloc() {alignment = 4096} : memref<3xi8>
          %address = memref.extract_aligned_pointer_as_index %buffer : memref<3xi8> -> index
          memref.dealloc %buffer : memref<3xi8>
          return %address : index
        }
    """)
    assert program("grow", *memref(numbered(4) + 7), 3) == 10
    assert program("address") % 4096 == 0


def test_stack_buffers_that_a_loop_carries_stay_apart():
    text = """
        func.func @previous(%last: i32) -> i32 {
          %one = arith.constant 1 : i32
          %first = memref.alloca() : memref<i32>
          cf.br ^turn(%one, %first : i32, memref<i32>)
        ^turn(%n: i32, %before: memref<i32>):
          %now = memref.alloca() : memref<i32>
          memref.store %n, %now[] : memref<i32>
          %next = arith.addi %n, %one : i32
          %more = arith.cmpi slt, %n, %last : i32
          cf.cond_br %more, ^turn(%next, %now : i32, memref<i32>), ^done
        ^done:
          %result = memref.load %before[] : memref<i32>
          return %result : i32
        }
    """
    assert Program(text, target="sm_80", ptx="8.0")("previous", 5) == 4


def test_a_stack_buffer_outside_any_loop_needs_no_growing_stack():
    body = "%buffer = memref.alloca() : memref<4xi32>\ncf.br ^use(%buffer : memref<4xi32>)\n^use(%m: memref<4xi32>):"
    assert "alloca [4 x i32]" in llvm_ir(function("", body), target="sm_75", ptx="6.3")


def test_a_scope_returns_its_values():
    program = Program("""
        func.func @through(%n: index, %x: i32) -> i32 {
          %result = memref.alloca_scope -> i32 {
            %zero = arith.constant 0 : index
            %buffer = memref.alloca(%n) : memref<?xi32>
            memref.store %x, %buffer[%zero] : memref<?xi32>
            %y = memref.load %buffer[%zero] : memref<?xi32>
            memref.alloca_scope.return %y : i32
          }
          return %result : i32
        }
    """)
    assert program("through", 3, 42) == 42


INTEGER_UPDATES = {"addi": -1, "muli": -42, "andi": 0, "ori": -1, "xori": -1, "assign": -7}
INTEGER_UPDATES |= {"maxs": 6, "maxu": -7, "mins": -7, "minu": 6}
FLOAT_UPDATES = {"addf": -1, "mulf": -42, "maximumf": 6, "maxnumf": 6, "minimumf": -7, "minnumf": -7}


def atomic_updates(type_, kinds, space=""):
    buffer = f"memref<2x2x{type_}{space}>"
    return "".join(
        f"""func.func @{kind}(%m: {buffer}, %i: index, %j: index, %x: {type_}) -> {type_} {{
          %old = memref.atomic_rmw {kind} %x, %m[%i, %j] : ({type_}, {buffer}) -> {type_}
          return %old : {type_}
        }}\n"""
        for kind in kinds
    )


@pytest.mark.parametrize(("type_", "dtype", "updates"), [("i32", "i4", INTEGER_UPDATES), ("f32", "f4", FLOAT_UPDATES)])
def test_each_atomic_kind_updates_one_element_and_returns_the_old_one(type_, dtype, updates):
    program = Program(atomic_updates(type_, updates))
    for kind, new in updates.items():
        array = np.array([[1, 2], [6, 3]], dtype)
        assert program(kind, *memref(array), 1, 0, -7) == 6
        assert array.tolist() == [[1, 2], [new, 3]], kind


def test_atomics_assemble_in_shared_memory():
    code = ptx(atomic_updates("i32", INTEGER_UPDATES, ", 3") + atomic_updates("f32", FLOAT_UPDATES, ", 3"))
    assert any(opcode.startswith("atom") and ".shared.cas" in opcode for opcode in opcodes(code))
    assert not ptxas_errors(code)


def test_a_generic_atomic_update_runs_its_region():
    program = Program("""
        func.func @square(%m: memref<2xf32>, %i: index) -> f32 {
          %old = memref.generic_atomic_rmw %m[%i] : memref<2xf32> {
          ^update(%x: f32):
            %new = arith.mulf %x, %x : f32
            memref.atomic_yield %new : f32
          }
          return %old : f32
        }
    """)
    array = np.array([2, 3], np.float32)
    assert program("square", *memref(array), 1) == 3
    assert array.tolist() == [2, 9]


def test_a_promised_alignment_gives_one_wide_load():
    code = ptx("""
        func.func @first(%m: memref<64xf32, 1>) -> vector<4xf32> {
          %zero = arith.constant 0 : index
          %aligned = memref.assume_alignment %m, 16 : memref<64xf32, 1>
          %v = vector.load %aligned[%zero] : memref<64xf32, 1>, vector<4xf32>
          return %v : vector<4xf32>
        }
    """)
    assert len([opcode for opcode in opcodes(code) if opcode.startswith("ld.global")]) == 1


def test_a_kernel_with_each_kind_of_memory_assembles():
    text = """
        gpu.module @kernels {
          memref.global "private" constant @weights : memref<4xf32, 4> = dense<[1.0, 2.0, 3.0, 4.0]>
          memref.global @dynamic : memref<0xf32, 3> {alignment = 16}
          gpu.func @stage(%out: memref<4xf32>, %other: memref<4xf32>, %i: index) kernel {
            %apart:2 = memref.distinct_objects %out, %other : memref<4xf32>, memref<4xf32>
            %weights = memref.get_global @weights : memref<4xf32, 4>
            %dynamic = memref.get_global @dynamic : memref<0xf32, 3>
            %local = memref.alloca(%i) : memref<?xf32, #gpu.address_space<private>>
            %shared = memref.alloc() : memref<4xf32, 3>
            %heap = memref.alloc() : memref<4xf32>
            memref.prefetch %out[%i], read, locality<3>, data : memref<4xf32>
            memref.copy %weights, %local : memref<4xf32, 4> to memref<?xf32, #gpu.address_space<private>>
            memref.copy %local, %shared : memref<?xf32, #gpu.address_space<private>> to memref<4xf32, 3>
            gpu.barrier
            %generic = memref.memory_space_cast %shared : memref<4xf32, 3> to memref<4xf32>
            memref.copy %generic, %heap : memref<4xf32> to memref<4xf32>
            %x = memref.load %heap[%i] : memref<4xf32>
            memref.store %x, %dynamic[%i] : memref<0xf32, 3>
            memref.store %x, %apart#0[%i] {nontemporal = true} : memref<4xf32>
            memref.dealloc %shared : memref<4xf32, 3>
            memref.dealloc %heap : memref<4xf32>
            gpu.return
          }
        }
    """
    code = ptx(text)
    assert ".extern .shared .align 16" in code
    assert llvm_ir(text).count("call void @free") == 1
    assert not ptxas_errors(code)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('memref.global "private" @s : memref<2xi32, 3> = dense<1>', "initial value"),
        (function("", "%m = memref.alloca() : memref<4xf32, 3>"), "the stack is in local memory"),
        (function("%n: index", "%m = memref.alloc(%n) : memref<?xf32, 3>"), "gpu.dynamic_shared_memory"),
        (
            function("%m: memref<f32, 3>", "%g = memref.memory_space_cast %m : memref<f32, 3> to memref<f32, 1>"),
            "no address",
        ),
        (function("%t: memref<i32>, %n: index", "memref.dma_wait %t[], %n : memref<i32>"), "no meaning on a GPU"),
        (atomic_updates("i4", ["addi"]), "atomically"),
    ],
)
def test_what_has_no_device_meaning_is_refused(text, reason):
    (refusal,) = refusals(text)
    assert refusal.code == "ptx/no-lowering"
    assert reason in refusal.message
