"""Kernels for Triton to compile. Run as a script, by a Python that has Triton: requests come and PTX goes as JSON lines."""

import json
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.nvidia import blackwell


@triton.jit
def product(
    a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, A_K: tl.constexpr, B_K: tl.constexpr
):
    """A_K and B_K say whether K runs along the rows in memory."""
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    sums = tl.zeros((BM, BN), c.dtype.element_ty)
    for step in range(tl.cdiv(K, BK)):
        ks = step * BK + tl.arange(0, BK)
        at_a = rows[:, None] * K + ks[None, :] if A_K else rows[:, None] + ks[None, :] * M
        at_b = columns[None, :] * K + ks[:, None] if B_K else columns[None, :] + ks[:, None] * N
        left = tl.load(a + at_a, mask=ks[None, :] < K, other=0.0)
        right = tl.load(b + at_b, mask=ks[:, None] < K, other=0.0)
        sums = tl.dot(left, right, sums, out_dtype=c.dtype.element_ty)
    tl.store(c + rows[:, None] * N + columns[None, :], sums)


@triton.jit
def persistent_product(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    """Each block takes several tiles, through tensor maps that it makes. B is K x N."""
    of_a = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    of_b = tl.make_tensor_descriptor(b, [K, N], [N, 1], [BK, BN])
    of_c = tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN])
    across = tl.cdiv(N, BN)
    for tile in tl.range(
        tl.program_id(0), tl.cdiv(M, BM) * across, tl.num_programs(0), flatten=True, warp_specialize=ROLES
    ):
        top, left = tile // across * BM, tile % across * BN
        sums = tl.zeros((BM, BN), tl.float32)
        for step in range(tl.cdiv(K, BK)):
            sums = tl.dot(of_a.load([top, step * BK]), of_b.load([step * BK, left]), sums)
        of_c.store([top, left], sums)


@triton.jit
def chained_products(x, first, second, out, hidden, BM: tl.constexpr, BH: tl.constexpr, D: tl.constexpr):
    """relu(x @ first) @ second. The second product takes its A from registers or from tensor memory."""
    rows, inner, ds = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, BH), tl.arange(0, D)
    given, sums = tl.load(x + rows[:, None] * D + ds[None, :]), tl.zeros((BM, D), tl.float32)
    for start in range(0, hidden, BH):
        middle = tl.dot(given, tl.load(first + ds[:, None] * hidden + (start + inner)[None, :]))
        weights = tl.load(second + (start + inner)[:, None] * D + ds[None, :])
        sums = tl.dot(tl.maximum(middle, 0.0).to(weights.dtype), weights, sums)
    tl.store(out + rows[:, None] * D + ds[None, :], sums)


@triton.jit
def add_tiles(x, total, rows, columns, BM: tl.constexpr, BN: tl.constexpr):
    """total += x[i] for each i, with a three-dimensional load and a reducing store."""
    of_x = tl.make_tensor_descriptor(x, [tl.num_programs(0), rows, columns], [rows * columns, columns, 1], [1, BM, BN])
    of_total = tl.make_tensor_descriptor(total, [rows, columns], [columns, 1], [BM, BN])
    of_total.atomic_add([0, 0], of_x.load([tl.program_id(0), 0, 0]).reshape(BM, BN))


@triton.jit
def move_rows(x, sources, targets, out, rows, COUNT: tl.constexpr, BN: tl.constexpr):
    of_x = tl.make_tensor_descriptor(x, [rows, BN], [BN, 1], [1, BN])
    of_out = tl.make_tensor_descriptor(out, [rows, BN], [BN, 1], [1, BN])
    tile = of_x.gather(tl.load(sources + tl.arange(0, COUNT)), 0)
    of_out.scatter(tile, tl.load(targets + tl.arange(0, COUNT)), 0)


@triton.jit
def transpose(x, out, M: tl.constexpr, N: tl.constexpr):
    rows, columns = tl.arange(0, M), tl.arange(0, N)
    tl.store(out + columns[:, None] * M + rows[None, :], tl.trans(tl.load(x + rows[:, None] * N + columns[None, :])))


@triton.jit
def statistics(x, normalized, in_order, running, best, counts, n, BLOCK: tl.constexpr):
    row, places = tl.program_id(0), tl.arange(0, BLOCK)
    inside = places < n
    values = tl.load(x + row * n + places, mask=inside, other=0.0)
    centred = tl.where(inside, values - tl.sum(values) / n, 0.0)
    tl.store(normalized + row * n + places, centred * tl.rsqrt(tl.sum(centred * centred) / n), mask=inside)
    tl.store(in_order + row * n + places, tl.sort(tl.where(inside, values, float("inf"))), mask=inside)
    tl.store(running + row * n + places, tl.cumsum(values), mask=inside)
    tl.store(best + row, tl.argmax(tl.where(inside, values, -float("inf")), 0))
    tl.atomic_add(counts + tl.arange(0, 16), tl.histogram(tl.abs(values).to(tl.int32), 16, mask=inside))


@triton.jit
def add_under_lock(x, total, lock, BLOCK: tl.constexpr):
    places = tl.arange(0, BLOCK)
    own = tl.load(x + tl.program_id(0) * BLOCK + places)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + places, tl.load(total + places) + own)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@gluon.jit
def through_tensor_memory(x, out, SHAPE: gl.constexpr):
    """In Gluon, which lets a kernel choose its instructions."""
    plain: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])
    places = (
        gl.arange(0, 128, gl.SliceLayout(1, plain))[:, None] * 32 + gl.arange(0, 32, gl.SliceLayout(0, plain))[None, :]
    )
    staged = gl.allocate_shared_memory(gl.float32, [128, 32], gl.NVMMASharedLayout(128, 32), gl.load(x + places))
    held = blackwell.allocate_tensor_memory(gl.float32, [128, 32], blackwell.TensorMemoryLayout((128, 32), 1))
    copied = gl.allocate_shared_memory(gl.int64, [1], blackwell.mbarrier.MBarrierLayout())
    blackwell.mbarrier.init(copied, count=1)
    blackwell.fence_async_shared()
    blackwell.tcgen05_copy(staged, held)
    blackwell.tcgen05_commit(copied)
    blackwell.mbarrier.wait(copied, 0)
    blackwell.mbarrier.invalidate(copied)
    gl.store(out + places, gl.convert_layout(held.load(held.get_reg_layout(instr_variant=SHAPE)), plain))


def compiled(kernel, chip, types, constants, options):
    function = globals()[kernel]
    signature = dict(zip(function.arg_names, [*types, *["constexpr"] * len(constants)], strict=True))
    hints = {(at,): [["tt.divisibility", 16]] for at in range(len(types))}
    source = (GluonASTSource if function.is_gluon() else ASTSource)(function, signature, constants, hints)
    result = triton.compile(source, target=GPUTarget("cuda", chip, 32), options=options)
    facts = result.metadata
    return {"ptx": result.asm["ptx"], "shared": facts.shared, "scratch": facts.global_scratch_size}


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            answer = compiled(**json.loads(line))
        except Exception as error:
            answer = {"error": repr(error)}
        print(json.dumps(answer), flush=True)
