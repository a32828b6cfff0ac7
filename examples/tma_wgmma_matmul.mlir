// nvvm-lsp: target=sm_90a
// C = A * B with TMA and wgmma. A is M x K and B is K x N, in f16; C is M x N, in f32. All three are row-major.
// M is a multiple of 128, and N and K of 64. Launch N/64 x M/128 blocks of 128 threads.
// The first two arguments are addresses of CUtensorMaps in global memory, with the 128-byte swizzle: A's with a box
// of 128 rows by 64 columns, and B's with one of 64 by 64.

!a_tile = memref<128x64xf16, 3>
!b_tile = memref<64x64xf16, 3>
!c_tile = memref<128x64xf32, strided<[?, 1], offset: ?>>
!a_map = !nvgpu.tensormap.descriptor<tensor = !a_tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!b_map = !nvgpu.tensormap.descriptor<tensor = !b_tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!a_matrix = !nvgpu.warpgroup.descriptor<tensor = !a_tile>
!b_matrix = !nvgpu.warpgroup.descriptor<tensor = !b_tile>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<128x64xf32>>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

gpu.module @kernels {
  // The swizzle repeats every 1024 bytes, and the matrix descriptors expect a tile to start with it.
  memref.global "private" @a_tile : !a_tile = uninitialized {alignment = 1024 : i64}
  memref.global "private" @b_tile : !b_tile = uninitialized {alignment = 1024 : i64}

  // nvvm-lsp: run --grid 2,2 --arg f16[256,128] --arg f16[128,128] --arg f32[256,128]=0 --arg 128
  gpu.func @tma_wgmma_matmul(%A: !a_map, %B: !b_map, %C: memref<?x?xf32>, %K: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %bytes_in_both_tiles = arith.constant 24576 : index
    %nap = arith.constant 1000000 : index
    %even = arith.constant false
    %odd = arith.constant true
    %a_tile = memref.get_global @a_tile : !a_tile
    %b_tile = memref.get_global @b_tile : !b_tile
    %thread = gpu.thread_id x
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %c128 : index
    %left = arith.muli %block_x, %c64 : index
    %loads = arith.cmpi eq, %thread, %c0 : index

    %loaded = nvgpu.mbarrier.create -> !barriers
    scf.if %loads {
      nvgpu.tma.fence.descriptor %A : !a_map
      nvgpu.tma.fence.descriptor %B : !b_map
      nvgpu.mbarrier.init %loaded[%c0], %c1 : !barriers
      // The TMA unit reaches the barrier through the async proxy.
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    gpu.barrier

    %a = nvgpu.warpgroup.generate.descriptor %a_tile, %A : !a_tile, !a_map -> !a_matrix
    %b = nvgpu.warpgroup.generate.descriptor %b_tile, %B : !b_tile, !b_map -> !b_matrix
    %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sum
    %total:2 = scf.for %k = %c0 to %K step %c64 iter_args(%sum = %zeros, %parity = %even) -> (!sum, i1) {
      scf.if %loads {
        nvgpu.mbarrier.arrive.expect_tx %loaded[%c0], %bytes_in_both_tiles : !barriers
        // TMA takes the column first.
        nvgpu.tma.async.load %A[%k, %top], %loaded[%c0] to %a_tile : !a_map, !barriers -> !a_tile
        nvgpu.tma.async.load %B[%left, %k], %loaded[%c0] to %b_tile : !b_map, !barriers -> !b_tile
      }
      nvgpu.mbarrier.try_wait.parity %loaded[%c0], %parity, %nap : !barriers
      // `transposeB` because B is row-major. Every warp must be done with the tiles before they are loaded again.
      %new_sum = nvgpu.warpgroup.mma %a, %b, %sum {transposeB, waitGroup = 0 : i64} : !a_matrix, !b_matrix, !sum -> !sum
      gpu.barrier
      %next_parity = arith.xori %parity, %odd : i1
      scf.yield %new_sum, %next_parity : !sum, i1
    }

    %c_tile = memref.subview %C[%top, %left] [128, 64] [1, 1] : memref<?x?xf32> to !c_tile
    nvgpu.warpgroup.mma.store %total#0, %c_tile : !sum to !c_tile
    gpu.return
  }
}
