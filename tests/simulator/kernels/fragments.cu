// One tile of D = A * B + C through the warp matrix functions, whose fragments only the compiler knows.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;

template <int M, int N, int K, class Element, class Stored, class Sum, class LayoutA, class LayoutB>
__device__ void tile(const Stored *a, const Stored *b, Sum *c, int stride_a, int stride_b) {
  fragment<matrix_a, M, N, K, Element, LayoutA> left;
  fragment<matrix_b, M, N, K, Element, LayoutB> right;
  fragment<accumulator, M, N, K, Sum> sums;
  load_matrix_sync(left, a, stride_a);
  load_matrix_sync(right, b, stride_b);
  load_matrix_sync(sums, c, N, mem_row_major);
  mma_sync(sums, left, right, sums);
  for (int k = 0; k < sums.num_elements; k++) sums.x[k] += sums.x[k];
  store_matrix_sync(c, sums, M, mem_col_major);
}

#define TILE(name, M, N, K, Element, Stored, Sum, A, B)                                         \
  extern "C" __global__ void name(const Stored *a, const Stored *b, Sum *c, int sa, int sb) {   \
    tile<M, N, K, Element, Stored, Sum, A##_major, B##_major>(a, b, c, sa, sb);                 \
  }

TILE(f16, 16, 16, 16, half, half, float, row, row)
TILE(f16_tall, 32, 8, 16, half, half, half, col, col)
TILE(bf16_wide, 8, 32, 16, __nv_bfloat16, __nv_bfloat16, float, col, row)
TILE(tf32, 16, 16, 8, precision::tf32, float, float, row, col)
TILE(f64, 8, 8, 4, double, double, double, row, row)
TILE(s8, 32, 8, 16, signed char, signed char, int, col, row)
TILE(s4, 8, 8, 32, experimental::precision::s4, void, int, row, col)
