// Threads that work together, and the state spaces that they do it in.
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void
constexpr unsigned ALL = ~0u;

KERNEL lanes(const int *in, int *out) {
  int t = threadIdx.x, own = in[t], *row = out + 12 * t;
  row[0] = __shfl_up_sync(ALL, own, 3, 16);
  row[1] = __shfl_down_sync(ALL, own, 5);
  row[2] = __shfl_xor_sync(ALL, own, 6);
  row[3] = __shfl_sync(ALL, own, 2, 8);
  row[4] = __ballot_sync(ALL, own > 3);
  row[5] = __match_any_sync(ALL, own);
  row[6] = __reduce_add_sync(t % 2 ? 0xAAAAAAAA : 0x55555555, own);
  row[7] = __reduce_max_sync(ALL, own - 9);
  row[8] = __syncthreads_count(own > 3);
  row[9] = __syncthreads_or(own == 7) + 2 * __all_sync(ALL, own < 8);
  if (own > 3) row[10] = __activemask();
  if (t % 32 < 16) {
    row[11] = __shfl_xor_sync(ALL, own * 2, 16);
  } else {
    asm volatile("nanosleep.u32 1;");
    row[11] = __shfl_xor_sync(ALL, own * 3, 16);
  }
}

KERNEL atomics(const int *in, int *counts, float *sum, __half2 *pair, unsigned *others, int *tickets) {
  __shared__ int own_counts[8];
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < 8) own_counts[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(own_counts + in[t], 1);
  __syncthreads();
  if (threadIdx.x < 8) atomicAdd(counts + threadIdx.x, own_counts[threadIdx.x]);
  atomicAdd(sum, in[t]);
  atomicAdd(pair, __floats2half2_rn(1, t % 2));
  atomicMax(others, t * 7 % 100);
  atomicInc(others + 1, 9);
  for (unsigned seen = 0, found; (found = atomicCAS(others + 2, seen, seen + 3)) != seen;) seen = found;
  tickets[t] = atomicAdd(others + 3, 1);
}

__constant__ int weights[4] = {1, 10, 100, 1000};
__device__ int offset = 5;
struct Pair { int low; double high; };
__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int doubled(int n) { return 2 * n; }
__device__ __noinline__ Pair swapped(Pair pair) { return {int(pair.high), double(pair.low)}; }
__device__ __noinline__ void bump(int *anywhere) { ++*anywhere; }
__device__ int (*functions[])(int) = {fibonacci, doubled};

KERNEL spaces(const int *in, int *out) {
  __shared__ int shared[32];
  int t = threadIdx.x, own = in[t], local[8], *row = out + 6 * t;
  for (int k = 0; k < 8; k++) local[k] = k * t;
  shared[t] = row[0] = t;
  int *places[] = {row, shared + t, local + 1};
  bump(places[t % 3]);
  row[1] = row[0] + 100 * shared[t] + 10000 * local[1];
  row[2] = local[own] * weights[own % 4] + offset;
  row[3] = functions[t % 2](own);
  row[4] = swapped({t, 2.5 * own}).low;
  int *heap = static_cast<int *>(malloc(8));
  heap[own % 2] = own;
  row[5] = heap[in[t] % 2];
  free(heap);
}

KERNEL speaks(int limit) {
  printf("%d|%5.2f|%-4s|%lld|%#x|%c|%hhd|%%\n", threadIdx.x, 1.5 * threadIdx.x, "ab", -(1ll << 40), 255, 'z', 300);
  assert(threadIdx.x < limit);
}

// The last block to finish adds up what each has found.
KERNEL total(const int *in, int *parts, unsigned *finished, int *out, int fences) {
  __shared__ bool is_last;
  int own = __reduce_add_sync(ALL, in[blockIdx.x * 32 + threadIdx.x]);
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = own;
    if (fences) __threadfence();
    is_last = atomicAdd(finished, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last)
    for (int k = threadIdx.x; k < gridDim.x; k += 32) atomicAdd(out, parts[k]);
}

// Each block waits for all others, and then reads what the next one wrote.
KERNEL grid_barrier(int *values, unsigned *arrived, int *out, int expected) {
  if (threadIdx.x == 1) values[blockIdx.x] = 3 * blockIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(arrived, 1);
    while (*(volatile unsigned *)arrived < expected) {}
    __threadfence();
  }
  __syncthreads();
  if (threadIdx.x == 2) out[blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}
