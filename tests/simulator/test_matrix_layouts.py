"""The forms of `mma.sync` that no compiler here emits, with each element placed by the PTX ISA's own formulas."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.runs import ptx_kernel

BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "f16": 16, "tf32": 32, "f32": 32, "s32": 32}
DTYPES = {"f16": np.float16, "tf32": np.float32, "f32": np.float32}


def fragment(matrix, type_, count, place):
    """Each lane's registers. `place` gives the row and the column of element `i` from the lane's group and member."""
    lane, i = np.indices((32, count))
    values = matrix[place(lane // 4, lane % 4, i)]
    if type_ in DTYPES:
        return values.astype(DTYPES[type_]).view(np.uint32)
    bits = values[..., None] >> np.arange(BITS[type_]) & 1
    return np.packbits(bits.reshape(32, -1).astype(np.uint8), axis=1, bitorder="little").view(np.uint32)


def run(device, opcode, result, *operands, tail=""):
    data = np.hstack([np.zeros((32, result), np.uint32), *operands])
    names = iter(f"%r{at}" for at in range(data.shape[1]))
    groups = [", ".join(next(names) for _ in range(count)) for count in (result, *(one.shape[1] for one in operands))]
    body = f"mad.wide.u32 %result, %t, {4 * data.shape[1]}, %out;"
    body += "".join(f"ld.global.b32 %r{at}, [%result + {4 * at}];" for at in range(data.shape[1]))
    body += f"{opcode} " + ", ".join([*(f"{{{group}}}" for group in groups[:4]), *groups[4:]]) + f"{tail};"
    body += "".join(f"st.global.b32 [%result + {4 * at}], %r{at};" for at in range(result))
    device.run(ptx_kernel(body).replace("sm_100a", "sm_80"), block=32, args=[data])
    return data[:, :result]


def sums(group, member, i):
    return group + i // 2 * 8, member * 2 + i % 2


def along_k(per_register, rows):
    """For A with 8 or 16 rows, and for the transpose of B."""

    def place(group, member, i):
        register, within = np.divmod(i, per_register)
        depth, half = np.divmod(register, rows // 8)
        return group + 8 * half, (4 * depth + member) * per_register + within

    return place


def matrices(type_, *shapes):
    low, high = {"b1": (0, 2), "u4": (0, 16)}.get(type_, (-8, 8))
    return [np.random.default_rng(seed).integers(low, high, shape) for seed, shape in enumerate(shapes)]


@pytest.mark.parametrize(
    ("m", "k", "type_", "ending"),
    [
        (8, 32, "u4", ""),
        (16, 64, "s4", ""),
        (8, 16, "s8", ""),
        (8, 128, "b1", ".xor.popc"),
        (16, 256, "b1", ".and.popc"),
    ],
)
def test_dense_integers(device, m, k, type_, ending):
    (a, b, c), each = matrices(type_, (m, k), (8, k), (m, 8)), 32 // BITS[type_]
    operands = fragment(a, type_, m * k // 32, along_k(each, m)), fragment(b, type_, k // 4, along_k(each, 8))
    opcode = f"mma.sync.aligned.m{m}n8k{k}.row.col.s32.{type_}.{type_}.s32{ending}"
    got = run(device, opcode, m // 4, *operands, fragment(c, "s32", m // 4, sums))
    wanted = (a[:, None] ^ b).sum(axis=2) if "xor" in ending else a @ b.T
    assert_array_equal(got, fragment(wanted + c, "s32", m // 4, sums))


@pytest.mark.parametrize(
    ("k", "type_", "selector"),
    [
        (16, "f16", 3),
        (32, "f16", 1),
        (8, "tf32", 2),
        (16, "tf32", 0),
        (32, "s8", 1),
        (64, "s8", 0),
        (64, "s4", 1),
        (128, "u4", 0),
    ],
)
def test_sparse(device, k, type_, selector):
    (kept, b, c), each = matrices(type_, (16, k // 2), (8, k), (16, 8)), 32 // BITS[type_]
    width = {"tf32": 2, "s4": 8, "u4": 8}.get(type_, 4)  # of a group, which has four bits of metadata
    choices = [(0, 1), (2, 3)] if type_ == "tf32" else [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
    pairs = np.random.default_rng(0).choice(choices, (16, k // width))
    a, metadata = np.zeros((16, k), int), np.full((32, 1), 0x44444444, np.uint32)
    lanes = k // width // 4
    metadata.reshape(8, 4)[:, selector * lanes : (selector + 1) * lanes] = 0
    for (row, group), _ in np.ndenumerate(pairs[..., 0]):
        low, high = pairs[row, group].tolist()
        places = {2: [low // 2], 4: [low, high], 8: [2 * low, 2 * low + 1, 2 * high, 2 * high + 1]}[width]
        a[row, group * width + np.array(places)] = kept[row, group * width // 2 :][: width // 2]
        member, at = (
            (group // 4, row // 8 * 4 + group % 4) if BITS[type_] > 8 else (group // 8 * 2 + row // 8, group % 8)
        )
        metadata[row % 8 * 4 + selector * lanes + member] |= (high << 2 | low) << 4 * at
    total = "f32" if type_ in DTYPES else "s32"
    operands = fragment(kept, type_, k // 4, along_k(each, 16)), fragment(b, type_, k // 4, along_k(each, 8))
    opcode = f"mma.sp::ordered_metadata.sync.aligned.m16n8k{k}.row.col.{total}.{type_}.{type_}.{total}"
    got = run(device, opcode, 4, *operands, fragment(c, total, 4, sums), metadata, tail=f", {selector}")
    assert_array_equal(
        got.view(DTYPES.get(total, np.int32)), fragment(a @ b.T + c, total, 4, sums).view(DTYPES.get(total, np.int32))
    )


def test_the_four_products_of_m8n8k4(device):
    a, b, c = matrices("f16", (4, 8, 4), (4, 4, 8), (4, 8, 8))

    def place(row, column):
        return lambda group, member, i: (group % 4, row(member, group // 4 * 4, i), column(member, group // 4 * 4, i))

    by_column = fragment(a, "f16", 4, place(lambda _, upper, i: i + upper, lambda member, _, i: member))
    by_row = fragment(b, "f16", 4, place(lambda member, _, i: member, lambda _, upper, i: i + upper))
    halves = fragment(c, "f16", 8, place(lambda member, upper, i: member + upper, lambda member, _, i: i))
    floats = place(lambda member, upper, i: (member & 1) + (i & 2) + upper, lambda member, _, i: (i & 5) + (member & 2))
    got = run(device, "mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f16", 8, by_column, by_row, halves)
    assert_array_equal(got.view(np.float32), fragment(a @ b + c, "f32", 8, floats).view(np.float32))
