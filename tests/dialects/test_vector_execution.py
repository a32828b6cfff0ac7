"""Lowered vector ops compute what NumPy does."""

import ctypes

import numpy as np
import pytest

from support.execution import Program, memref
from support.fixtures import function
from support.judges import ptxas_errors
from support.lowering import ptx, refusals

ELEMENTS = {"int8": "i8", "int16": "i16", "int32": "i32", "int64": "index", "float16": "f16", "float32": "f32"}
RANDOM = np.random.default_rng(7)


def numbers(*shape, dtype=np.int32):
    """Small and whole, so that float arithmetic on them is exact."""
    return RANDOM.integers(-9, 10, shape).astype(dtype)


def sizes_of(array):
    return "".join(f"{size}x" for size in array.shape) + ELEMENTS.get(array.dtype.name, "i1")


def type_of(array):
    return f"vector<{sizes_of(array)}>" if isinstance(array, np.ndarray) else sizes_of(array)


def check(ops, expected, memory=None, **inputs):
    """`ops` make `%r` of the inputs, and `$x` is the type of `%x`. `memory` is `%m`, with its strides static.

    An int is an index. Masks travel as bytes. Where `expected` is None, only the effect on `memory` counts.
    """
    arguments, values, lines = [], [], ["%zero = arith.constant 0 : index"]
    types = {}
    for name, value in [*inputs.items(), *([("r", expected)] if expected is not None else [])]:
        if isinstance(value, int):
            arguments.append(f"%{name}: index")
            values.append(value)
            continue
        stored = np.array(value, np.int8 if value.dtype == bool else value.dtype, order="C")
        types[name], buffer = type_of(value), f"memref<{sizes_of(stored)}>"
        place = f"%{name}_buffer[{', '.join(['%zero'] * value.ndim)}] : {buffer}"
        as_stored = types[name].replace("i1>", "i8>")
        dialect, place = ("vector", f"{place}, {as_stored}") if isinstance(value, np.ndarray) else ("memref", place)
        arguments.append(f"%{name}_buffer: {buffer}")
        values += memref(stored)
        if name == "r":
            result = stored
            result[...] = 99
            ops += f"\n%r_bytes = arith.extui %r : $r to {as_stored}" * (value.dtype == bool)
            ops += f"\n{dialect}.store %r{'_bytes' * (value.dtype == bool)}, {place}"
        else:
            lines.append(f"%{name}{'_bytes' * (value.dtype == bool)} = {dialect}.load {place}")
            lines += [f"%{name} = arith.trunci %{name}_bytes : {as_stored} to ${name}"] * (value.dtype == bool)
    if memory is not None:
        strides = [stride // memory.itemsize for stride in memory.strides]
        types["m"] = f"memref<{'?x' * memory.ndim}{ELEMENTS[memory.dtype.name]}, strided<{strides}>>"
        arguments.append("%m: $m")
        values += memref(memory)
    text = function(", ".join(arguments), "\n".join([*lines, ops]))
    for name in sorted(types, key=len, reverse=True):
        text = text.replace(f"${name}", types[name])
    Program(text)("f", *values)
    if expected is not None:
        np.testing.assert_array_equal(result, expected)


A, B, CUBE = numbers(3, 4), numbers(2, 4), numbers(2, 3, 4)
ROW, MASK = numbers(4), np.array([True, False, True, True])
MASK_2D = np.array([[1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 0, 1]], bool)
SEVEN = np.int32(7)


def replaced(array, where, value):
    copy = array.copy()
    copy[where] = value
    return copy


@pytest.mark.parametrize(
    ("position", "where"),
    [("1, 2, 3", (1, 2, 3)), ("1", 1), ("0, 2", (0, 2)), ("%i, %j, %j", (1, 2, 2)), ("0, %j", (0, 2)), ("%i", 1)],
)
def test_extract_and_insert_agree_on_a_position(position, where):
    check(f"%r = vector.extract %v[{position}] : $r from $v", CUBE[where], v=CUBE, i=1, j=2)
    part = CUBE[where] + np.int32(50)
    check(f"%r = vector.insert %p, %v[{position}] : $p into $v", replaced(CUBE, where, part), v=CUBE, p=part, i=1, j=2)


def test_a_vector_without_dimensions_holds_one_element():
    check("%r = vector.extract %v[] : $r from $v", SEVEN, v=np.array(SEVEN))
    check("%r = vector.insert %x, %v[] : $x into $v", np.array(SEVEN), v=np.array(0, np.int32), x=SEVEN)


def test_an_extracted_element_can_be_a_vector_of_one():
    check("%r = vector.extract %v[2] : $r from $v", ROW[2:3], v=ROW)
    check("%r = vector.extract %v[2] : $r from $v", A[2, 0], v=A[:, :1])


@pytest.mark.parametrize("source", [SEVEN, np.array(SEVEN), ROW, A[:, :1], CUBE[:, :1]], ids=type_of)
def test_a_broadcast_repeats_new_dimensions_and_those_of_size_one(source):
    check("%r = vector.broadcast %v : $v to $r", np.broadcast_to(source, CUBE.shape), v=source)


REARRANGEMENTS = {
    "shape_cast %v : $v to $r": CUBE.reshape(4, 6),
    "shape_cast %v: $v to $r": CUBE.reshape(24),
    "transpose %v, [2, 0, 1] : $v to $r": CUBE.transpose(2, 0, 1),
    "transpose %v, [1, 0, 2] : $v to $r": CUBE.transpose(1, 0, 2),
    "bitcast %v : $v to $r": CUBE.view(np.int16),
    "extract_strided_slice %v {offsets = [1, 1], sizes = [1, 2], strides = [1, 1]} : $v to $r": CUBE[1:, 1:],
    "extract_strided_slice %v {offsets = [0, 2, 1], sizes = [2, 1, 2], strides = [1, 1, 1]} : $v to $r": CUBE[
        :, 2:, 1:3
    ],
    "insert_strided_slice %p, %v {offsets = [1, 1, 2], strides = [1, 1]} : $p into $v": replaced(
        CUBE, np.s_[1, 1:, 2:], A[:2, :2]
    ),
    "shuffle %a, %b [4, 0, 2, 3] : $a, $b": np.concatenate([A, B])[[4, 0, 2, 3]],
    "shuffle %row, %pair [5, 0, 4] : $row, $pair": np.concatenate([ROW, B[0, :2]])[[5, 0, 4]],
    "shuffle %row, %other [7, 1, 4, 2] : $row, $other": np.concatenate([ROW, A[0]])[[7, 1, 4, 2]],
    "interleave %a, %twice : $a -> $r": np.stack([A, 2 * A], -1).reshape(3, 8),
    "step : $r": np.arange(5),
}


@pytest.mark.parametrize("op", REARRANGEMENTS)
def test_elements_are_rearranged(op):
    inputs = {"v": CUBE, "a": A, "b": B, "p": A[:2, :2], "row": ROW, "other": A[0], "pair": B[0, :2], "twice": 2 * A}
    check(
        f"%r = vector.{op}", REARRANGEMENTS[op], **{name: value for name, value in inputs.items() if f"%{name}" in op}
    )


def test_a_square_transposition_in_place_reads_the_old_rows():
    check("%r = vector.transpose %v, [1, 0] : $v to $r", A[:, :3].T, v=A[:, :3])


def test_deinterleave_gives_the_even_and_the_odd_elements():
    check("%r, %odd = vector.deinterleave %v : $v -> $r", A[:, ::2], v=A)
    check("%even, %r = vector.deinterleave %v : $v -> $r", A[:, 1::2], v=A)


def test_elements_are_listed_row_by_row():
    ops = "%e:4 = vector.to_elements %v : $v\n%r = vector.from_elements %e#3, %e#1, %e#2, %e#0, %e#0, %e#1 : $r"
    check(ops, A[:2, :2].ravel()[[3, 1, 2, 0, 0, 1]].reshape(2, 3), v=A[:2, :2])


def test_masks_are_set_below_their_bounds():
    expected = replaced(np.zeros((3, 4), bool), np.s_[:2, :3], True)
    check("%r = vector.constant_mask [2, 3] : $r", expected)
    check("%r = vector.create_mask %i, %j : $r", expected, i=2, j=3)
    check("%r = vector.create_mask %i : $r", np.zeros(4, bool), i=-1)
    check("%r = vector.create_mask %i : $r", np.ones(4, bool), i=1 << 40)


def test_rows_are_loaded_and_stored_a_stride_apart():
    memory = numbers(2, 6, 9)
    check("%r = vector.load %m[%i, %j, %j] : $m, $r", memory[1, 2:5, 2:6], memory, i=1, j=2)
    expected = replaced(memory, np.s_[1, 2:5, 2:6], A)
    check("vector.store %v, %m[%i, %j, %j] : $m, $v", None, memory, v=A, i=1, j=2)
    np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize(
    ("read", "write", "distances", "where"),
    [
        ("maskedload", "maskedstore", "", [2, 4, 5]),
        ("expandload", "compressstore", "", [2, 3, 4]),
        ("gather", "scatter", "[%d]", [7, 0, 3]),
    ],
)
def test_a_masked_access_touches_only_its_lanes(read, write, distances, where):
    memory, inputs = np.arange(100, 108, dtype=np.int32), {"i": 2, "k": MASK, "v": ROW, "d": np.int32([5, 900, -2, 1])}
    access = f"%m[%i]{distances}, %k, %v : $m, {'$d, ' * bool(distances)}$k, $v"
    check(f"%r = vector.{read} {access} into $r", replaced(ROW, MASK, memory[where]), memory, **inputs)
    expected = replaced(memory, where, ROW[MASK])
    check(f"vector.{write} {access}", None, memory, **inputs)
    np.testing.assert_array_equal(memory, expected)


def test_a_gather_counts_in_the_last_dimensions_stride():
    memory, distances = numbers(16)[::2], np.int32([3, 0, 1, 5])
    ops = "%r = vector.gather %m[%i][%d], %k, %v : $m, $d, $k, $v into $r"
    check(ops, np.where(MASK, memory[1 + distances], ROW), memory, i=1, d=distances, k=MASK, v=ROW)


def transferred(shape, memory, start, along):
    """For each position in the vector, its place in the memory; None past the end."""
    for position in np.ndindex(shape):
        place = list(start)
        for step, dimension in zip(position, along, strict=True):
            if dimension is not None:
                place[dimension] += step
        yield position, tuple(place) if all(at < size for at, size in zip(place, memory.shape, strict=True)) else None


@pytest.mark.parametrize("step", [1, 2], ids=["contiguous", "spaced"])
@pytest.mark.parametrize(
    ("along", "start", "in_bounds", "masked"),
    [
        ((1, 2), (1, 2, 1), True, False),
        ((1, 2), (1, 3, 4), False, False),
        ((2, 0), (0, 4, 2), True, False),
        ((2, 1), (1, 3, 4), False, True),
        ((1, 2), (0, 0, 0), True, True),
        ((None, 1), (1, 3, 0), False, True),
        ((0, None), (2, 1, 1), False, False),
    ],
)
def test_a_transfer_follows_its_map_and_stops_at_the_end(along, start, in_bounds, masked, step):
    memory = np.arange(4 * 5 * 6 * step, dtype=np.int32).reshape(4, 5, -1)[:, :, ::step]
    results = ", ".join("0" if dimension is None else f"d{dimension}" for dimension in along)
    flags = ", ".join(str(in_bounds or dimension is None).lower() for dimension in along)
    attributes = f"{{permutation_map = affine_map<(d0, d1, d2) -> ({results})>, in_bounds = [{flags}]}}"
    inputs, enabled = dict(zip("ijl", start, strict=True)), np.ones((3, 4), bool)
    if masked:  # a mask has the memory's order of dimensions, and none for a broadcast
        enabled = np.broadcast_to(MASK, (3, 4)) if None in along else MASK_2D
        inputs["k"] = MASK if None in along else enabled.transpose(np.argsort(along))
    moves = [(at, place) for at, place in transferred((3, 4), memory, start, along) if place and enabled[at]]
    loaded, stored = np.full((3, 4), SEVEN), memory.copy()
    for at, place in moves:
        loaded[at], stored[place] = memory[place], A[at]
    ending = f"{', %k' * masked} {attributes}"
    check(f"%r = vector.transfer_read %m[%i, %j, %l], %p{ending} : $m, $r", loaded, memory, p=SEVEN, **inputs)
    if None not in along:
        check(f"vector.transfer_write %v, %m[%i, %j, %l]{ending} : $v, $m", None, memory, v=A, **inputs)
        np.testing.assert_array_equal(memory, stored)


def test_a_masked_read_passes_a_value_through():
    memory = numbers(3)
    ops = "%r = vector.mask %k, %v { vector.transfer_read %m[%zero], %p : $m, $r } : $k -> $r"
    check(ops, np.int32([memory[0], ROW[1], memory[2], 7]), memory, k=MASK, v=ROW, p=SEVEN)


def test_a_memref_of_vectors_is_read_an_element_at_a_time():
    memory = numbers(3, 4)
    ops = """
        %plain = memref.reinterpret_cast %m to offset: [0], sizes: [3, 4], strides: [4, 1] : $m to memref<3x4xi32>
        %rows = vector.type_cast %plain : memref<3x4xi32> to memref<3x$r>
        %r = vector.load %rows[%i] : memref<3x$r>, $r
    """
    # A vector element is read with its natural alignment.
    aligned = np.zeros(16, np.int32)
    aligned = aligned[-aligned.ctypes.data % 16 // 4 :][:12].reshape(3, 4)
    aligned[...] = memory
    check(ops, memory[2], aligned, i=2)


def unsigned(combine):
    return lambda values: combine(values.astype(np.uint32)).astype(np.int32)


ON_INTEGERS = {"add": np.sum, "mul": np.prod, "minsi": np.min, "maxsi": np.max}
ON_INTEGERS |= {"minui": unsigned(np.min), "maxui": unsigned(np.max)}
ON_INTEGERS |= {"and": np.bitwise_and.reduce, "or": np.bitwise_or.reduce, "xor": np.bitwise_xor.reduce}
ON_FLOATS = {
    "add": np.sum,
    "mul": np.prod,
    "minnumf": np.min,
    "maxnumf": np.max,
    "minimumf": np.min,
    "maximumf": np.max,
}


@pytest.mark.parametrize(
    ("kind", "combine", "dtype"),
    [(*entry, np.int32) for entry in ON_INTEGERS.items()] + [(*entry, np.float32) for entry in ON_FLOATS.items()],
)
def test_each_kind_of_reduction(kind, combine, dtype):
    row, start = np.array([7, -9, 3, -5], dtype), dtype(11)
    ops = f"""
        %plain = vector.reduction <{kind}>, %v : $v into $s
        %started = vector.reduction <{kind}>, %v, %s : $v into $s
        %masked = vector.mask %k {{ vector.reduction <{kind}>, %v : $v into $s }} : $k -> $s
        %r = vector.from_elements %plain, %started, %masked : $r
    """
    expected = np.array([combine(values) for values in (row, np.append(row, start), row[MASK])], dtype)
    check(ops, expected, v=row, s=start, k=MASK)


def test_only_the_num_kinds_skip_a_nan():
    row = np.float32([1, np.nan, 3, 2])
    check("%r = vector.reduction <maxnumf>, %v : $v into $r", np.float32(3), v=row)
    check("%r = vector.reduction <maximumf>, %v : $v into $r", np.float32(np.nan), v=row)


def test_several_dimensions_are_reduced():
    start = numbers(3)
    check(
        "%r = vector.multi_reduction <add>, %v, %s [0, 2] : $v to $r",
        CUBE.sum((0, 2), np.int32) + start,
        v=CUBE,
        s=start,
    )
    ops = "%r = vector.mask %k { vector.multi_reduction <add>, %v, %s [0, 1] : $v to $r } : $k -> $r"
    check(ops, A[MASK_2D].sum(dtype=np.int32) + SEVEN, v=A, s=SEVEN, k=MASK_2D)


def test_only_an_exclusive_scan_starts_from_the_initial_value():
    scan = "vector.scan <add>, %v, %s {{inclusive = {}, reduction_dim = 0}} : $v, $s"
    sums = A.cumsum(0, np.int32)
    check("%r, %last = " + scan.format("true"), sums, v=A, s=ROW)
    check("%r, %last = " + scan.format("false"), sums - A + ROW, v=A, s=ROW)
    check("%all, %r = " + scan.format("true"), sums[-1], v=A, s=ROW)


def test_products():
    a, b, c = (numbers(3, 4, dtype=np.float32) for _ in range(3))
    check("%r = vector.fma %a, %b, %c : $a", a * b + c, a=a, b=b, c=c)
    check("%r = vector.outerproduct %a, %b, %c : $a, $b", np.outer(a[:, 0], b[0]) + c, a=a[:, 0], b=b[0], c=c)
    check("%r = vector.outerproduct %a, %b : $a, $b", ROW * SEVEN, a=ROW, b=SEVEN)
    ops = "%r = vector.mask %k { vector.outerproduct %a, %b, %c {kind = #vector.kind<maxsi>} : $a, $b } : $k -> $r"
    check(ops, np.where(MASK_2D, np.maximum(np.outer(A[:, 0], ROW), A), A), a=A[:, 0], b=ROW, c=A, k=MASK_2D)


MATRIX_PRODUCT = """vector.contract {
    indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (n, m)>],
    iterator_types = ["parallel", "parallel", "reduction"]
} %a, %b, %c : $a, $b into $c"""


@pytest.mark.parametrize(("factors", "sums"), [(np.int8, np.int32), (np.float32, np.float32)])
def test_a_contraction_is_a_matrix_product(factors, sums):
    a, b, c = (13 * A).astype(factors), B.astype(factors), numbers(2, 3, dtype=sums)
    check(f"%r = {MATRIX_PRODUCT}", b.astype(sums) @ a.astype(sums).T + c, a=a, b=b, c=c)


def test_a_masked_contraction_leaves_products_out():
    mask, c = RANDOM.integers(0, 2, (3, 2, 4)).astype(bool), numbers(2, 3)
    expected = np.einsum("mk,nk,mnk->nm", A, B, mask.astype(np.int32)) + c
    check(f"%r = vector.mask %k {{ {MATRIX_PRODUCT} }} : $k -> $r", expected, a=A, b=B, c=c, k=mask)


def test_a_vector_is_printed_with_its_shape():
    text = function(
        "%v: vector<2x2xui8>, %x: f32", "vector.print %v : vector<2x2xui8>\nvector.print %x : f32 punctuation <comma>"
    )
    printed = []
    program = Program(text, gpu=lambda name, arguments: printed.append(ctypes.string_at(arguments[0]).decode()))
    program("f", [[1, 2], [3, 4]], 0.5)
    assert printed == ["( ( %u, %u ), ( %u, %u ) )\n", "%g, "]


def test_masked_and_scattered_accesses_assemble():
    shared, turned = "memref<?x?xf16, 3>", "{permutation_map = affine_map<(i, j) -> (j, i)>}"
    body = f"""
        %k = vector.create_mask %i : vector<4xi1>
        %tile = vector.transfer_read %m[%i, %i], %p : {shared}, vector<2x4xf16>
        vector.transfer_write %tile, %m[%i, %i] {turned} : vector<2x4xf16>, {shared}
        %row = vector.extract %tile[%i] : vector<4xf16> from vector<2x4xf16>
        vector.compressstore %m[%i, %i], %k, %row : {shared}, vector<4xi1>, vector<4xf16>
        %top = vector.reduction <maximumf>, %row : vector<4xf16> into f16
        vector.print %top : f16
    """
    assert not ptxas_errors(ptx(function(f"%m: {shared}, %i: index, %p: f16", body)))


@pytest.mark.parametrize(
    ("arguments", "body", "reason"),
    [
        ("", "%n = vector.vscale", "scalable"),
        ("%x: f32", "%v = vector.broadcast %x : f32 to vector<4096x4096xf32>", "the limit is"),
        ("%v: vector<4xf8E5M2>", "%s = vector.reduction <add>, %v : vector<4xf8E5M2> into f8E5M2", "no arithmetic"),
        (
            "%m: memref<8xi8>, %i: index, %p: i8",
            "%v = vector.transfer_read %m[%i], %p : memref<8xi8>, vector<2xf32>",
            "cast",
        ),
    ],
)
def test_what_has_no_device_meaning_is_refused(arguments, body, reason):
    (refusal,) = refusals(function(arguments, body))
    assert refusal.code == "ptx/no-lowering"
    assert reason in refusal.message
