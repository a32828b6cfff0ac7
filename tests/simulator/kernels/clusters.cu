// Two blocks of a cluster, with bulk copies between them.
#define KERNEL extern "C" __global__ void __cluster_dims__(2)

__device__ unsigned shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }
__device__ void cluster_barrier() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }
__device__ unsigned in_rank(const void *pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
  return address;
}
__device__ void prepare(long long *barrier, int bytes) {
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(barrier)));
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes));
  }
}
__device__ void await(long long *barrier) {
  for (unsigned is_over = 0; !is_over;)
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}"
                 : "=r"(is_over) : "r"(shared_address(barrier)) : "memory");
}

// Each block loads half of a tile for both, and then adds the whole tile to the output.
struct alignas(64) TensorMap { char bytes[128]; };
KERNEL multicast(const __grid_constant__ TensorMap map, float *out, int has_first_barrier) {
  __shared__ alignas(128) float tile[2][8][8];
  __shared__ long long loaded;
  unsigned rank = __clusterRelativeBlockRank();
  prepare(&loaded, sizeof tile);
  if (has_first_barrier) cluster_barrier();
  else __syncthreads();
  if (threadIdx.x == 0)
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(tile[rank])), "l"(&map), "r"(-4), "r"(8 * rank),
                 "r"(shared_address(&loaded)), "h"((short)3) : "memory");
  await(&loaded);
  if (threadIdx.x == 0) {
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 512;" ::"l"(out), "r"(shared_address(tile)) : "memory");
    asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group 0;" ::: "memory");
  }
  cluster_barrier();
}

// Each block gets the other's values twice: by a bulk copy, and by asynchronous stores.
KERNEL exchange(const int *in, int *out) {
  __shared__ alignas(16) int own[32], copied[32], stored[32];
  __shared__ long long arrived;
  unsigned t = threadIdx.x, peer = 1 - __clusterRelativeBlockRank();
  own[t] = in[32 * blockIdx.x + t];
  prepare(&arrived, sizeof copied + sizeof stored);
  asm volatile("fence.proxy.async;" ::: "memory");
  cluster_barrier();
  if (t == 0)
    asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];" ::
                 "r"(in_rank(copied, peer)), "r"(shared_address(own)), "r"(in_rank(&arrived, peer)) : "memory");
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::
               "r"(in_rank(stored + t, peer)), "r"(10 * own[t]), "r"(in_rank(&arrived, peer)) : "memory");
  await(&arrived);
  out[32 * blockIdx.x + t] = copied[t] + stored[t] + 100 * *(int *)__cluster_map_shared_rank(own + t, peer);
  cluster_barrier();
}
