"""Forms that none of our compilers emits. What they should give is worked out from the PTX ISA."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nvvm_lsp import api
from support.runs import ptx_kernel, small_integers

LANES = np.arange(32)


def run(body, data, threads=32):
    """The first 4096 bytes of `data` start in `tile`. Returns what the threads leave in %r0 to %r7."""
    memory = np.zeros(4096 + 32 * threads, np.uint8)
    memory[: data.nbytes] = data.ravel().view(np.uint8)
    fill = """@%first mbarrier.init.shared.b64 [bar], 1; @%first mbarrier.init.shared.b64 [bar + 8], 1; bar.sync 0;
        @%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 4096;
        @%first cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [%out], 4096, [bar]; WAIT bar, 0;
        mov.u32 %r60, tile; mad.lo.u32 %r61, %t, 16, %r60; mad.wide.u32 %d60, %t, 32, %out;"""
    show = "st.global.v8.b32 [%d60 + 4096], {%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7};"
    api.run(ptx_kernel(fill + body + show), block=threads, args=[memory])
    return memory[4096:].view(np.uint32).reshape(threads, 8)


def descriptor(register, offset, leading, stride):
    """Without a swizzle."""
    fields = leading >> 4 << 16 | stride >> 4 << 32
    return f"add.u32 %r62, %r60, {offset}; cvt.u64.u32 {register}, %r62; shr.u64 {register}, {register}, 4; or.b64 {register}, {register}, {fields};"


def in_core_matrices(matrix):
    """Blocks of 8 rows of 16 bytes, first along K."""
    data = matrix.view(np.uint8)
    return data.reshape(-1, 8, data.shape[1] // 16, 16).swapaxes(1, 2).ravel()


def with_tensor_memory(
    issue, load="tcgen05.ld.sync.aligned.32x32b.x8.b32 {%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}, [%r58];"
):
    """Thread 0 issues. The columns start at %r59, and each warp's own lanes at %r58."""
    return f"""setp.lt.u32 %p9, %t, 32; @%p9 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [bar + 16], 64; bar.sync 0;
        ld.shared.b32 %r59, [bar + 16]; shr.u32 %r58, %t, 5; mad.lo.u32 %r58, %r58, 0x200000, %r59;
        @!%first bra issued; {issue} tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [bar + 8]; issued: WAIT bar + 8, 0;
        {load} tcgen05.wait::ld.sync.aligned; bar.sync 0; @%p9 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r59, 64;"""


def test_movmatrix_transposes():
    tile = np.arange(64, dtype=np.uint16).reshape(8, 8)
    got = run("ld.shared.b32 %r1, [%own]; movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1;", tile)
    assert_array_equal(got[:, :1].view(np.uint16).reshape(8, 8), tile.T)


def test_stmatrix_of_bytes_transposes_an_accumulators_layout():
    matrix = np.arange(128, dtype=np.uint8).reshape(16, 8)
    held = matrix.reshape(2, 8, 4, 2).transpose(1, 2, 0, 3).copy()
    store = "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%r61], {%r1};"
    got = run(f"ld.shared.b32 %r1, [%own]; {store} ld.shared.b32 %r0, [%own];", held)
    assert_array_equal(got[:, :1].view(np.uint8).reshape(8, 16), matrix.T)


@pytest.mark.parametrize(("bits", "form"), [(4, "b4x16_p64"), (6, "b6x16_p32")])
def test_ldmatrix_gives_each_narrow_element_a_byte(bits, form):
    elements = np.random.default_rng(0).integers(0, 1 << bits, (8, 16))
    rows = b"".join(sum(int(one) << bits * at for at, one in enumerate(row)).to_bytes(16, "little") for row in elements)
    got = run(f"ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.{form} {{%r0}}, [%r61];", np.frombuffer(rows, np.uint8))
    assert_array_equal(got[:, :1].view(np.uint8).reshape(8, 16), elements)


def test_a_sparse_wgmma_with_a_negated_operand():
    kept, b = small_integers(0, 64, 16), small_integers(1, 8, 32)
    body = f"""{descriptor("%d1", 0, 128, 256)} {descriptor("%d2", 2048, 128, 512)} mov.b32 %r9, 0xDDDDDDDD;
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {{%r0, %r1, %r2, %r3}}, %d1, %d2, %r9, 0, 0, -1, 1, 0, 0;
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""
    got = run(body, np.concatenate([in_core_matrices(kept), in_core_matrices(b)]), 128)[:, :4].view(np.float32)
    assert_array_equal(got.reshape(4, 8, 4, 2, 2).transpose(0, 3, 1, 2, 4).reshape(64, 8), -kept @ b[:, 1::2].T)


def shape(m, n, bits=0):
    """An instruction descriptor for f16 into f32."""
    return m >> 4 << 24 | n >> 3 << 17 | 1 << 4 | bits


@pytest.mark.parametrize("m", [32, 64])
def test_a_stationary_product_spreads_its_columns_over_the_lanes(m):
    a, b = small_integers(0, m, 16), small_integers(1, 64, 16)
    issue = f"""{descriptor("%d1", 0, 128, 256)} {descriptor("%d2", 32 * m, 128, 256)}
        tcgen05.mma.ws.cta_group::1.kind::f16 [%r59], %d1, %d2, {shape(m, 64)}, 0;"""
    got = run(with_tensor_memory(issue), np.concatenate([in_core_matrices(a), in_core_matrices(b)]), 128)
    assert_array_equal(got.view(np.float32), np.vstack(np.hsplit(a @ b.T, 128 // m))[:, :8])


def sparse_product(kind, bits, kept, b, metadata):
    """The eight rows of `kept` repeat down A. `metadata` has 128 bits for each lane, and a selector counts from bit 64."""
    issue = f"""{descriptor("%d1", 0, 128, 0)} {descriptor("%d2", 256, 128, 512)} {descriptor("%d3", 768, 0, 128)}
        add.u32 %r57, %r59, 32; tcgen05.cp.cta_group::1.128x128b [%r57], %d3;
        tcgen05.mma.sp.cta_group::1.kind::{kind} [%r59], %d1, %d2, [%r57 + 2], {bits | 4}, 0;"""
    data = [in_core_matrices(kept), in_core_matrices(b), np.packbits(metadata, axis=1, bitorder="little").ravel()]
    return run(with_tensor_memory(issue), np.concatenate(data), 128).view(np.float32)


@pytest.mark.parametrize(
    ("kind", "dtype", "bits"),
    [
        ("f16", np.float16, 0),
        ("f16", np.float16, 1),
        ("tf32", np.float32, 1 | 2 << 7 | 2 << 10),
        ("f8f6f4", ml_dtypes.float8_e4m3fn, 0),
    ],
)
def test_a_sparse_product_finds_each_rows_metadata_in_tensor_memory(kind, dtype, bits):
    """The places of the metadata are those that CUTLASS and Mosaic GPU use."""
    size, random = np.dtype(dtype).itemsize, np.random.default_rng(0)
    kept, b = small_integers(0, 8, 32 // size, dtype=dtype), small_integers(1, 8, 64 // size, dtype=dtype)
    a, metadata = np.zeros((128, 64 // size), np.float32), np.zeros((128, 128), np.uint8)
    for row, group in np.ndindex(128, 16 if size == 1 else 8):
        if size == 4:
            place = random.integers(2)
            a[row, 2 * group + place], code = kept[row % 8, group], [0b0100, 0b1110][place]
        else:
            places = np.sort(random.choice(4, 2, replace=False))
            a[row, 4 * group + places], code = kept[row % 8, 2 * group : 2 * group + 2], places @ [1, 4]
        wide = row // 16 * 16 + group // 4 * 8 + row % 8, (bits & 1) * 32 + row // 8 % 2 * 16 + group % 4 * 4
        lane, bit = (row, 4 * group) if size == 1 else wide
        metadata[lane, 64 + bit : 68 + bit] = code >> np.arange(4) & 1
    assert_array_equal(sparse_product(kind, shape(128, 8, bits), kept, b, metadata), a @ b.astype(np.float32).T)


@pytest.mark.parametrize(("rows", "code"), [(128, "run/sparse-metadata"), (64, "run/unsupported")])
def test_a_sparse_product_that_has_no_known_result_is_reported(rows, code):
    with pytest.raises(api.RunError) as error:
        sparse_product(
            "f16", shape(rows, 8), small_integers(0, 8, 16), small_integers(1, 8, 32), np.zeros((128, 128), np.uint8)
        )
    assert [problem.code for problem in error.value.problems] == [code]


def test_a_product_scales_its_sums_and_leaves_disabled_lanes_alone():
    a = small_integers(0, 128, 16)
    product = "tcgen05.mma.cta_group::1.kind::f16 [%r59], %d1, %d1"
    issue = f"""{descriptor("%d1", 0, 128, 256)} {product}, {shape(128, 8)}, 0;
        {product}, {shape(128, 8, 1 << 14)}, {{0, 0xFFFFFFFF, 0, 0}}, 1, 2;"""
    got, wanted = (
        run(with_tensor_memory(issue), in_core_matrices(a), 128).view(np.float32),
        (a @ a[:8].T).astype(np.float32),
    )
    assert_array_equal(got, np.where(np.arange(128)[:, None] // 32 == 1, wanted, wanted / 4 - wanted))


@pytest.mark.parametrize(
    ("form", "parts"),
    [
        ("32x128b.warpx4", [0, 0, 0, 0]),
        ("64x128b.warpx2::02_13", [0, 1, 0, 1]),
        ("64x128b.warpx2::01_23", [0, 0, 1, 1]),
    ],
)
def test_a_copy_to_tensor_memory_repeats_its_rows_and_a_load_reduces_them(form, parts):
    rows = np.random.default_rng(0).integers(0, 1000, (64, 4), np.uint32)
    issue = f"{descriptor('%d1', 0, 0, 128)} tcgen05.cp.cta_group::1.{form} [%r59], %d1;"
    load = "tcgen05.ld.red.sync.aligned.32x32b.x4.max.u32 {%r0, %r1, %r2, %r3}, %r4, [%r58];"
    got, wanted = run(with_tensor_memory(issue, load), rows, 128), rows.reshape(2, 32, 4)[parts].reshape(128, 4)
    assert_array_equal(got[:, :5], np.column_stack([wanted, wanted.max(axis=1)]))


@pytest.mark.parametrize("address", ["%r58", "%r59", "%r58 + 0x800000"])
def test_a_warp_loads_its_own_lanes_whether_or_not_the_address_names_the_warp(address):
    rows = np.arange(512, dtype=np.uint32).reshape(128, 4)
    issue = f"{descriptor('%d1', 0, 0, 128)} tcgen05.cp.cta_group::1.128x128b [%r59], %d1;"
    load = f"tcgen05.ld.sync.aligned.32x32b.x4.b32 {{%r0, %r1, %r2, %r3}}, [{address}];"
    assert_array_equal(run(with_tensor_memory(issue, load), rows, 128)[:, :4], rows)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (
            "@%first st.bulk.shared::cta [tile + 8], 16, 0; bar.sync 0; ld.shared.b32 %r0, [%own];",
            np.where((LANES < 2) | (LANES > 5), LANES, 0),
        ),
        (
            "@%first cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%out], [tile + 64], 32, 0x00F0; cp.async.bulk.commit_group;"
            "cp.async.bulk.wait_group 0; bar.sync 0; ld.global.b32 %r0, [%result];",
            LANES + 16 * np.isin(LANES, [1, 5]),
        ),
        (
            "and.b32 %r9, %t, 1; cp.async.ca.shared.global [%own], [%result + 1024], 4, %r9; cp.async.wait_all; ld.shared.b32 %r0, [%own];",
            LANES * (LANES % 2),
        ),
        (
            "cp.async.ca.shared.global [%own], [%result + 4], 4, %first; cp.async.wait_all; ld.shared.b32 %r0, [%own];",
            (LANES + 1) * (LANES > 0),
        ),
        (
            "stacksave.u64 %d2; alloca.u64 %d1, 8000, 16; stackrestore.u64 %d2; alloca.u64 %d1, 8000; st.local.b32 [%d1], %t; ld.local.b32 %r0, [%d1];",
            LANES,
        ),
        ("lop3.b32 %r0, %t, 5, 24, 0x6A;", LANES & 5 ^ 24),
        ("bfi.b32 %r0, %t, 0xFF, 2, 3;", 0xE3 | (LANES & 7) << 2),
        ("setp.lt.u32 %p1|%p2, %t, 4; selp.b32 %r0, 7, 9, %p2;", np.where(LANES < 4, 9, 7)),
        ("mov.u32 %r0, %lanemask_gt;", ~((2 << LANES) - 1) & 0xFFFFFFFF),
        (
            "cvta.shared.u64 %d1, tile; selp.b64 %d1, %d1, %out, %first; isspacep.shared %p1, %d1; selp.b32 %r0, 1, 0, %p1;",
            LANES == 0,
        ),
        (
            "shr.u32 %r9, %t, 4; match.all.sync.b32 %r0|%p1, %r9, -1; match.all.sync.b32 %r1|%p1, 3, -1; @%p1 add.u32 %r0, %r0, 1;",
            1 + 0 * LANES,
        ),
        ("atom.shared.exch.b32 %r0, [tile + 400], %t;", [100, *range(31)]),
        (
            "@%first mbarrier.arrive.shared.b64 %d1, [bar + 8]; mbarrier.test_wait.shared.b64 %p1, [bar + 8], %d1; selp.b32 %r0, 1, 0, %p1;",
            1 + 0 * LANES,
        ),
        (".reg .v2 .b32 pair; ld.shared.v2.b32 pair, [%r61]; add.u32 %r0, pair.x, pair.y;", 8 * LANES + 1),
    ],
)
def test_one_result_for_each_lane(body, wanted):
    assert_array_equal(run(body, np.arange(1024, dtype=np.uint32))[:, 0], wanted)
